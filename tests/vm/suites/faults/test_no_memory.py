# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Each allocation fails once: in loading, and on workers, on soft-RoCE."""

import itertools

import pytest

from harness import cm, fabric, leftovers, roce, tool, ucm

from .ends import ACCEPTED, End
from .saboteur import Saboteur

pytestmark = pytest.mark.slow

PORTS = "/sys/class/infiniband/*/ports/*"
# The modules' slabs, rescuers, device numbers, class and counters
TRACES = f"""
    ls -d /sys/kernel/slab/ib_cm* /sys/class/infiniband_cm {PORTS}/cm_* \\
        2>/dev/null || true
    grep -hs 'R-ib_cm\\|infiniband_cm' /proc/[0-9]*/comm /proc/devices || true
    """


@pytest.fixture
def saboteur(stage):
    guest = stage.guest
    cm.unload(guest)
    yield Saboteur(guest)
    while guest.jobs:
        guest.jobs.pop().stop()
    cm.unload(guest)
    fabric.unload(guest)
    guest.run("rmmod ib_saboteur")
    assert not guest.run(TRACES)
    cm.check_leaks(guest)
    roce.use(guest)


def load_and_look(guest, module, files):
    """The devices named in the files, or None if the module did not load."""
    answer = guest.run(f"""
        insmod {module}.ko || exit 0
        echo loaded
        grep -Hs . {files} || true
        rmmod {module}""")
    if "loaded" not in answer:
        assert "Cannot allocate memory" in answer
        return None
    return sorted(device for device in ("ibf0", "rxe0")
                  for line in answer.splitlines() if device in line)


def test_loading_the_cm(stage, saboteur):
    """It fails, or loads and leaves one whole adapter out."""
    guest = stage.guest
    fabric.load(guest, adapters=1)
    outcomes = [served for _, served in saboteur.fail_each_call(
        lambda: load_and_look(guest, "ib_cm", f"{PORTS}/cm_tx_msgs/req"))]
    # The last calls are those of unloading, whose failure changes nothing.
    assert [served for served, _ in itertools.groupby(outcomes)] == [
        None, ["ibf0", "ibf0"], ["rxe0"], ["ibf0", "ibf0", "rxe0"]]
    assert "ib_cm: cannot serve port 2" in guest.console()


def test_loading_the_device(stage, saboteur):
    guest = stage.guest
    fabric.load(guest, adapters=1)
    cm.load(guest)
    outcomes = [served for _, served in saboteur.fail_each_call(
        lambda: load_and_look(guest, "ib_ucm",
                              "/sys/class/infiniband_cm/*/ibdev"))]
    assert [served for served, _ in itertools.groupby(outcomes)] == [
        None, ["ibf0"], ["rxe0"]]


def test_receiving_from_a_new_peer(stage, saboteur):
    """The peer's resends mend it, and the consumer sees each event once."""
    stage.guest.run("insmod ib_cm.ko")
    roce.use(stage.guest)
    saboteur.set("spare_processes", 1)
    listener = stage.listen()
    numbers = itertools.count()

    def connect_and_disconnect():
        end, number = End(host := stage.host()), next(numbers)
        end.req = end.forge_req(listener.port, number, ack_timeout=1)
        host.insist(end.req, lambda: host.has("REP"))
        end.expect_packet("REP")
        host.insist(end.forge("RTU"), lambda: listener.events(number)[1:])
        host.insist(end.forge("DREQ"), lambda: host.has("DREP"))
        listener.expect_events(*ACCEPTED, "DISCONNECTED", number=number)
        stage.guest.wait_until(
            lambda: number in listener.numbers("TIMEWAIT_EXIT"), "timewait")

    victims = {victim for victim, _ in
               saboteur.fail_each_call(connect_and_disconnect)}
    assert victims >= {"kmem_cache_alloc_noprof", "ip_route_output_flow",
                       "__neigh_create"}
    listener.job.stop()
    leftovers.wait_for_none(stage.guest)


def test_a_request_for_user_space(stage, saboteur):
    guest = stage.guest
    guest.run("insmod ib_cm.ko; insmod ib_ucm.ko")
    saboteur.set("spare_processes", 1)
    server = ucm.serve_name(guest, "alpha")
    for victim, answer in saboteur.fail_each_call(
            lambda: ucm.ask_name_without_lookup(guest, guest, "alpha")):
        assert answer.startswith("answered by alpha")
        # A later victim may be the REJ, and then a retry is a new request.
        if victim == "__xa_alloc":
            assert server.output.count("request for") == len(saboteur.victims)
    assert "__xa_alloc" in saboteur.victims


@pytest.mark.parametrize("change, numbers", [
    ("add 2: allow", [1, 2]), ("del 1", []), ("load two", [3, 4])])
def test_the_rules_change_whole_or_not_at_all(stage, saboteur, change,
                                              numbers):
    guest = stage.guest
    guest.run("""
        insmod ib_cm.ko
        echo 1: deny >one
        printf '3: allow\\n4: allow\\n' >two""")
    tool.install(guest)
    tool.text(guest, "policy load one")

    def rules():
        return [rule["rule"] for rule in tool.records(guest, "policy")]

    for _, complaint in saboteur.fail_each_call(
            lambda: guest.run(f"./ibcm policy {change}", check=False)):
        assert "Cannot allocate memory" in complaint
        assert rules() == [1]
    assert len(saboteur.victims) >= 4
    assert rules() == numbers


def test_a_monitor_is_told_of_each_lost_event(stage, saboteur):
    guest, host = stage.guest, stage.host()
    guest.run("insmod ib_cm.ko")
    tool.install(guest)
    monitor = guest.start("exec ./ibcm monitor")
    monitor.wait_for("monitoring")

    def send_a_short_packet():
        seen = len(monitor.output)
        host.send(End(host).forge("RTU"), length=100)
        return guest.wait_until(lambda: monitor.output[seen:], "the monitor")

    for _, news in saboteur.fail_each_call(send_a_short_packet):
        assert news.startswith("missed some events")
    assert saboteur.victims == ["__kmalloc_noprof", "__alloc_skb"]
    assert "short_packet" in send_a_short_packet()
