# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The examples between two guests, and the pages that quote them."""

import re
import textwrap
from shlex import quote

import pytest

from harness import build, cm, roce, ucm
from harness.host import ROOT

from . import guests


@pytest.mark.parametrize("address", [roce.ipv4, roce.ipv6])
@pytest.mark.parametrize("name", ["rc_echo", "ud_echo"])
def test_data_flows(lab, name, address):
    debug, debian = guests.pair(lab)
    for server, client in (debug, debian), (debian, debug):
        text = f"hello from {client.kernel.name}"
        listener = ucm.start_server(server, name, "0X1A2B")
        output = client.run(f"{ucm.example(name)} rxe0 6699 "
                            f"{address(client)} {address(server)} '{text}'")
        assert output == f"echoed: {text}\n"
        assert listener.wait() == f"listening\nreceived: {text}\n"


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
    program = build.programs("tests/ucm") / "build/64/rping_client"
    roce.use(server, cm.STOCK)
    server.start("rping -s -p 7000")
    roce.wait_for_listener(server, 7000)

    caller = client.start(f"{quote(str(program))} {roce.ipv4(client)} "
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
