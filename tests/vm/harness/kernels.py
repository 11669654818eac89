# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The guests' kernels: unpacked or built in the cache, never installed."""

import functools
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from . import machines
from .apt import Archive
from .host import (CACHE, JOBS, ROOT, HarnessError, cached, output, say,
                   step)
from .machines import AMD64, Machine

# Debian's metapackages are linux-image-<flavour> and linux-headers-<flavour>.
DEBIAN_FLAVOURS = {"6.1": "amd64", "6.12": "6.12-amd64", "rt": "6.12-rt-amd64"}
OLDEST = "6.1-oldest"
# The suites that hold the kernels of other releases of Debian
OTHER_RELEASES = {"5.10": ("bullseye",), "7.3": ("trixie", "trixie-backports")}
FOREIGN = {machine.name: machine
           for machine in (machines.ARM64, machines.S390X)}
SOURCE_PACKAGE = "linux-source-6.12"
DEBUG_CONFIG = ROOT / "tests/vm/debug.config"


@dataclass(frozen=True)
class Kernel:
    name: str       # "debug", or one of those above
    release: str    # uname -r
    root: Path      # holds lib/modules/<release>
    image: Path
    headers: Path   # the KDIR to build modules against
    machine: Machine = AMD64


@functools.cache
def get(name: str) -> Kernel:
    for folder in (ROOT, CACHE):
        if re.search(r"[\s:]", str(folder)):
            raise HarnessError("The kernel cannot build in a path with a "
                               f"space or a colon, such as {folder}")
    if name == "debug":
        return _debug()
    if name in OTHER_RELEASES:
        return _unpacked(name, cached(f"{name}-{OTHER_RELEASES[name][-1]}",
                                      functools.partial(_fetch_other, name)))
    if name in FOREIGN:
        return _unpacked(name, cached(f"6.1-{name}", functools.partial(
            _fetch_foreign, FOREIGN[name])), FOREIGN[name])
    return _debian(name)


def _unpacked(name: str, folder: Path, machine: Machine = AMD64) -> Kernel:
    modules, = (folder / "lib/modules").iterdir()
    image, = [*modules.glob("vmlinuz*")] or folder.glob("boot/vmlinuz-*")
    return Kernel(name, modules.name, folder, image,
                  folder / f"usr/src/linux-headers-{modules.name}", machine)


def _settle(folder: Path, release: str, **tools: str) -> None:
    """Make an unpacked kernel and its headers work where they lie."""
    headers = folder / f"usr/src/linux-headers-{release}"
    makefile = headers / "Makefile"
    makefile.write_text(
        makefile.read_text().replace("/usr/src/", f"{folder}/usr/src/"))
    with (headers / ".kernelvariables").open("a") as variables:
        for variable, value in tools.items():
            print(f"override {variable} = {value}", file=variables)
    output("depmod", "-b", folder, release)


def _releases(archive: Archive, prefix: str, pattern: str) -> list[str]:
    """Those for which there is a package <prefix><release>, oldest first."""
    found = [name.removeprefix(prefix) for name in archive.names(prefix)
             if re.fullmatch(prefix + pattern, name)]
    if not found:
        raise HarnessError(f"Debian's archive has no {prefix}{pattern}")
    return sorted(found, key=lambda release: [
        int(number) for number in re.findall(r"\d+", release)])


def _current_release(archive: Archive, flavour: str) -> str:
    image, = archive.dependencies(f"linux-image-{flavour}", "linux-image-")
    return image.removeprefix("linux-image-")


def _debian(name: str) -> Kernel:
    archive = Archive()
    if name == OLDEST:
        release = _releases(archive, "linux-headers-",
                            r"6\.1\.0-\d+-amd64")[0]
    else:
        release = _current_release(archive, DEBIAN_FLAVOURS[name])
    headers = f"linux-headers-{release}"

    def fill(folder: Path) -> None:
        archive.unpack(folder, f"linux-image-{release}", headers,
                       *archive.dependencies(headers,
                                             "linux-(?:headers|kbuild)-"))
        if not (folder / "lib").exists():
            (folder / "lib").symlink_to("usr/lib")
        _settle(folder, release)

    return _unpacked(name, cached(release, fill))


def _fetch_other(name: str, folder: Path) -> None:
    """A kernel of another release of Debian, with its own compiler."""
    with Archive.of(*OTHER_RELEASES[name]) as archive:
        release = _releases(archive, "linux-headers-", re.escape(name) +
                            r"\.\d+(-|\+deb)\d+-amd64")[-1]
        archive.unpack(folder, *(
            archive.dependencies(f"linux-image-{release}",
                                 "linux-(?:binary|modules)-")
            or [f"linux-image-{release}"]),
            *archive.closure(f"linux-headers-{release}"))
    machines.use_own_libraries(folder)
    _settle(folder, release, PAHOLE=f"{folder}/usr/bin/pahole",
            CROSS_COMPILE=f"{folder}/usr/bin/{AMD64.triplet}-")


def _fetch_foreign(machine: Machine, folder: Path) -> None:
    with Archive.of("bookworm", architecture=machine.name) as archive:
        release = _current_release(archive, machine.name)
        headers = f"linux-headers-{release}"
        archive.unpack(folder, f"linux-image-{release}", headers,
                       *archive.dependencies(headers, "linux-headers-"))
    # Its programs run on the host.
    Archive().unpack(folder, "linux-kbuild-6.1")
    _settle(folder, release, CROSS_COMPILE=machines.cross_compile(machine))


def _check_config(tree: Path) -> None:
    """Kconfig drops an option without a word if it lacks a dependency."""
    wanted = set(re.findall(r"^CONFIG_.*", DEBUG_CONFIG.read_text(), re.M))
    lost = wanted - set((tree / ".config").read_text().splitlines())
    if lost:
        raise HarnessError(f"the debug kernel would lack {sorted(lost)}")


def _unpack_source(folder: Path, tree: Path, *members: str) -> None:
    Archive().unpack(folder, SOURCE_PACKAGE)
    step("Unpacking the kernel's source", folder / "build.log", "tar", "-C",
         tree, "--strip-components=1", "-xf",
         folder / f"usr/src/{SOURCE_PACKAGE}.tar.xz", *members)
    shutil.rmtree(folder / "usr")


def _build_debug(folder: Path) -> None:
    tree = folder / "linux"
    log = folder / "build.log"
    say("The debug kernel is built once, in about 15 minutes on two cores.")
    tree.mkdir()
    _unpack_source(folder, tree)
    step("Configuring the debug kernel", log, "sh", "-ec",
         'make tinyconfig; scripts/kconfig/merge_config.sh .config "$0"',
         DEBUG_CONFIG, cwd=tree)
    _check_config(tree)
    # UBSAN is for our modules: findings in the rest are not ours to fix.
    step("Building the debug kernel", log, "make", JOBS, "UBSAN_SANITIZE=n",
         "bzImage", "modules", cwd=tree)
    step("Collecting its modules", folder / "modules.log", "make",
         f"INSTALL_MOD_PATH={folder}", "modules_install", cwd=tree)
    # We run stock but never read it, so keep it out of searches of the tree.
    for stock in ("cm.c", "cm_msgs.h"):
        (tree / "drivers/infiniband/core" / stock).unlink()


def _source_version() -> str:
    return str(re.findall(r"^Version: (\S+)", output(
        "apt-cache", "show", "--no-all-versions", SOURCE_PACKAGE), re.M)[0])


def scripts() -> Path:
    """checkpatch and the netlink tools, which only the source package has."""
    def fill(folder: Path) -> None:
        _unpack_source(folder, folder, *(
            f"{SOURCE_PACKAGE}/{name}" for name in (
                "scripts/checkpatch.pl", "scripts/spelling.txt",
                "scripts/const_structs.checkpatch", "tools/net/ynl",
                "Documentation/netlink")))
    return cached(f"scripts-{_source_version()}", fill)


def ynl() -> list[str]:
    """The kernel's netlink client, told of our family and of its schema."""
    return [sys.executable, str(scripts() / "tools/net/ynl/cli.py"),
            "--spec", str(ROOT / "Documentation/netlink/ib_cm.yaml"),
            "--schema",
            str(scripts() / "Documentation/netlink/genetlink-legacy.yaml")]


def _debug() -> Kernel:
    version = _source_version()
    options = re.findall(r"^.*CONFIG_.*", DEBUG_CONFIG.read_text(), re.M)
    folder = cached(f"debug-{version}", _build_debug, options)
    tree = folder / "linux"
    release = (tree / "include/config/kernel.release").read_text().strip()
    return Kernel("debug", release, folder, tree / "arch/x86/boot/bzImage",
                  tree)
