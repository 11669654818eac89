# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The machine that runs the guests: its folders, and long commands on it."""

import contextlib
import fcntl
import hashlib
import logging
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
CACHE = Path(os.environ.get("IBCM_CACHE") or
             Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
             / "ib_cm").resolve()
BUILD = ROOT / "build"
CPUS = len(os.sched_getaffinity(0))
JOBS = f"-j{CPUS}"
# For make check: no kmemleak and no line coverage
QUICK = "--check" in sys.argv
PROGRESS_SECONDS = 30
KEPT_RUNS = 10
LOG = logging.getLogger("harness")

# Debian keeps depmod and modinfo outside an ordinary user's PATH.
os.environ["PATH"] += ":/usr/sbin:/sbin"
# We run under make, whose variables must not reach a kernel's own build.
for _name in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "KDIR"):
    os.environ.pop(_name, None)


class HarnessError(Exception):
    """A step around the tests failed; the message says which and why."""


def say(text: str) -> None:
    """Tell the person who is waiting."""
    print(text, file=sys.stderr, flush=True)


def note(text: str) -> None:
    """Write to the running test's log."""
    LOG.info(text.rstrip())


def output(*command: str | Path, cwd: Path | None = None) -> str:
    """Run a short command and return what it printed."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise HarnessError(f"{' '.join(map(str, command))} failed:\n"
                           f"{done.stdout}{done.stderr}")
    return done.stdout


def step(title: str, log: Path, *command: str | Path,
         cwd: Path | None = None) -> None:
    """Run a long command, with its output in a log and signs of life."""
    say(f"{title} ...")
    log.parent.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()
    with log.open("w") as out, subprocess.Popen(
            command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=out,
            stderr=subprocess.STDOUT) as process:
        while process.returncode is None:
            try:
                process.wait(PROGRESS_SECONDS)
            except subprocess.TimeoutExpired:
                say(f"  {time.monotonic() - start:4.0f} s: {tail(log, 1)}")
    if process.returncode:
        raise HarnessError(f"{title} failed; see {log}\n{tail(log, 40)}")


def tail(log: Path, lines: int) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-lines:])


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs of the harness out of a folder."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(key: str, fill: Callable[[Path], None],
           recipe: Iterable[str] = ()) -> Path:
    """A folder in the cache, filled anew unless an earlier fill finished.

    Each recipe has a folder of its own.
    """
    if recipe := "".join(sorted(recipe)):
        key += f"-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    folder = CACHE / key
    with locked(folder):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / "complete").touch()
    return folder


def run_folder(kind: str) -> Path:
    """A new folder for one run's logs. Those of old, ended runs go."""
    logs = BUILD / "logs"
    with locked(logs):
        for old in sorted(logs.glob(f"{kind}-*"))[:-KEPT_RUNS]:
            if not Path("/proc", old.name.rpartition("-")[2]).exists():
                shutil.rmtree(old)
    folder = logs / f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    folder.mkdir(parents=True)
    return folder
