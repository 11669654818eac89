# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The kernel's unmodified consumers move data over their connections."""

import re

import pytest

from harness import cm, fabric, subnet, tool
from harness.subnet import CLIENT, SERVER

from ..roce import nvme, scsi
from . import ipoib, srp


def expect_connected(guest, prefixes=("", "")):
    """The client's CM and the server's have each counted their part."""
    for adapter, prefix, counter in zip((CLIENT, SERVER), prefixes,
                                        ("cm_rx_msgs/rep", "cm_rx_msgs/rtu")):
        guest.run(f"""
            until [ $({prefix} cat {subnet.port_file(adapter, counter)}) != 0 ]
            do sleep 0.2; done""")


def test_ipoib(hosts):
    ipoib.set_up(hosts)
    ipoib.exchange_data(hosts)
    expect_connected(hosts)


@pytest.mark.slow
def test_ipoib_in_another_partition(hosts):
    ipoib.set_up(hosts)
    server = ipoib.add_blue(hosts)
    fabric.start_capture(hosts)
    ipoib.exchange_data(hosts, server)
    assert {packet["pkey"] for packet in fabric.packets(hosts)
            if packet.is_cm} == {subnet.BLUE}
    expect_connected(hosts)


@pytest.mark.slow
def test_ipoib_with_each_adapter_in_its_namespace(hosts, which):
    # The mode can change only while no other namespace exists.
    hosts.run("until rdma system set netns exclusive; do sleep 0.5; done")
    for adapter, space in ipoib.NAMESPACES.items():
        hosts.run(f"ip netns add {space}\n"
                  f"rdma dev set ibf{adapter} netns {space}")
    assert hosts.run("ls /sys/class/infiniband") == "ibf2\n"
    ipoib.set_up(hosts)
    ipoib.exchange_data(hosts)
    expect_connected(hosts, map(ipoib.inside, (CLIENT, SERVER)))
    if which == cm.OURS:
        assert tool.records(hosts, "show") == []
        assert {end["device"] for end in tool.records(
            hosts, "show", prefix=ipoib.inside(SERVER))} == {"ibf1"}

    ipoib.take_down(hosts)
    hosts.run("until rdma system set netns shared; do sleep 0.5; done")
    subnet.wait_until_active(hosts)


def test_srp(hosts):
    srp.export(hosts)
    hosts.run(srp.one_round(srp.connect(hosts)) +
              f"cmp -n 262144 written {scsi.BACKING_FILE}")
    expect_connected(hosts)


@pytest.mark.slow
def test_nvme_over_ipoib_addresses(lab, guest, which):
    """Its host and target know only the first namespace, so both are there."""
    cm.unload(guest)
    cm.load(guest, which)
    ipoib.load(guest)
    client, server = map(ipoib.address, (CLIENT, SERVER))
    for adapter in CLIENT, SERVER:
        interface = ipoib.interface_of(guest, adapter)
        guest.run(f"""
            cd /proc/sys/net/ipv4/conf/{interface}
            echo 1 | tee accept_local arp_ignore""")
        ipoib.bring_up(guest, "ip", interface, ipoib.address(adapter))
    nvme.export_at(guest, server)
    disk = nvme.connect_to(guest, server, f"--host-traddr {client}")
    guest.run(srp.one_round(disk) + srp.compare(nvme.BACKING_DISK))
    ids = guest.run("rdma resource show cm_id")
    assert set(re.findall(r"link (ibf.)/1 .*state CONNECT ", ids)
               ) == {"ibf0", "ibf1"}
    expect_connected(guest)
    nvme.disconnect(guest)
    # If a command has overtaken the RTU, nvmet has taken its own lock inside
    # rdma_cm's. Removing its port takes them in the other order, which lockdep
    # reports. So this guest is switched off instead.
    lab.check()
    lab.close()
