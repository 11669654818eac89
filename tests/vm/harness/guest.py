# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A running guest: its jobs and its console."""

import itertools
import os
import re
import select
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from . import qemu
from .host import HarnessError, note, tail
from .kernels import Kernel

T = TypeVar("T")

# Only a failing test waits this long, so it allows for a very slow machine.
TIMEOUT = float(os.environ.get("IBCM_TIMEOUT") or 180)
POLL_SECONDS = 0.05
KERNEL_REPORT = re.compile(
    r"WARNING:|BUG:|\bBUG \S+ \(|kernel BUG|Oops|UBSAN:|ODEBUG:|Call Trace:|"
    r"Kernel panic|general protection fault|INFO: (task|rcu|trying)|"
    r"\[ cut here \]|suspected memory leaks|unregister_netdevice: waiting")


class GuestError(HarnessError):
    """A command failed, a wait ran out or the kernel reported a fault."""


class Job:
    """A shell command in a guest, in a process group of its own."""

    def __init__(self, guest: "Guest", name: str, command: str) -> None:
        self.guest = guest
        self.name = name
        self.command = command

    def __str__(self) -> str:
        return f"`{self.command}`"

    @property
    def status(self) -> int | None:
        """The exit status, or None while the job runs."""
        return self.guest.status_of(self.name)

    @property
    def output(self) -> str:
        """Standard output and error so far."""
        file = self.guest.share / f"{self.name}.out"
        return file.read_text(errors="replace") if file.exists() else ""

    def wait(self, check: bool = True, timeout: float = TIMEOUT) -> str:
        """Wait for the end; with check, for success. Return the output."""
        try:
            self.guest.wait_until(lambda: self.status is not None,
                                  f"the end of {self}", timeout)
        finally:
            note(f"{self.guest}: {self.name} gave {self.status}\n"
                 f"{self.output}")
        if check and self.status:
            raise GuestError(f"{self.guest}: {self} gave {self.status}:\n"
                             f"{self.output}")
        return self.output

    def wait_for(self, pattern: str,
                 timeout: float = TIMEOUT) -> re.Match[str]:
        """Wait for output. C programs need `stdbuf -oL` to show it early."""
        def found() -> re.Match[str] | None:
            ended = self.status is not None
            match = re.search(pattern, self.output, re.M)
            if ended and not match:
                raise GuestError(f"{self.guest}: {self} ended without "
                                 f"{pattern!r}:\n{self.output}")
            return match
        return self.guest.wait_until(found, f"{pattern!r} from {self}",
                                     timeout)

    def signal(self, name: str) -> None:
        """To the job and its children; the name is one such as "USR1"."""
        self.guest.send(f"signal {self.name} {signal.Signals[f'SIG{name}']:d}")

    def stop(self, name: str = "KILL") -> str:
        """Signal the job, and wait for its end."""
        self.signal(name)
        return self.wait(check=False)


class Guest:
    """A virtual machine that runs the host's programs on another kernel.

    It sees the host's files, read-only, at their own paths. Jobs start in
    /run/tmp, which is its own; /run/share is the host's folder self.share.
    """

    def __init__(self, kernel: Kernel, folder: Path,
                 options: qemu.Options = qemu.Options(),
                 plug: socket.socket | None = None, number: int = 1) -> None:
        """Start to boot; plug is one end of a cable to another guest."""
        self.kernel = kernel
        self.number = number
        self.options = options
        self.plug = plug
        self.cabled = plug is not None
        self.folder = folder
        self.share = folder / "share"
        self.pcap = folder / "cable.pcap"
        self.console_log = folder / "console.log"
        self.jobs: list[Job] = []
        self._serial = itertools.count(1)
        self._statuses: dict[str, int] = {}
        self._received = b""
        self._checked = 0
        self.share.mkdir(parents=True)
        self.console_log.touch()
        self._control, theirs = socket.socketpair()
        sockets = [theirs.fileno()]
        command = qemu.command(kernel, options, folder, theirs.fileno())
        if plug:
            sockets.append(plug.fileno())
            command += qemu.cable(kernel.machine, plug.fileno(), number,
                                  self.pcap if options.capture else None)
        with theirs, self.console_log.with_name("qemu.log").open("w") as log:
            self._qemu = subprocess.Popen(
                command, pass_fds=sockets, stdin=subprocess.DEVNULL,
                stdout=log, stderr=log)

    def __str__(self) -> str:
        return f"guest {self.number} ({self.kernel.name})"

    def wait_for_boot(self) -> None:
        self.wait_until(lambda: self.status_of("boot") == 0, "the boot",
                        2 * TIMEOUT)
        (self.folder / "initramfs").unlink()

    def close(self) -> None:
        self._qemu.kill()
        self._qemu.wait()
        self._control.close()

    def send(self, line: str) -> None:
        """Give the agent an order, or a line for the kernel's log."""
        try:
            self._control.sendall(f"{line}\n".encode())
        except ConnectionError:
            raise self._died() from None

    def status_of(self, job: str) -> int | None:
        while select.select([self._control], [], [], 0)[0]:
            try:
                data = self._control.recv(4096)
            except ConnectionError:
                data = b""
            if not data:
                raise self._died()
            *lines, self._received = (self._received + data).split(b"\n")
            for name, status in map(bytes.split, lines):
                self._statuses[name.decode()] = int(status)
        return self._statuses.get(job)

    def _died(self) -> GuestError:
        return GuestError(f"{self} died; see {self.console_log}\n"
                          f"{tail(self.console_log, 60)}\n"
                          f"{tail(self.folder / 'qemu.log', 10)}")

    def start(self, command: str) -> Job:
        """Start a script for `sh -e` in the background."""
        job = Job(self, f"job{next(self._serial)}", command)
        note(f"{self}: {job.name}: {command}")
        (self.share / f"{job.name}.sh").write_text(f"{command}\n")
        self.send(f"start {job.name}")
        self.jobs.append(job)
        return job

    def run(self, command: str, check: bool = True,
            timeout: float = TIMEOUT) -> str:
        """Run a script for `sh -e` to its end and return its output."""
        return self.start(command).wait(check, timeout)

    def wait_until(self, condition: Callable[[], T | None], what: str,
                   timeout: float = TIMEOUT) -> T:
        """Poll until condition returns something true, and return that."""
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise GuestError(f"{self}: waited {timeout:.0f} s for {what}")
            self.status_of("boot")  # raises if the guest has died
            select.select([self._control], [], [], POLL_SECONDS)
        return result

    def console(self) -> str:
        """All that the kernel has printed up to now."""
        mark = f"mark{next(self._serial)} from the harness"
        self.send(mark)
        self.wait_until(lambda: mark.encode() in self.console_log.read_bytes(),
                        "the console to drain")
        text = self.console_log.read_text(errors="replace")
        return re.sub(r".* mark\d+ from the harness\n?", "", text)

    def check_console(self) -> None:
        """Fail if the kernel has reported a fault since the last check."""
        text = self.console()
        news, self._checked = text[self._checked:], text.rfind("\n") + 1
        if news:
            note(f"{self}: console:\n{news}")
        if report := KERNEL_REPORT.search(news):
            start = news.rfind("\n", 0, report.start()) + 1
            lines = "\n".join(news[start:].splitlines()[:60])
            raise GuestError(f"{self}: the kernel reported a fault; see "
                             f"{self.console_log}\n{lines}")
