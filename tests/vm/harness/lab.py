# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Guests that many tests share, since booting costs more than most tests."""

import contextlib
import itertools
import socket
from collections.abc import Callable
from pathlib import Path

from . import cable, coverage, kernels
from .guest import Guest, GuestError
from .host import QUICK
from .qemu import ONE_CPU, Options

SetUp = Callable[..., object]


class Lab:
    """Boots a guest when it is first asked for, and keeps it until close().

    The same kernels, set-up function and options give the same guests. The
    set-up function is called once, with the guests, after their boot.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._serial = itertools.count(1)
        self._running: dict[object, list[Guest]] = {}
        self._in_use: dict[object, list[Guest]] = {}

    def guest(self, kernel: str, set_up: SetUp | None = None,
              options: Options = Options()) -> Guest:
        return self._get((kernel,), set_up, options)[0]

    def pair(self, first: str, second: str, set_up: SetUp | None = None,
             options: Options = ONE_CPU) -> tuple[Guest, Guest]:
        """Two guests, numbered 1 and 2, joined by an Ethernet cable."""
        one, two = self._get((first, second), set_up, options)
        return one, two

    def _get(self, names: tuple[str, ...], set_up: SetUp | None,
             options: Options) -> list[Guest]:
        key = names, set_up, options
        if key in self._running:
            self._in_use[key] = self._running[key]
            return self._running[key]
        wanted = [kernels.get(name) for name in names]
        guests = self._in_use[key] = self._running[key] = []
        plugs = (cable.plugs(*(kernel.machine for kernel in wanted))
                 if len(names) == 2 else [None])
        for number, (kernel, plug) in enumerate(zip(wanted, plugs), 1):
            guests.append(self._start(kernel, options, plug, number))
        for guest in guests:
            guest.wait_for_boot()
            if guest.kernel.name == "debug" and not QUICK:
                # Leaks are looked for when a test asks, not in the background.
                guest.run("echo scan=off >/sys/kernel/debug/kmemleak")
        if set_up:
            set_up(*guests)
        for guest in guests:
            guest.jobs.clear()
        return guests

    def _start(self, kernel: kernels.Kernel, options: Options,
               plug: socket.socket | None, number: int) -> Guest:
        folder = self._folder / f"guest{next(self._serial)}-{kernel.name}"
        return Guest(kernel, folder, options, plug, number)

    def boot_again(self, old: Guest) -> Guest:
        """Cut the power of one of a pair, and boot another on its cable."""
        assert old.plug
        old.close()
        with contextlib.suppress(BlockingIOError):
            while old.plug.recv(1 << 20, socket.MSG_DONTWAIT):
                pass
        new = self._start(old.kernel, old.options, old.plug, old.number)
        for guests in self._running.values():
            guests[:] = [new if guest is old else guest for guest in guests]
        new.wait_for_boot()
        return new

    def check(self) -> None:
        """Kill the jobs that a test left, and fail on any kernel report."""
        for guest in itertools.chain(*self._in_use.values()):
            while guest.jobs:
                if (job := guest.jobs.pop()).status is None:
                    job.stop()
            guest.check_console()

    def release(self, spoiled: bool) -> None:
        """End a test. The next one gets no guest that has seen a failure."""
        if spoiled:
            for key in self._in_use:
                for guest in self._running.pop(key):
                    guest.close()
                    if guest.plug:
                        guest.plug.close()
        self._in_use.clear()

    def close(self) -> None:
        for guest in itertools.chain(*self._running.values()):
            # A guest that has died has failed its test already.
            with contextlib.suppress(GuestError):
                if guest.kernel.name == "debug" and not QUICK:
                    coverage.collect(guest)
        self._in_use = dict(self._running)
        self.release(spoiled=True)
