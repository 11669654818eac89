# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The benchmark's module does the work that its figures stand for."""

from harness import bench, cm, roce


def test_each_connection_is_five_messages(lab):
    guest = lab.guest("debug", roce.set_up)
    with bench.loaded(guest, cm.OURS, connections=50, hold=1, listens=3):
        bench.run(guest, "listen connect answer disconnect floor")
        counters = cm.counters(guest)
    for message in "req", "rep", "rtu", "dreq", "drep":
        assert (counters[f"cm_tx_msgs/{message}"] -
                counters[f"cm_tx_retries/{message}"]) == 50
