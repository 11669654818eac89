# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The guests' kernels: unpacked or built in the cache, never installed."""

import functools
import hashlib
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .apt import Archive
from .host import CACHE, JOBS, ROOT, HarnessError, locked, output, say, step

# Debian's metapackages are linux-image-<flavour> and linux-headers-<flavour>.
DEBIAN_FLAVOURS = {"6.1": "amd64", "6.12": "6.12-amd64"}
# Debian's newest kernel comes from the next release's backports.
NEWEST = "7.3"
NEWEST_SUITES = ("trixie", "trixie-backports")
SOURCE_PACKAGE = "linux-source-6.12"
DEBUG_CONFIG = ROOT / "tests/vm/debug.config"


@dataclass(frozen=True)
class Kernel:
    name: str       # "6.1", "6.12", "7.3" or "debug"
    release: str    # uname -r
    root: Path      # holds lib/modules/<release>
    image: Path
    headers: Path   # the KDIR to build modules against


@functools.cache
def get(name: str) -> Kernel:
    for folder in (ROOT, CACHE):
        if re.search(r"[\s:]", str(folder)):
            raise HarnessError("The kernel cannot build in a path with a "
                               f"space or a colon, such as {folder}")
    if name == NEWEST:
        return _newest()
    return _debug() if name == "debug" else _debian(name)


def cached(key: str, fill: Callable[[Path], None]) -> Path:
    """A folder in the cache, filled anew unless an earlier fill finished."""
    folder = CACHE / key
    with locked(folder):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / "complete").touch()
    return folder


def _settle(folder: Path, release: str) -> None:
    """Make an unpacked kernel and its headers work where they lie."""
    makefile = folder / f"usr/src/linux-headers-{release}/Makefile"
    makefile.write_text(
        makefile.read_text().replace("/usr/src/", f"{folder}/usr/src/"))
    if not (folder / "lib").exists():
        (folder / "lib").symlink_to("usr/lib")
    output("depmod", "-b", folder, release)


def _debian(name: str) -> Kernel:
    archive = Archive()
    image, = archive.dependencies(f"linux-image-{DEBIAN_FLAVOURS[name]}",
                                  "linux-image-")
    release = image.removeprefix("linux-image-")
    headers = f"linux-headers-{release}"

    def fill(folder: Path) -> None:
        archive.unpack(folder, image, headers, *archive.dependencies(
            headers, "linux-(?:headers|kbuild)-"))
        _settle(folder, release)

    folder = cached(release, fill)
    return Kernel(name, release, folder, folder / f"boot/vmlinuz-{release}",
                  folder / "usr/src" / headers)


def _is_program(file: Path) -> bool:
    """An ELF program names its loader at its start, as no library does."""
    return file.is_file() and bool(re.match(
        rb"\x7fELF.{,4096}/lib64/ld-linux", file.read_bytes(), re.S))


def _use_own_tools(folder: Path, headers: Path) -> None:
    """The compiler and kbuild's programs need a newer libc than the host's."""
    libraries = folder / "usr/lib/x86_64-linux-gnu"
    for pattern in ("bin/*", "libexec/**/*", "lib/linux-kbuild-*/**/*"):
        for file in (folder / "usr").glob(pattern):
            if not file.is_symlink() and _is_program(file):
                output("patchelf", "--set-interpreter",
                       libraries / "ld-linux-x86-64.so.2", "--force-rpath",
                       "--set-rpath", libraries, file)
    with (headers / ".kernelvariables").open("a") as variables:
        print(f"override CROSS_COMPILE = {folder}/usr/bin/x86_64-linux-gnu-\n"
              f"override PAHOLE = {folder}/usr/bin/pahole", file=variables)


def _fetch_newest(folder: Path) -> None:
    archive = Archive()
    archive.use_suites(folder / "apt", *NEWEST_SUITES)
    releases = re.findall(
        r"^linux-modules-(\d+\.\d+\.(\d+)\+deb\d+-amd64)$",
        "\n".join(archive.names(f"linux-modules-{NEWEST}.")), re.M)
    if not releases:
        raise HarnessError(f"{NEWEST_SUITES[-1]} has no Linux {NEWEST}")
    release, _ = max(releases, key=lambda found: int(found[1]))
    archive.unpack(folder, f"linux-binary-unsigned-{release}",
                   f"linux-modules-{release}",
                   *archive.closure(f"linux-headers-{release}"))
    shutil.rmtree(folder / "apt")
    _use_own_tools(folder, folder / f"usr/src/linux-headers-{release}")
    _settle(folder, release)


def _newest() -> Kernel:
    folder = cached(f"{NEWEST}-{NEWEST_SUITES[-1]}", _fetch_newest)
    modules, = (folder / "lib/modules").iterdir()
    image, = modules.glob("vmlinuz*")
    return Kernel(NEWEST, modules.name, folder, image,
                  folder / f"usr/src/linux-headers-{modules.name}")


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
    digest = hashlib.sha256("".join(sorted(options)).encode()).hexdigest()
    folder = cached(f"debug-{version}-{digest[:8]}", _build_debug)
    tree = folder / "linux"
    release = (tree / "include/config/kernel.release").read_text().strip()
    return Kernel("debug", release, folder, tree / "arch/x86/boot/bzImage",
                  tree)
