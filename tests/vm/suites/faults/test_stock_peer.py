# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A stock peer is never the worse for our departures from it."""

import pytest

from harness import cm, roce

from .ends import ACCEPTED, Consumer
from .messages import REJ_COMM_ID, REJ_CONSUMER, REJ_STALE

CONNECTIONS = 100
EVERY_ONE = list(range(CONNECTIONS))
SLOW_MS = 10000


def set_up(ours, stock):
    roce.set_up(ours, stock)
    roce.use(ours, cm.OURS)
    roce.use(stock, cm.STOCK)
    for guest, other in ((ours, stock), (stock, ours)):
        guest.run(f"""
            modprobe sch_netem
            ip neighbour replace {roce.ipv4(other)} dev eth0 \\
                lladdr 52:54:00:00:00:{other.number:02}""")


def lose(guest, percent):
    """Of what the guest sends."""
    guest.run(f"tc qdisc replace dev eth0 root netem loss {percent}%")


@pytest.fixture
def guests(lab, shell_kernel):
    ours, stock = lab.pair(shell_kernel, "6.12", set_up)
    yield ours, stock
    cm.prove(stock, cm.STOCK)
    lose(ours, 0)
    lose(stock, 0)


def listen(guest, port, options=""):
    return Consumer(guest, roce.ipv4(guest), port, options).ready()


def connect(guest, listener, options="-c 1"):
    return Consumer(guest, roce.ipv4(listener.job.guest), listener.port,
                    options)


@pytest.mark.slow
def test_loss_and_slow_listeners(guests, record_case):
    """The four cases run together, since they spend their time waiting."""
    ours, stock = guests
    lose(ours, 5)
    lose(stock, 5)
    cases = {}
    for role, server, client in (("server", stock, ours),
                                 ("client", ours, stock)):
        for port, delay in ((7000, 0), (7001, SLOW_MS)):
            listener = listen(server, port, f"-d {delay}")
            cases[f"stock as {role}, answers after {delay} ms"] = (
                listener, connect(client, listener, f"-c {CONNECTIONS}"))

    for consumers in cases.values():
        for consumer in consumers:
            consumer.wait_for("ESTABLISHED", CONNECTIONS)
    for _, client in cases.values():
        client.disconnect()
    for name, (server, client) in cases.items():
        for number in EVERY_ONE:
            client.expect_events("ESTABLISHED", "DISCONNECTED", number=number)
            server.expect_events(*ACCEPTED, "DISCONNECTED", number=number)
        record_case(f"faults/{name}",
                    server.numbers("CONNECT_REQUEST") == EVERY_ONE)

    # Our resends did reach it.
    assert cm.counters(stock)["cm_rx_duplicates/req"] >= CONNECTIONS


@pytest.mark.slow
def test_a_busy_stock_listener_serves_every_client(guests):
    ours, stock = guests
    server = listen(stock, 7005, "-b 10 -i 200")
    server.resume()
    connect(ours, server, "-c 170").expect_all(170, "ESTABLISHED")


def test_our_last_messages_are_lost(guests):
    ours, stock = guests
    rejecting, resolving = listen(ours, 7010, "-r"), listen(ours, 7011, "-u")
    left, waiting = listen(stock, 7012), listen(stock, 7013, "-w")
    leaver, quitter = connect(ours, left), connect(ours, waiting)
    left.expect_events(*ACCEPTED)
    waiting.expect_events("CONNECT_REQUEST")

    lose(ours, 100)
    rejected = connect(stock, rejecting)
    resolved = connect(stock, resolving, "-u -c 1")
    for listener in (rejecting, resolving):
        listener.expect_events("CONNECT_REQUEST")
    quitter.job.stop()
    leaver.job.stop()
    lose(ours, 0)

    waiting.resume()
    waiting.expect_events("CONNECT_REQUEST", f"REJECTED {REJ_COMM_ID}")
    left.expect_events(*ACCEPTED, "DISCONNECTED")
    rejected.expect_events(f"REJECTED {REJ_CONSUMER}")
    resolved.expect_events("ESTABLISHED")
    resolving.expect_events("CONNECT_REQUEST")


@pytest.mark.parametrize("which", [cm.OURS, cm.STOCK])
def test_a_client_reboots(guests, which):
    client, server = guests if which == cm.OURS else reversed(guests)
    listener = listen(server, 7020)
    options = "-c 1 -q 77"
    old = connect(client, listener, options)
    listener.expect_events(*ACCEPTED)

    lose(client, 100)
    old.job.stop()
    cm.unload(client)
    roce.use(client, which)
    lose(client, 0)

    connect(client, listener, options).expect_events(f"REJECTED {REJ_STALE}")
    listener.expect_events(*ACCEPTED, "DISCONNECTED")
    connect(client, listener, options).expect_events("ESTABLISHED")
