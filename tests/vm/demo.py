# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Connects two guests through our CM, and shows what crossed the cable."""

import sys

from harness import build, capture, cm, kernels, roce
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


def show(guest: Guest, command: str) -> None:
    print(f"{guest}$ {command}\n{guest.run(command)}", end="", flush=True)


def ping(client: Guest, server: Guest) -> None:
    heading("rping connects, and checks data that it moves by RDMA")
    rping = f"rping -V -C 3 -S 48 -a {roce.ipv4(server)} -p {PORT}"
    print(f"{server}$ {rping} -s &")
    listener = server.start(f"{rping} -s")
    roce.wait_for_listener(server, PORT)
    show(client, f"{rping} -c -v")
    listener.wait()


def show_exchange(client: Guest) -> None:
    heading("The CM's messages, as captured on the cable")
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
    print(f"\nWireshark opens the whole capture: {client.pcap}")


def demo(lab: Lab) -> None:
    for name in KERNELS:
        build.product(kernels.get(name))
    say("Booting two guests, joined by soft-RoCE ...")
    server, client = lab.pair(*KERNELS, roce.set_up,
                              Options(cpus=1, capture=True))
    heading("Debian's own rdma_cm runs on our ib_cm")
    for guest in (server, client):
        roce.use(guest, cm.OURS)
        show(guest, "uname -r; cat /sys/module/ib_cm/version; "
             "ls /sys/module/ib_cm/holders")
    ping(client, server)
    lab.check()
    lab.close()
    show_exchange(client)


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
