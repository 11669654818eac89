# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The benchmark does the work that its figures stand for."""

from benchmark.subjects import COUNTING
from harness import bench, cm, roce, storm


def test_each_connection_is_five_messages(lab):
    guest = lab.guest("debug", roce.set_up)
    with bench.loaded(guest, cm.OURS, connections=50, hold=1, listens=3):
        bench.run(guest, "listen connect answer disconnect floor")
        counters = cm.counters(guest)
    for message in "req", "rep", "rtu", "dreq", "drep":
        assert (counters[f"cm_tx_msgs/{message}"] -
                counters[f"cm_tx_retries/{message}"]) == 50


def test_played_hosts_make_up_for_what_is_dropped(lab):
    guest = lab.guest("6.12", roce.set_up, COUNTING)
    # Stock overflows both the server's backlog and the host's 512 buffers.
    server = storm.play(guest, cm.STOCK, storm.Clients(
        5, 20, backlog=4, accept_us=10_000, known=False))
    host = storm.play(guest, cm.STOCK, storm.SlowHost(700, collects=True))
    lab.check()
    # This guest has lost its loopback, and keeps a host CPU busy when idle.
    lab.release(spoiled=True)

    assert server["connect_resends"] and not server["connect_failures"]
    assert (server["accepted"], server["established"],
            server["disconnected"]) == (20, 20, 20)
    assert host["dropped"] and not host["connect_failures"]
    assert (host["requests"], host["established"]) == (700, 700)
