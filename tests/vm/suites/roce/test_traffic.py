# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Unmodified programs and kernel consumers connect through the CM."""

import itertools
import re

import pytest

from harness import build, cm, roce
from harness.plugin import slow
from harness.qemu import ONE_CPU

from . import nvme
from .pairings import between_guests

PORTS = itertools.count(7200)
UDADDY_PORT = 7174


@pytest.fixture(scope="module", ids="-to-".join, params=[
    *between_guests(("stock-6.1", "ours-6.12"), ("ours-6.12", "stock-6.1")),
    *slow(("ours-debug", "ours-debug"))])
def ends(request):
    return request.param


def exchange(client, client_command, server, server_command):
    """Run two programs that take -p PORT; return the output of each."""
    port = next(PORTS)
    listener = server.start(f"{server_command} -p {port}")
    roce.wait_for_listener(server, port)
    return client.run(f"{client_command} -p {port}"), listener.wait()


@pytest.mark.parametrize("address", [roce.ipv4, roce.ipv6])
def test_rping(client, server, address):
    rping = f"rping -v -V -C 5 -S 2000 -a {address(server)}"
    for output in exchange(client, f"{rping} -c", server, f"{rping} -s"):
        assert re.findall(r"ping data: rdma-ping-(\d)", output) == [*"01234"]


@pytest.mark.check
def test_rping_to_ourselves(lab):
    guest = lab.guest("6.12", roce.set_up, ONE_CPU)
    roce.use(guest)
    test_rping(guest, guest, roce.ipv4)


def test_ucmatose(client, server):
    for output in exchange(client, f"ucmatose -c 8 -s {roce.ipv4(server)}",
                           server, "ucmatose -c 8"):
        assert "data transfers complete" in output
        assert "return status 0" in output


def test_udaddy(client, server):
    listener = server.start("udaddy")
    roce.wait_for_listener(server, UDADDY_PORT)
    for output in (client.run(f"udaddy -s {roce.ipv4(server)}"),
                   listener.wait()):
        assert "data transfers complete" in output
        assert "return status 0" in output


def test_cmtime(client, server):
    port = next(PORTS)
    before = cm.counters(server)
    server.start(f"cmtime -p {port}")
    roce.wait_for_listener(server, port)
    output = client.run(f"cmtime -c 30 -p {port} -s {roce.ipv4(server)}")
    assert roce.cmtime_errors(output) == []
    assert re.search(r"^disconnect +:", output, re.M)
    after = cm.counters(server)
    for message in ("rtu", "dreq"):
        name = f"cm_rx_msgs/{message}"
        assert after[name] - before[name] >= 30


def test_ib_write_bw(client, server):
    """It connects twice, and crashes if its server is not listening again."""
    port = next(PORTS)
    write = f"ib_write_bw -R -F -d rxe0 -s 4096 -n 20 -p {port}"
    hold = build.program("held_connect.so")
    listener = server.start(write)
    writer = client.start(f"LD_PRELOAD={hold} {write} {roce.ipv4(server)}")
    for connect in 1, 2:
        writer.wait_for(f"connect {connect} is held")
        roce.wait_for_listener(server, port)
        client.run(": >go")
    assert re.search(r"^ 4096 +20 +\d", writer.wait(), re.M)
    listener.wait()


def test_refused_port(client, server):
    job = client.start(f"rping -c -C 1 -p 6999 -a {roce.ipv4(server)}")
    assert "RDMA_CM_EVENT_REJECTED, error 8" in job.wait(check=False)
    assert job.status != 0


def test_nvme_disk(client, server):
    nvme.export(server)
    disk = nvme.connect(client, server)
    written, read = client.run(f"""
        head -c 256K /dev/urandom >blocks
        dd if=blocks of={disk} bs=64K oflag=direct status=none
        md5sum <blocks
        dd if={disk} bs=64K count=4 iflag=direct status=none | md5sum
        """).splitlines()
    nvme.disconnect(client)
    nvme.unexport(server)
    stored = server.run(f"dd if={nvme.BACKING_DISK} bs=64K count=4 "
                        "iflag=direct status=none | md5sum").strip()
    assert written == read == stored
