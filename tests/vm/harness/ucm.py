# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The CM for user space in a guest, and the examples that use it."""

from shlex import quote

from . import build, cm, roce
from .guest import Guest, Job

SHARED_SERVICE_ID = "0x4242"


def load(guest: Guest) -> None:
    """Load ib_ucm, unless it is there. Our CM must be loaded."""
    module = quote(str(build.product(guest.kernel) / "ib_ucm.ko"))
    guest.run("[ ! -e /sys/module/ib_ucm ] || exit 0\n"
              f"modprobe ib_uverbs; insmod {module}")


def example(name: str) -> str:
    """An example program, as a word for the shell."""
    return quote(str(build.programs("examples") / name))


def program(name: str, flavour: str = "64") -> str:
    """One of tests/ucm, as a word for the shell."""
    target = f"build/{flavour}/{name}"
    return quote(str(build.programs("tests/ucm", target) / target))


def start_server(guest: Guest, name: str, arguments: str) -> Job:
    """Start an example's server on rxe0, and wait until it listens."""
    job = guest.start(f"exec {example(name)} rxe0 {arguments}")
    job.wait_for("^listening$")
    return job


def serve_name(guest: Guest, name: str) -> Job:
    """Have a process take this name's requests to the shared service ID."""
    return start_server(guest, "named_service", f"{SHARED_SERVICE_ID} {name}")


def serve_name_in_kernel(guest: Guest, name: str) -> None:
    """The same for the example module, until `rmmod named_service`."""
    folder = build.modules(guest.kernel, "examples/kernel")
    cm.insmod(guest, folder / "named_service.ko",
              f"service_id={SHARED_SERVICE_ID} name={name}")


def ask_name(client: Guest, server: Guest, name: str) -> str:
    """Send a request for a name; return what the client printed."""
    return client.run(
        f"{example('named_service')} --ask {roce.ipv4(server)} "
        f"{SHARED_SERVICE_ID} {name}", check=False).strip()


def ask_name_without_lookup(client: Guest, server: Guest, name: str) -> str:
    """The same with 1.0.0's program, which leaves the next hop to the CM."""
    return client.run(
        f"{program('old_named_service')} rxe0 {SHARED_SERVICE_ID} {name} "
        f"{roce.ipv4(client)} {roce.ipv4(server)}", check=False).strip()
