# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Unmodified programs connect through the CM."""

from harness import cm, roce


def rping(server, client):
    listener = server.start("rping -s -V -C 3 -p 7000")
    roce.wait_for_listener(server, 7000)
    output = client.run(f"rping -c -v -V -C 3 -p 7000 -a {roce.ipv4(server)}")
    listener.wait()
    assert output.count("ping data") == 3


def test_rping_between_guests(lab):
    server, client = lab.pair("6.1", "6.12", roce.set_up)
    roce.use(server, cm.STOCK)
    roce.use(client, cm.STOCK)
    rping(server, client)


def test_rping_on_loopback(lab):
    guest = lab.guest("debug", roce.set_up)
    roce.use(guest, cm.STOCK)
    rping(guest, guest)
    cm.unload(guest)
    cm.check_leaks(guest)
