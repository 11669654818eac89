# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Rules between two guests, of which the peer is really switched off."""

import pytest

from harness import build, capture, cm, roce, tool
from harness.plugin import slow
from harness.qemu import Options

from . import nvme

OPTIONS = Options(cpus=1, capture=True)


def set_up(ours, peer):
    roce.set_up(ours, peer)
    roce.use(ours)
    tool.install(ours)


@pytest.fixture
def pair(lab):
    ours, peer = lab.pair("6.12", "6.1", set_up, OPTIONS)
    yield ours, peer
    tool.text(ours, "policy flush")


def connections(ours):
    return tool.records(ours, "show state established")


def connect(ours, peer, which):
    """Idle connections: the peer's rping and NVMe-oF disk, and one of ours."""
    cm.unload(ours)
    roce.use(ours)
    nvme.export(ours)
    roce.use(peer, which)
    rping = f"rping -a {roce.ipv4(ours)} -p 7500"
    server = ours.start(f"exec {rping} -s")
    roce.wait_for_listener(ours, 7500)
    client = peer.start(f"exec stdbuf -oL {rping} -c -v")
    client.wait_for("ping data")
    client.signal("STOP")
    nvme.connect(peer, ours)
    ends = f"exec {build.program('rdma_ends')}"
    peer.start(f"{ends} :: 7501").wait_for("^READY")
    own = ours.start(f"{ends} -c 1 {roce.ipv4(peer)} 7501")
    own.wait_for("^ESTABLISHED")
    return server, own


def expect_answers(ours, count, rounds):
    """Every connection stands, and is confirmed that many times anew."""
    for _ in range(rounds):
        ours.run("sleep 1")
        found = tool.records(ours, "probe")
        assert [end["verdict"] for end in found] == ["stands"] * count


def expect_all_ended(ours, server, own, count, cause):
    server.wait(check=False)
    assert "DISCONNECT EVENT" in server.output
    own.wait_for("^DISCONNECTED 0 0$")
    ours.wait_until(lambda: not tool.records(ours, f"show service {nvme.PORT}"
                                             " state established"),
                    "the target's queues to end")
    # The target ends a controller's other queues with its first.
    assert 3 <= cm.counters(ours)[f"cm_endings/{cause}"] <= count
    assert cause in [each["cause"] for each in tool.records(ours, "why")]


def switch_on(lab, peer):
    peer = lab.boot_again(peer)
    roce.set_up(peer)
    return peer


@pytest.mark.parametrize("which", [cm.STOCK, *slow(cm.OURS)])
def test_a_slow_or_lossy_peer_stays_and_a_reset_one_goes(lab, pair, which):
    ours, peer = pair
    server, own = connect(ours, peer, which)
    count = len(connections(ours))
    tool.text(ours, "policy add keepalive 1s dead-after 1m")

    peer.run("modprobe sch_netem; tc qdisc add dev eth0 root netem delay 1s")
    expect_answers(ours, count, 2)
    peer.run("tc qdisc replace dev eth0 root netem delay 0 loss 20%")
    expect_answers(ours, count, 8)

    # While it boots, only the answers of its new CM may end them.
    tool.text(ours, "policy add priority 1 dead-after off")
    roce.use(switch_on(lab, peer), which)
    expect_all_ended(ours, server, own, count, "peer_gone")
    nvme.unexport(ours)


@pytest.mark.parametrize("which", slow(cm.STOCK, cm.OURS))
def test_a_peer_that_stays_off_loses_its_connections(lab, pair, which):
    ours, peer = pair
    server, own = connect(ours, peer, which)
    count = len(connections(ours))
    expect_answers(ours, count, 1)

    peer.check_console()
    peer.close()
    tool.text(ours, "policy add keepalive 1s dead-after 3s")
    expect_all_ended(ours, server, own, count, "peer_silent")
    nvme.unexport(ours)
    switch_on(lab, peer)


@pytest.mark.slow
def test_an_rnr_nak_carries_the_timer_that_was_set(pair):
    ours, peer = pair
    roce.use(peer, cm.STOCK)
    tool.text(ours, "policy add service 7502 rnr-timer 2.5ms")
    # The server sends two messages, and our end has one buffer.
    peer.start("exec ucmatose -p 7502 -C 2")
    roce.wait_for_listener(peer, 7502)
    ours.start(f"exec ucmatose -p 7502 -C 1 -s {roce.ipv4(peer)}")
    peer.run("cd /sys/class/infiniband/rxe0/ports/1/hw_counters\n"
             "until grep -qvx 0 rcvd_rnr_err; do sleep 0.1; done")
    assert set(capture.rnr_timers(ours.pcap)) == {16}
