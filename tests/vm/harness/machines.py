# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The architectures that guests have, and programs for the foreign ones."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .apt import Archive
from .host import cached, output

# What a foreign guest runs in the place of the host's programs
FOREIGN_PROGRAMS = (
    "busybox-static", "coreutils", "dash", "grep", "ibverbs-providers",
    "iproute2", "kmod", "rdmacm-utils", "sed", "util-linux",
    # To build ibcm and libibcm against
    "libibumad-dev", "libibverbs-dev", "libjson-c-dev", "libkmod-dev",
    "libmnl-dev", "libpcap0.8-dev", "librdmacm-dev", "libsmartcols-dev")


@dataclass(frozen=True)
class Machine:
    name: str       # Debian's
    cpu: str        # as uname -m has it
    console: str
    bus: str        # the end of QEMU's names for virtio devices
    modules: tuple[str, ...]
    emulator: tuple[str, ...]
    big_endian: bool = False

    @property
    def triplet(self) -> str:
        return f"{self.cpu}-linux-gnu"


# Until it has entropy, the kernel makes random numbers very slowly.
AMD64 = Machine("amd64", "x86_64", "ttyS0", "pci", ("virtio_pci",),
                ("-cpu", "qemu64,+rdrand"))
ARM64 = Machine("arm64", "aarch64", "ttyAMA0", "pci", ("virtio_pci",),
                ("-machine", "virt", "-cpu", "cortex-a57"))
S390X = Machine("s390x", "s390x", "ttysclp0", "ccw", (), (), big_endian=True)


def _is_program(file: Path) -> bool:
    """An ELF program names its loader at its start, as no library does."""
    return file.is_file() and bool(re.match(
        rb"\x7fELF.{,4096}/lib64/ld-linux", file.read_bytes(), re.S))


def _merge_usr(folder: Path) -> None:
    for name in "bin", "sbin", "lib":
        if (folder / name).is_dir():
            output("cp", "-al", "--remove-destination", folder / name,
                   folder / "usr")
            shutil.rmtree(folder / name)
        (folder / name).symlink_to(f"usr/{name}")


def use_own_libraries(folder: Path) -> None:
    """Have the build tools unpacked in a folder run where they lie."""
    _merge_usr(folder)
    libraries = folder / "usr/lib/x86_64-linux-gnu"
    for pattern in ("bin/*", "libexec/**/*", "lib/gcc*/**/*",
                    "lib/linux-kbuild-*/**/*"):
        for file in (folder / "usr").glob(pattern):
            if not file.is_symlink() and _is_program(file):
                output("patchelf", "--set-interpreter",
                       libraries / "ld-linux-x86-64.so.2", "--force-rpath",
                       "--set-rpath", libraries, file)


def cross_compile(machine: Machine) -> str:
    """A cross compiler's prefix. Installing one would remove gcc-multilib."""
    def fill(folder: Path) -> None:
        with Archive.of("bookworm") as archive:
            archive.unpack(folder, *archive.closure(f"gcc-{machine.triplet}"))
        use_own_libraries(folder)
    return f"{cached(f'gcc-{machine.name}', fill)}/usr/bin/{machine.triplet}-"


def root(machine: Machine) -> Path:
    """The folder that holds the /usr of a guest's programs."""
    def fill(folder: Path) -> None:
        with Archive.of("bookworm", architecture=machine.name) as archive:
            archive.unpack(folder, *archive.closure(*FOREIGN_PROGRAMS))
        _merge_usr(folder)
        # Linkers would follow absolute links to the host's own libraries.
        for link in (folder / "usr/lib" / machine.triplet).glob("*.so"):
            if link.is_symlink() and link.readlink().is_absolute():
                target = f"{folder}{link.readlink()}"
                link.unlink()
                link.symlink_to(target)
    if machine == AMD64:
        return Path("/")
    return cached(f"programs-{machine.name}", fill, FOREIGN_PROGRAMS)


def make_variables(machine: Machine) -> list[str]:
    """With which make builds a program for this machine."""
    if machine == AMD64:
        return []
    sysroot = root(machine)
    return [f"CC={cross_compile(machine)}gcc --sysroot={sysroot}",
            f"PKG_CONFIG_LIBDIR={sysroot}/usr/lib/{machine.triplet}/pkgconfig"]
