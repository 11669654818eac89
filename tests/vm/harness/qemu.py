# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What it takes to boot a guest: an initramfs and QEMU's command line."""

import lzma
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import build, machines
from .host import QUICK, output
from .kernels import Kernel
from .machines import AMD64, Machine

BOOT_MODULES = ("virtio_console", "9pnet_virtio", "9p")
# norandmaps lets the emulator reuse the code it translated for a program.
KERNEL_ARGS = ("loglevel=5", "panic=-1", "oops=panic",
               "panic_on_warn=1",
               "printk.devkmsg=on", "mitigations=off", "no_timer_check",
               "cryptomgr.notests", "net.ifnames=0", "norandmaps",
               "maxcpus=1")
DEBUG_KERNEL_ARGS = ("kasan_multi_shot", *["kmemleak=on"] * (not QUICK))


@dataclass(frozen=True)
class Options:
    cpus: int = 2
    memory_mb: int = 1024
    kernel_args: tuple[str, ...] = ()
    qemu_args: tuple[str, ...] = ()
    emulate: bool = False   # even where KVM works, as -icount needs
    capture: bool = False   # record a pair's cable in Guest.pcap


ONE_CPU = Options(cpus=1)


def kvm_works() -> bool:
    """Some sandboxes offer a /dev/kvm that opens but cannot run a guest."""
    return os.access("/dev/kvm", os.R_OK | os.W_OK) and bool(
        re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()))


def _tsc_args() -> tuple[str, str]:
    """An emulated guest's TSC is the host's, but it cannot find that out.

    Without a TSC the debug kernel ticks even when idle, which takes a fifth
    of a core for each CPU.
    """
    bogomips = re.findall(r"^bogomips\s*: (\S+)",
                          Path("/proc/cpuinfo").read_text(), re.M)[0]
    return "tsc=reliable", f"tsc_early_khz={float(bogomips) * 500:.0f}"


def quote(path: Path) -> str:
    return str(path).replace(",", ",,")


def _initramfs(kernel: Kernel, archive: Path) -> None:
    machine = kernel.machine
    plan = output("modprobe", "-d", kernel.root, "-S", kernel.release, "-C",
                  "/dev/null", "--show-depends", "-a", *machine.modules,
                  *BOOT_MODULES)
    programs = machines.root(machine)
    agent = build.programs("tests/vm/agent", machine=machine) / "agent"
    modules = dict.fromkeys(re.findall(r"^insmod (.*?) *$", plan, re.M))
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "bin").mkdir()
        (root / "modules").mkdir()
        (root / "kernel").symlink_to(kernel.root)
        if machine != AMD64:
            (root / "programs").symlink_to(programs)
        shutil.copy(programs / "bin/busybox", root / "bin")
        shutil.copy(Path(__file__).with_name("init.sh"), root / "init")
        shutil.copy(agent, root)
        for order, module in enumerate(modules):
            code = Path(module).read_bytes()
            (root / f"modules/{order:02}.ko").write_bytes(
                lzma.decompress(code) if module.endswith(".xz") else code)
        output("sh", "-c", 'find . | busybox cpio -o -H newc >"$0"', archive,
               cwd=root)


def _share(machine: Machine, tag: str, path: str) -> list[str]:
    return ["-fsdev",
            f"local,id={tag},security_model=none,multidevs=remap,path={path}",
            "-device", f"virtio-9p-{machine.bus},fsdev={tag},mount_tag={tag}"]


def command(kernel: Kernel, options: Options, folder: Path,
            control: int) -> list[str]:
    """Prepare a guest's folder; control is a socket's file descriptor."""
    _initramfs(kernel, folder / "initramfs")
    machine = kernel.machine
    kernel_args = (f"console={machine.console}", *KERNEL_ARGS,
                   *options.kernel_args)
    if kernel.name == "debug":
        kernel_args = DEBUG_KERNEL_ARGS + kernel_args
    kvm = kvm_works() and not options.emulate and machine == AMD64
    if not kvm and machine == AMD64 and "-icount" not in options.qemu_args:
        kernel_args += _tsc_args()
    return [
        "setpriv", "--pdeathsig", "KILL", f"qemu-system-{machine.cpu}",
        *(("-accel", "kvm", "-cpu", "host") if kvm else
          ("-accel", "tcg", *machine.emulator)),
        "-nodefaults", "-display", "none", "-no-reboot",
        # The debug kernel has no ACPI, and finds only sockets without it.
        "-smp", f"{options.cpus},sockets={options.cpus}",
        "-m", str(options.memory_mb),
        "-kernel", str(kernel.image), "-initrd", str(folder / "initramfs"),
        "-append", " ".join(kernel_args),
        "-serial", f"file:{folder / 'console.log'}",
        *_share(machine, "host", "/,readonly=on"),
        *_share(machine, "share", quote(folder / "share")),
        "-device", f"virtio-serial-{machine.bus},max_ports=2",
        "-chardev", f"socket,id=control,fd={control}",
        "-device", "virtserialport,chardev=control",
        *options.qemu_args]


def cable(machine: Machine, plug: int, number: int,
          pcap: Path | None) -> list[str]:
    """An Ethernet adapter whose frames pass through the socket plug."""
    dump = f"filter-dump,id=dump,netdev=cable,file={quote(pcap or Path())}"
    return [
        "-netdev", f"stream,id=cable,server=off,addr.type=fd,addr.str={plug}",
        "-global", "virtio-net-pci.romfile=", "-device",
        f"virtio-net-{machine.bus},netdev=cable,"
        f"mac=52:54:00:00:00:{number:02}",
        *(("-object", dump) if pcap else ())]
