# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The modules and ibcm run on each kernel, and use all that compat/ gives."""

import pytest

from harness import cm, roce, tool, ucm
from harness.plugin import slow

from ..ibcm.stage import WITHOUT_ADMIN
from ..roce import test_atomic, test_counters, test_drop_in, test_traffic
from .conftest import X86

test_rping = test_traffic.test_rping
test_ucmatose = test_traffic.test_ucmatose
test_udaddy = test_traffic.test_udaddy
test_refused_port = test_traffic.test_refused_port


@pytest.mark.parametrize("kernel", slow(*X86))
def test_nvme_disk(client, server):
    test_traffic.test_nvme_disk(client, server)


def test_the_kernels_consumers_load_unforced(guest):
    test_drop_in.check_consumers_load(guest)


def test_counters_come_and_go(guest):
    test_counters.check_stocks_files(guest)
    changes = test_counters.Changes(guest)
    guest.run(f"! rping -c -p 6999 -a {roce.ipv4(guest)}")
    changes.wait_for("cm_tx_msgs/req", "cm_rx_msgs/rej")
    cm.unload(guest)
    assert "cm_" not in guest.run("ls /sys/class/infiniband/rxe0/ports/1")
    roce.use(guest)


def test_calls_with_interrupts_off(guest):
    test_atomic.check_calls(guest, hardirq=0)


def test_ibcm_shows_a_connection(pair):
    ours, stock = pair
    stock.start("exec rping -s -p 7100")
    roce.wait_for_listener(stock, 7100)
    ours.start(f"exec rping -c -p 7100 -a {roce.ipv4(stock)}")
    end, = ours.wait_until(
        lambda: tool.records(ours, "show state established service tcp:7100"),
        "the connection")
    assert (end["peer"], end["service_id"], end["process"]) == (
        roce.ipv4(stock), "0x0000000001061bbc", "rping")
    assert f"lqpn {int(str(end['peer_qpn']), 0)} " in stock.run(
        "rdma resource show cm_id")


def test_namespaces_are_told_apart(guest):
    guest.run("ip netns add one; ip netns add two")
    tool.text(guest, "policy add deny", prefix="ip netns exec one")
    assert [len(tool.records(guest, "policy", prefix=prefix)) for prefix in (
        "ip netns exec one", "ip netns exec two", "")] == [1, 0, 0]
    guest.run("ip netns del one; ip netns del two")


def test_only_an_administrator_may_listen_for_packets(guest):
    assert "cannot listen for the CM's packets" in tool.text(
        guest, "capture -w denied", 4, WITHOUT_ADMIN)
    capture = guest.start("exec ./ibcm capture -c 1 -w taken")
    capture.wait_for("capturing")
    guest.run(f"! rping -c -p 6999 -a {roce.ipv4(guest)}")
    assert "1 messages written" in capture.wait()


def test_the_user_device_opens(guest):
    ucm.load(guest)
    assert guest.run(": <>/dev/infiniband/ucm0\n"
                     "cat /sys/class/infiniband_cm/ucm0/ibdev") == "rxe0\n"
