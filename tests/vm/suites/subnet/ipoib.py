# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""IPoIB in connected mode. Each adapter's interface has its own namespace."""

from harness import subnet
from harness.subnet import CLIENT, SERVER

NAMESPACES = {CLIENT: "client", SERVER: "server"}
# A datagram could not carry this, so only a connection can.
LARGE_PING = "ping -M do -s 60000 -p 0123456789abcdef"


def address(adapter, network="192.0.2"):
    return f"{network}.{adapter + 1}"


def inside(adapter):
    return f"ip netns exec {NAMESPACES[adapter]}"


def load(guest):
    # A receive buffer takes 64 KiB.
    guest.run("[ -e /sys/module/ib_ipoib ] || "
              "modprobe ib_ipoib send_queue_size=32 recv_queue_size=64")


def interface_of(guest, adapter):
    """That of its port 1, while that is in the first namespace."""
    guid = subnet.guid(adapter).to_bytes(8).hex(":")
    return guest.run(f"grep -l '{guid}$' /sys/class/net/ib*/address"
                     ).split("/")[-2]


def bring_up(guest, ip, interface, own_address):
    guest.run(f"""
        echo "link set {interface} type ipoib mode connected
            link set {interface} mtu 65520 up
            address add {own_address}/24 dev {interface}" | {ip} -batch -
        until {ip} link show {interface} | grep -q LOWER_UP; do
            sleep 0.2
        done""")


def add_host(guest, adapter):
    """Its interface is then named ib."""
    load(guest)
    space = NAMESPACES[adapter]
    guest.run(f"""
        [ -e /run/netns/{space} ] || ip netns add {space}
        ip link set {interface_of(guest, adapter)} netns {space} name ib""")
    bring_up(guest, f"ip -n {space}", "ib", address(adapter))


def set_up(guest):
    for adapter in NAMESPACES:
        add_host(guest, adapter)


def add_blue(guest):
    """Returns the server's address in that partition."""
    for adapter, space in NAMESPACES.items():
        guest.run(f"ip -n {space} link add link ib blue type ipoib "
                  f"pkey {subnet.BLUE:#x}")
        bring_up(guest, f"ip -n {space}", "blue",
                 address(adapter, "198.51.100"))
    return address(SERVER, "198.51.100")


def exchange_data(guest, server=address(SERVER)):
    """Large pings, whose replies ping compares, and a TCP transfer."""
    said = guest.run(f"""
        until {inside(CLIENT)} {LARGE_PING} -c 1 -W 2 {server}; do :; done
        {inside(CLIENT)} {LARGE_PING} -c 3 -i 0.1 -w 120 {server}
        head -c 3000000 /dev/urandom >sent
        {inside(SERVER)} busybox nc -l -p 7000 -e sh -c 'cat >received' &
        until {inside(CLIENT)} busybox nc {server} 7000 <sent; do
            sleep 0.2
        done
        wait
        cmp sent received""")
    assert "wrong data" not in said and "BAD CHECKSUM" not in said


def keep_busy(guest, server=address(SERVER)):
    """Prints "round" for each large ping that is answered."""
    return guest.start(f"""
        while :; do
            ! {inside(CLIENT)} {LARGE_PING} -c 1 -W 2 {server} || echo round
            sleep 0.1
        done""")


def take_down(guest):
    guest.run("""
        [ ! -e /sys/module/ib_ipoib ] || rmmod ib_ipoib
        for space in client server; do
            [ ! -e /run/netns/$space ] || ip netns delete $space
        done""")
