# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Connects two guests through our CM, and shows it and ibcm at work."""

import sys

from harness import build, capture, cm, kernels, roce, tool, ucm
from harness.guest import Guest
from harness.host import HarnessError, run_folder, say
from harness.lab import Lab
from harness.qemu import Options

KERNELS = ("6.1", "6.12")
PORT = 7174
# By attribute ID: each message's name, and tshark's fields that are shown
MESSAGES: dict[int, tuple[str, dict[str, str]]] = {
    0x10: ("REQ", {"id": "req", "port": "req.serviceid.dport",
                   "QP": "req.localqpn", "PSN": "req.startpsn"}),
    0x11: ("MRA", {}),
    0x12: ("REJ", {"reason": "rej.reason"}),
    0x13: ("REP", {"id": "rep", "QP": "rep.localqpn", "PSN": "rep.startpsn"}),
    0x14: ("RTU", {"id": "rtu.localcommid"}),
    0x15: ("DREQ", {"id": "dreq.localcommid"}),
    0x16: ("DREP", {"id": "drsp.localcommid"}),
    0x17: ("SIDR_REQ", {}),
    0x18: ("SIDR_REP", {}),
}


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def show(guest: Guest, command: str, check: bool = True) -> None:
    printed = guest.run(f'PATH="$PWD:$PATH"\n{command}', check)
    print(f"{guest}$ {command}\n{printed}", end="", flush=True)


def ping(client: Guest, server: Guest) -> None:
    heading("rping connects, and checks data that it moves by RDMA")
    rping = f"rping -V -C 3 -S 48 -a {roce.ipv4(server)} -p {PORT}"
    print(f"{server}$ {rping} -s &")
    listener = server.start(f"{rping} -s")
    roce.wait_for_listener(server, PORT)
    show(client, f"{rping} -c -v")
    listener.wait()


def share_a_service_id(client: Guest, server: Guest) -> None:
    heading("Two processes and a kernel module share one service ID")
    for guest in (server, client):
        ucm.load(guest)
    processes = [ucm.serve_name(server, name) for name in ("red", "green")]
    ucm.serve_name_in_kernel(server, "blue")
    show(server, "ibcm listeners")
    print("Each gets the requests whose private data is its name:")
    for name in ("red", "green", "blue", "pink"):
        print(f"{client} asks for {name}: "
              f"{ucm.ask_name(client, server, name)}", flush=True)
    for process in processes:
        process.stop()


def watch_a_connection(client: Guest, server: Guest) -> None:
    heading("ibcm shows a connection as it is made, and once it stands")
    rping = f"rping -a {roce.ipv4(server)} -p {PORT + 1}"
    monitor = server.start(f"exec ./ibcm monitor service {PORT + 1}")
    monitor.wait_for("monitoring")
    ends = [server.start(f"exec {rping} -s")]
    roce.wait_for_listener(server, PORT + 1)
    ends.append(client.start(f"exec {rping} -c"))
    monitor.wait_for("ESTABLISHED.*\n")
    print(f"{server}$ ibcm monitor service {PORT + 1}\n{monitor.stop()}",
          end="")
    show(client, "ibcm show")
    for end in ends:
        end.stop()


def find_a_fault(client: Guest, server: Guest) -> None:
    heading("A server is running, and yet its client is refused")
    port = PORT + 2
    rping = f"rping -s -a {roce.ipv6(server)} -p {port}"
    print(f"{server}$ {rping} &")
    listener = server.start(f"exec {rping}")
    roce.wait_for_listener(server, port)
    show(client, f"rping -c -a {roce.ipv4(server)} -p {port}", check=False)
    heading("The way there is good, and the server's host knows the cause")
    show(client, f"ibcm check -W 30 {roce.ipv4(server)}:{port}")
    show(server, f"ibcm why port {port}")
    heading("At the right address it works, and the history has it")
    show(client, f"rping -c -v -C 1 -a {roce.ipv6(server)} -p {port}")
    listener.wait()
    show(server, f"ibcm history port {port}")


def show_exchange(client: Guest) -> None:
    heading("Its CM messages, as captured on the cable")
    details = {f"infiniband.cm.{field}"
               for _, fields in MESSAGES.values() for field in fields.values()}
    rows = capture.messages(client.pcap, "frame.time_relative", "ip.src",
                            "infiniband.mad.attributeid", *details)
    start = float(rows[0]["frame.time_relative"])
    print(f"{'ms':>8}  client           server")
    for row in rows:
        name, fields = MESSAGES[int(row["infiniband.mad.attributeid"], 16)]
        arrow = (f"--{name:-^10}->" if row["ip.src"] == roce.ipv4(client)
                 else f"<-{name:-^10}--")
        values = {label: row[f"infiniband.cm.{field}"]
                  for label, field in fields.items()}
        if "port" in values:
            values["port"] = str(int(values["port"], 16))
        print(f"{(float(row['frame.time_relative']) - start) * 1000:8.1f}"
              f"      {arrow}      "
              + "  ".join(" ".join(pair) for pair in values.items()))


def demo(lab: Lab) -> None:
    for name in KERNELS:
        build.product(kernels.get(name))
    build.modules(kernels.get(KERNELS[0]), "examples/kernel")
    for folder in ("tools", "examples"):
        build.programs(folder)
    say("Booting two guests, joined by soft-RoCE ...")
    server, client = lab.pair(*KERNELS, roce.set_up,
                              Options(cpus=1, capture=True))
    heading("Debian's own rdma_cm runs on our ib_cm")
    for guest in (server, client):
        roce.use(guest, cm.OURS)
        tool.install(guest)
        show(guest, "uname -r; cat /sys/module/ib_cm/version; "
             "ls /sys/module/ib_cm/holders")
    ping(client, server)
    show_exchange(client)
    share_a_service_id(client, server)
    watch_a_connection(client, server)
    find_a_fault(client, server)
    lab.check()
    print(f"\nWireshark opens the whole capture: {client.pcap}")


def main() -> str | None:
    lab = Lab(run_folder("demo"))
    try:
        demo(lab)
    except HarnessError as error:
        return str(error)
    finally:
        lab.close()
    return None


if __name__ == "__main__":
    sys.exit(main())
