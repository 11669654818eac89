# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The examples between two guests, and the pages that quote them."""

import re
import textwrap
from shlex import quote

import pytest

from harness import cm, roce, ucm
from harness.host import ROOT

from . import guests


@pytest.mark.parametrize("address", [roce.ipv4, roce.ipv6])
@pytest.mark.parametrize("name", ["rc_echo", "ud_echo"])
def test_data_flows(lab, name, address):
    debug, debian = guests.pair(lab)
    for server, client in (debug, debian), (debian, debug):
        text = f"hello from {client.kernel.name}"
        listener = ucm.start_server(server, name, "0X1A2B")
        output = client.run(f"{ucm.example(name)} {address(server)} 6699 "
                            f"'{text}'")
        assert output == f"echoed: {text}\n"
        assert listener.wait() == f"listening\nreceived: {text}\n"


def with_host_name(server, command):
    return f"""
        echo {roce.ipv4(server)} storage-1 >hosts
        unshare -m sh -ec {quote(f"mount --bind hosts /etc/hosts; {command}")}
        """


def test_the_echo_example_connects_by_host_name(lab):
    server, client = guests.pair(lab)
    ucm.start_server(server, "rc_echo", "0x77")
    assert client.run(with_host_name(
        server, f"{ucm.example('rc_echo')} storage-1 0x77 hi")
        ) == "echoed: hi\n"


def test_the_manuals_first_program(lab):
    client, server = guests.pair(lab)
    hello = ucm.example("hello")
    call = with_host_name(server, f"{hello} storage-1")
    assert "nobody listens" in client.run(call, check=False)

    listener = server.start(f"exec {hello}")
    output = client.wait_until(
        lambda: "nobody" not in (text := client.run(call, check=False)) and
        text, "the server")
    for text in output, listener.wait():
        assert re.fullmatch(r"QP \d+ is ready to send\n", text)


def test_programs_built_for_the_first_release_run_unchanged(lab):
    server, client = guests.pair(lab)
    echo = ucm.program("old_rc_echo")
    listener = server.start(f"exec {echo} rxe0 0x78")
    listener.wait_for("^listening$")
    assert client.run(f"{echo} rxe0 0x78 {roce.ipv4(client)} "
                      f"{roce.ipv4(server)} hi") == "echoed: hi\n"
    assert listener.wait() == "listening\nreceived: hi\n"

    server.start(f"exec {ucm.program('old_named_service')} rxe0 "
                 f"{ucm.SHARED_SERVICE_ID} old").wait_for("^listening$")
    assert ucm.ask_name_without_lookup(client, server, "old").startswith(
        "answered by old")


@pytest.mark.parametrize("order", [1, -1], ids=["debug", "6.1"])
def test_three_services_share_a_service_id(lab, order):
    server, client = guests.pair(lab)[::order]
    red = ucm.serve_name(server, "red")
    redder = ucm.serve_name(server, "redder")
    ucm.serve_name_in_kernel(server, "blue")
    logged = len(server.console())

    answers = [re.sub(r" \d+$", "", ucm.ask_name(client, server, name))
               for name in ("red", "blue", "redder", "re", "red")]
    taken = server.run(f"{ucm.example('named_service')} rxe0 "
                       f"{ucm.SHARED_SERVICE_ID} blue", check=False)
    server.run("rmmod named_service")

    assert answers == ["answered by red in process",
                       "answered by blue in a module",
                       "answered by redder in process",
                       "named_service: nobody serves re",
                       "answered by red in process"]
    assert "Device or resource busy" in taken
    assert re.findall("request for (.*)", red.stop()) == ["red", "red"]
    assert re.findall("request for (.*)", redder.stop()) == ["redder"]
    mac = client.run("cat /sys/class/net/eth0/address").strip()
    assert re.findall(r"request for (\S+) through (\S+)",
                      server.console()[logged:]) == [("blue", mac)]


def test_the_device_works_without_the_library(lab):
    guest = guests.running(lab, "debug")
    output = guest.run(f"{ucm.example('raw_device')} /dev/infiniband/ucm0")
    assert int(output.removeprefix("communication ID "), 16)


def test_a_stock_rping_server_replies(lab):
    client, server = guests.pair(lab)
    roce.use(server, cm.STOCK)
    server.start("rping -s -p 7000")
    roce.wait_for_listener(server, 7000)

    caller = client.start(f"{ucm.program('rping_client')} "
                          f"{roce.ipv4(server)} 7000")
    qpn = caller.wait_for(r"REP from QP (\d+)\n")[1]

    assert re.search(rf"lqpn {qpn} .*dst-addr {roce.ipv4(client)}:50000",
                     server.run("rdma resource show cm_id"))


@pytest.mark.parametrize("page", ["kernel-api", "ucm", "libibcm"])
def test_listings_are_from_the_examples(page):
    """So the tests above compile and run each of them."""
    text = (ROOT / f"Documentation/{page}.rst").read_text()
    listings = re.findall(r"``(examples/\S+\.c)``::\n\n((?:(?:\t.*)?\n)+)",
                          text)
    assert listings
    for source, listing in listings:
        assert textwrap.dedent(listing).strip() in (ROOT / source).read_text()
