# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The filters, and listeners' addresses."""

import time

from harness import roce, tool

from .stage import changed, ends, has, listen

FAILED = 4


def test_each_filter_on_a_connection(guest, debian, port):
    server = ends(debian, "0.0.0.0", port)
    ends(guest, roce.ipv4(debian), port, "-c 1 -q 89")
    server.wait_for("^ESTABLISHED")
    pid = int(guest.run("pidof rdma_ends"))
    guest.run(f"""
        printf '2001:db8::99 node2\\n{roce.ipv4(debian)} node2\\n' >hosts
        echo 192.0.2.99 node9 >>hosts""")
    names = "unshare --mount sh -c 'mount --bind hosts /etc/hosts; \"$@\"' -"
    for filters, count in {
            "": 1, "state est": 1, "STATE Time": 0, "qpn 0x5b": 1, "qpn 92": 0,
            f"pid {pid}": 1, f"pid {pid + 1}": 0, "owner RDMA-ENDS": 1,
            "owner rdma_cm": 1, "owner rping": 0, "since 1h": 1,
            "since 2999-01-01": 0, "peer node2": 1, "peer node9": 0,
            "peer 192.0.2.0/24": 1, "dev eth0": 1, "dev ibf0": 0}.items():
        found = tool.records(guest, f"port {port} {filters}", prefix=names)
        assert (filters, len(found)) == (filters, count)
    assert tool.records(guest, f"port {port + 1000}") == []


def test_since_takes_a_time_as_it_is_printed(debian, port):
    debian.run(f"rping -c -a {roce.ipv4(debian)} -p {port}", check=False)
    first = tool.records(debian, f"why port {port}")[0]["time"]
    local = time.strftime("%F %T", time.gmtime(int(
        debian.run(f"date -d {first} +%s")) + 7200))
    for since, count in {first: 2, local: 2, local[11:16]: 2, local[:10]: 2,
                         first.replace("Z", "-01:00"): 0, "0s": 0}.items():
        found = tool.records(debian, f"why port {port} since '{since}'",
                             prefix="env TZ=EET-2")
        assert (since, len(found)) == (since, count)


def test_an_interface_selects_only_its_own(guest, debian, port):
    ends(debian, "0.0.0.0", port)
    ends(guest, roce.ipv4(debian), port, "-c 1").wait_for("^ESTABLISHED")
    with changed(debian, """
            modprobe 8021q
            ip link add link eth0 v9 up type vlan id 9
            ip address add 198.51.100.9 dev v9
            cd /sys/class/infiniband/rxe0/ports/1/gid_attrs/ndevs
            until grep -qs v9 *; do sleep 0.1; done""", "ip link del v9"):
        assert tool.records(debian, f"show dev v9 port {port}") == []
        has(*tool.records(debian, "stats dev v9"), device="rxe0")
    has(*tool.records(debian, f"show dev eth0 port {port}"), interface="eth0")


def test_a_device_that_does_not_exist(guest):
    for command, device, message in (
            ("show", "mlx5_9", "no device or interface"),
            ("listeners", "rxe0/2", "rxe0 has no port 2"),
            ("stats", "lo", "has no RDMA device")):
        assert message in tool.text(guest, f"{command} dev {device}", FAILED)
        assert message in tool.text(guest, f"history dev {device}")


def test_listeners_have_their_addresses_and_come_once(guest, port, service):
    addresses = roce.ipv4(guest), roce.ipv6(guest)
    for address in addresses:
        ends(guest, address, port)
    bound = tool.records(guest, f"listeners port {port}")
    assert sorted(each["address"] for each in bound) == sorted(addresses)
    assert len({each["pid"] for each in bound}) == 2
    assert tool.records(guest, f"listeners pid {bound[0]['pid']}") == bound[:1]

    ends(guest, "0.0.0.0", port + 1000)
    _, line = tool.text(guest, f"listeners port {port + 1000}").splitlines()
    devices, _, address = line.split()[:3]
    assert sorted(devices.split(",")) == ["ibf0", "ibf1", "ibf2", "rxe0"]
    assert address == "0.0.0.0"

    listen(guest, service)
    has(*tool.records(guest, f"listeners service {service}"), backlog=4096)
