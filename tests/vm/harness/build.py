# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Incremental builds, each in a tree of links to the checkout's sources."""

import functools
import os
import shutil
from fnmatch import fnmatch
from pathlib import Path
from shlex import quote

from . import machines
from .host import BUILD, JOBS, ROOT, locked, step
from .kernels import Kernel
from .machines import AMD64, Machine

# What a plain `make` leaves in the checkout must not be taken for a source.
NOT_SOURCES = (".*", "build", "__pycache__", "*.o", "*.ko", "*.mod", "*.mod.c",
               "*.a", "*.so", "*.so.*", "Module.symvers", "modules.order",
               "probed")


def _link(source: Path, mirror: Path) -> None:
    mirror.mkdir(parents=True, exist_ok=True)
    for link in mirror.iterdir():
        if link.is_symlink() and not link.exists():
            link.unlink()
    for entry in source.iterdir():
        if any(fnmatch(entry.name, pattern) for pattern in NOT_SOURCES):
            continue
        link = mirror / entry.name
        if entry.is_dir():
            _link(entry, link)
        elif not link.exists():
            link.symlink_to(os.path.relpath(entry, mirror.resolve()))


@functools.cache
def tree(name: str, headers: Path | None = None) -> Path:
    """The tree build/<name>, emptied if it was built with other headers."""
    folder = BUILD / name
    stamp = folder / ".headers"
    with locked(folder):
        if stamp.exists() and stamp.read_text() != str(headers):
            shutil.rmtree(folder)
        _link(ROOT, folder)
        stamp.write_text(str(headers))
    return folder


def fresh_tree(name: str) -> Path:
    shutil.rmtree(BUILD / name, ignore_errors=True)
    _link(ROOT, BUILD / name)
    return BUILD / name


def _kbuild(kernel: Kernel, title: str, folder: str, *variables: str) -> Path:
    top = tree(kernel.name, kernel.headers)
    with locked(top):
        step(f"Building {title} for {kernel.name}", top / folder / "make.log",
             "make", JOBS, "-C", kernel.headers, f"M={top / folder}",
             *variables, "modules")
    return top / folder


@functools.cache
def product(kernel: Kernel) -> Path:
    """Build our modules; return the folder that holds ib_cm.ko."""
    return _kbuild(kernel, "the modules", ".",
                   *["GCOV_PROFILE=y"] * (kernel.name == "debug"))


def warnings(kernel: Kernel, *variables: str) -> str:
    """Build our modules afresh with W=1; return all that the build said."""
    log = fresh_tree(f"lint-{kernel.name}") / "make.log"
    step(f"Building the modules for {kernel.name} with W=1", log, "make", "-s",
         JOBS, "-C", kernel.headers, f"M={log.parent}", "W=1", *variables,
         "modules", "CONFIG_DEBUG_INFO_BTF_MODULES=")
    return log.read_text()


@functools.cache
def modules(kernel: Kernel, folder: str, *needs: str, pick: str = "") -> Path:
    """Build a folder with a Kbuild, such as "tests/kit"; return its twin.

    It can use our include/ and exports, and those of the folders in needs.
    """
    providers = [product(kernel), *(modules(kernel, need, *needs[:count])
                                    for count, need in enumerate(needs))]
    symbols = " ".join(f"{path}/Module.symvers" for path in providers)
    include = tree(kernel.name, kernel.headers) / "include"
    return _kbuild(kernel, folder, folder, f"KBUILD_EXTRA_SYMBOLS={symbols}",
                   f"KCPPFLAGS=-I{include}", f"TEST_MODULE={pick}")


@functools.cache
def stock_consumer(kernel: Kernel, folder: str) -> Path:
    """As modules(), for a folder that needs nothing of ours."""
    return _kbuild(kernel, folder, folder)


def module(kernel: Kernel, name: str, *needs: str) -> Path:
    """Build one of tests/modules; return its file."""
    return modules(kernel, "tests/modules", *needs, pick=name) / f"{name}.ko"


@functools.cache
def programs(folder: str, *arguments: str, machine: Machine = AMD64) -> Path:
    """Run make in a folder of user-space code; return its twin."""
    top = tree("user" if machine == AMD64 else f"user-{machine.name}")
    with locked(top):
        step(f"Building {folder}", top / folder / "make.log",
             "make", JOBS, "-C", top / folder, *arguments,
             *machines.make_variables(machine))
    return top / folder


def program(name: str) -> str:
    """Build one of tests/programs; return it as a word for the shell."""
    return quote(str(programs("tests/programs", name) / name))
