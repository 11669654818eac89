# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Devices and the module go away, on the debug kernel, and leave nothing."""

from harness import cm, roce

from . import nvme


def rping(guest, port):
    """Start a connection that carries data until it is broken."""
    ping = f"stdbuf -oL rping -v -V -p {port} -a {roce.ipv4(guest)}"
    server = guest.start(f"{ping} -s >/dev/null")
    roce.wait_for_listener(guest, port)
    client = guest.start(f"{ping} -c")
    client.wait_for("ping data")
    return client, server


def test_device_removed_under_live_connections(ours_on):
    guest = ours_on("debug")
    nvme.export(guest)
    nvme.connect(guest, guest)
    guest.start("rping -s -p 6000")
    programs = rping(guest, 6001)
    assert guest.run("rdma resource show cm_id").count("state CONNECT") >= 6

    removal = guest.start("rdma link del rxe0")
    # rxe cannot take its resources from a process, so it waits for the end.
    guest.run("while [ -e /sys/class/infiniband/rxe0/ports/1/cm_rx_msgs ]\n"
              "do sleep 0.1; done")
    for program in programs:
        program.stop()
    removal.wait()
    nvme.unexport(guest)
    assert guest.run("ls /sys/class/infiniband") == ""

    roce.add_device(guest)
    rping(guest, 6002)


def test_unload_leaks_nothing(ours_on):
    guest = ours_on("debug")
    # Killed programs leave ids in timewait and DREQs on their way.
    for program in rping(guest, 6003):
        program.stop()
    cm.unload(guest)
    cm.prove(guest, None)
    assert "cm_" not in guest.run("ls /sys/class/infiniband/rxe0/ports/1")
    # ib_core warns here if the CM has kept a GID entry or an address handle.
    guest.run("rdma link del rxe0")
    cm.check_leaks(guest)
    roce.add_device(guest)
