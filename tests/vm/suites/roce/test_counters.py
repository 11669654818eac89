# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The counters in sysfs."""

import pytest

from harness import cm, roce
from harness.plugin import slow

GROUPS = ("cm_tx_msgs", "cm_tx_retries", "cm_rx_msgs", "cm_rx_duplicates")
MESSAGES = "req mra rej rep rtu dreq drep sidr_req sidr_rep lap apr".split()


class Changes:
    """How a guest's counters have moved, from a fresh load of our CM."""

    def __init__(self, guest):
        self.guest = guest
        cm.unload(guest)
        roce.use(guest)
        assert not any(cm.counters(guest).values())

    def wait_for(self, *names):
        """Return the counters above 0, once these are among them."""
        def counted():
            moved = {name: value for name, value
                     in cm.counters(self.guest).items() if value}
            return moved.keys() >= set(names) and moved
        return self.guest.wait_until(counted, f"a count in {names}")


def check_stocks_files(guest):
    modes = guest.run("cd /sys/class/infiniband/rxe0/ports/1\n"
                      f"stat -c '%a %n' {'/* '.join(GROUPS)}/*")
    assert set(modes.splitlines()) == {
        f"444 {group}/{message}" for group in GROUPS for message in MESSAGES}


@pytest.mark.parametrize("kernel", ["6.12", *slow("6.1", "7.3")])
def test_groups_hold_stocks_files(ours_on, kernel):
    check_stocks_files(ours_on(kernel))


def test_a_connection_is_counted(boot):
    client, server = boot("6.1"), boot("6.12")
    at_client, at_server = Changes(client), Changes(server)
    listener = server.start("ucmatose -p 6100")
    roce.wait_for_listener(server, 6100)
    client.run(f"ucmatose -p 6100 -s {roce.ipv4(server)}")
    listener.wait()

    # ucmatose's server is the one that disconnects.
    for changes, sent, received in [
            (at_client, {"req", "rtu", "drep"}, {"rep", "dreq"}),
            (at_server, {"rep", "dreq"}, {"req", "rtu", "drep"})]:
        moved = changes.wait_for(*(f"cm_tx_msgs/{name}" for name in sent),
                                 *(f"cm_rx_msgs/{name}" for name in received))
        # A slow guest may draw resends, and MRAs in answer to them.
        for name in set(MESSAGES) - {"mra"}:
            first_sends, first_arrivals = (
                moved.get(f"{total}/{name}", 0) -
                moved.get(f"{repeats}/{name}", 0)
                for total, repeats in (GROUPS[:2], GROUPS[2:]))
            assert first_sends == (name in sent), name
            assert (first_arrivals > 0) == (name in received), name
