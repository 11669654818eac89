# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A small Debian 12 with a kernel and DKMS, in which a guest can install.

An emulated guest would compile the modules for half an hour. So the host
compiles them first, with this root's compiler and headers, into a ccache. The
guest runs every step of the build, and ccache answers for the compiler if the
sources, headers and flags are the same to the byte.
"""

import functools
import hashlib
import shutil
from shlex import quote

from harness import apt, kernels
from harness.host import BUILD, CACHE, JOBS, locked, output, step

KERNEL = "6.1"
MOUNT = "/run/root"
PACKAGES = """adduser ccache dkms gcc git ibverbs-providers initramfs-tools
    iproute2 keyutils libibumad-dev libibverbs-dev libjson-c-dev libmnl-dev
    libkmod-dev libpcap-dev librdmacm-dev libsmartcols-dev make openssl pkgconf
    rdmacm-utils zstd""".split()
# With all of Debian's modules, each depmod would take a minute.
DPKG_OPTIONS = [
    "path-exclude=/lib/modules/*/kernel/*.ko", "path-exclude=/usr/share/doc/*",
    "path-exclude=/usr/share/locale/*", "path-include=/usr/share/doc/libibcm*",
    *(f"path-include=/lib/modules/*/kernel/{modules}" for modules in (
        "drivers/infiniband/core/*", "drivers/nvme/host/*", "fs/configfs/*",
        "block/t10-pi.ko", "lib/crc*", "crypto/crc*"))]
ENVIRONMENT = ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
               "HOME=/root",
               "DEBIAN_FRONTEND=noninteractive", "DEBIAN_KERNEL_USE_CCACHE=1",
               "CCACHE_DIR=/mnt", "CCACHE_TEMPDIR=/tmp", "CCACHE_MAXSIZE=300M",
               "CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime"]
CCACHE = CACHE / "ccache"


@functools.cache
def folder():
    release = kernels.get(KERNEL).release
    options = [
        "--variant=apt", *(f"--dpkgopt={option}" for option in DPKG_OPTIONS),
        f"--include=linux-image-{release},linux-headers-{release}",
        f"--include={','.join(PACKAGES)}"]

    def fill(cache):
        log, archive = cache / "bootstrap.log", cache / "root.tar"
        step("Making a Debian root", log, "mmdebstrap", *options, "bookworm",
             archive, *(f"deb {mirror} {suite} main"
                        for suite, mirror in apt.mirrors().items()))
        (cache / "root").mkdir()
        output("tar", "-xpf", archive, "-C", cache / "root",
               "--exclude=./dev/*")
        archive.unlink()

    digest = hashlib.sha256(str(options).encode()).hexdigest()[:8]
    return kernels.cached(f"root-{release}-{digest}", fill) / "root"


def prime_ccache(package, build_folder):
    """Compile the DKMS package's sources as a guest will in that folder."""
    work = BUILD / "prime"
    with locked(work):
        shutil.rmtree(work, ignore_errors=True)
        output("dpkg-deb", "-x", package, work)
        sources, = work.glob("usr/src/*")
        CCACHE.mkdir(exist_ok=True)
        step("Compiling for the guest's ccache", work / "make.log", "bwrap",
             "--ro-bind", folder(), "/", "--dev", "/dev", "--tmpfs", "/tmp",
             "--tmpfs", "/var/lib/dkms", "--bind", sources, build_folder,
             "--bind", CCACHE, "/mnt", "env", "-i", *ENVIRONMENT,
             "make", JOBS, f"M={build_folder}", "modules", "-C",
             f"/lib/modules/{kernels.get(KERNEL).release}/build")


def mount(guest):
    """Give the guest a fresh copy of the root. What it writes is in memory."""
    guest.run(f"""
        modprobe overlay
        if [ -e {MOUNT} ]; then umount -l {MOUNT} /run/changes; fi
        mkdir -p {MOUNT} /run/changes
        mount -t tmpfs -o size=80% changes /run/changes
        cd /run/changes
        mkdir upper work
        ln -s {quote(str(folder()))} lower
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work \\
            root {MOUNT}
        cd {MOUNT}
        for tree in proc sys dev; do mount --rbind /$tree $tree; done
        mount -t securityfs security sys/kernel/security
        # As for a root on NVMe-oF. The default, "most", takes minutes here.
        echo nvme-rdma >>etc/initramfs-tools/modules
        echo MODULES=list COMPRESSLEVEL=1 >etc/initramfs-tools/conf.d/quick
        mount --bind /run/share media
        mount --bind {quote(str(CCACHE))} mnt""")


def inside(script):
    """The command that runs a script there. /media is the guest's share."""
    return (f"exec chroot {MOUNT} env -i {' '.join(ENVIRONMENT)} "
            "CCACHE_READONLY=1 CCACHE_NOSTATS=1 "
            f"sh -ec {quote('cd; ' + script)}")
