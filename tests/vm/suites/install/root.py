# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A small Debian 12 with a kernel and DKMS, in which to install.

Commands run in a copy of it on this machine, or in a guest. An emulated guest
would compile the modules for half an hour, so only this machine compiles.
DKMS in a guest gets the results from make-once.
"""

import functools
import re
import shutil
import subprocess
from pathlib import Path
from shlex import quote

from harness import apt, kernels
from harness.host import BUILD, CACHE, ROOT, cached, note, output, step

KERNEL = "6.1"
MOUNT = "/run/root"
PACKAGES = """adduser ccache dkms dracut-core gcc git ibverbs-providers
    initramfs-tools iproute2 keyutils libibumad-dev libibverbs-dev
    libjson-c-dev libkmod-dev libmnl-dev libpcap-dev librdmacm-dev
    libsmartcols-dev make openssl pkgconf rdmacm-utils rpm zstd""".split()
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
BUILT = BUILD / "made-once"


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

    return cached(f"root-{release}", fill, [str(options)]) / "root"


@functools.cache
def build_packages(kind):
    """The folder that `make deb` or `make rpm` fills"""
    step("Building the packages", BUILD / f"{kind}.log", "make", kind,
         cwd=ROOT)
    return BUILD / kind


class Root:
    """Something that runs scripts in the root. Files come in by /media."""

    def __init__(self, media):
        self.media = media
        self.release = kernels.get(KERNEL).release
        self.modules = f"/lib/modules/{self.release}"
        self.initramfs = f"/boot/initrd.img-{self.release}"
        self.list_initramfs = "lsinitramfs"

    def configure(self):
        shutil.copy(Path(__file__).with_name("make-once"), self.media)
        self.run("""
            echo 'MAKE="/media/make-once $kernelver $kernel_source_dir"' \\
                >/etc/dkms/ib-cm.conf
            # As for a root on NVMe-oF. The default, "most", takes minutes.
            cd /etc/initramfs-tools
            echo nvme-rdma >>modules
            echo MODULES=list COMPRESSLEVEL=1 >conf.d/quick""")

    def offer(self, kind):
        for package in build_packages(kind).glob(f"*.{kind}"):
            shutil.copy(package, self.media)

    def clone(self, destination):
        """Of the working tree"""
        origin = self.media / "ib_cm.git"
        output("git", "init", "--bare", origin)
        for command in "add -A", "commit -m Snapshot", "repack -ad":
            output("git", f"--git-dir={origin}", f"--work-tree={ROOT}",
                   "-c", "user.name=test", "-c", "user.email=test@example.org",
                   "-c", "commit.gpgsign=false", *command.split(), cwd=ROOT)
        self.run(f"""
            git config --global safe.directory '*'
            git clone file:///media/ib_cm.git {destination}""")

    def act_as_enterprise_linux(self):
        """As far as DKMS, depmod, dracut and the linker can tell"""
        self.initramfs = f"/boot/initramfs-{self.release}.img"
        self.list_initramfs = "lsinitrd"
        self.run(f"""
            echo 'ID=rhel ID_LIKE=fedora' >/etc/os-release
            mkdir -p /etc/depmod.d /usr/local/lib
            echo search updates extra built-in weak-updates \\
                >/etc/depmod.d/dist.conf
            echo /usr/lib64 >/etc/ld.so.conf.d/lib64.conf
            ln -s /usr/lib64/pkgconfig /usr/local/lib/
            rm -r $(ls -d /usr/lib/dracut/modules.d/* |
                    grep -Ev '[0-9](base|kernel-modules|udev-rules)$')
            echo 'drivers=" nvme-rdma " compress=cat do_strip=no' \\
                >/etc/dracut.conf.d/quick.conf
            touch {self.initramfs}""")

    def add_vendor_core(self, release):
        self.run(f"""
            install -D -t /lib/modules/{release}/updates/vendor \\
                {self.modules}/kernel/drivers/infiniband/core/ib_core.ko
            depmod {release}""")

    def picked(self, module="ib_cm"):
        """The file that modprobe would load, within the kernel's folder"""
        return self.run(f"modinfo -k {self.release} -n {module}"
                        ).strip().removeprefix(f"{self.modules}/")

    def cm_in_initramfs(self):
        return sorted(re.findall(
            rf"{self.release}/(\S*/ib.cm.ko)",
            self.run(f"{self.list_initramfs} {self.initramfs}")))

    def ibcm_in_initramfs(self):
        return "bin/ibcm" in self.run(
            f"{self.list_initramfs} {self.initramfs}")

    def traces(self):
        """What is left of the modules' package"""
        return self.run(f"""
            dkms status | grep ib-cm || true
            find /etc/kernel /usr/src /usr/libexec /var/lib /lib/*.d \\
                {self.modules}/ -maxdepth 3 -name '*ib-*cm*'""")


class Sandbox(Root):
    """A copy of the root on this machine. It cannot load a module."""

    def __init__(self, place):
        super().__init__(place / "media")
        self.folder = place / "root"
        for needed in self.media, CCACHE, BUILT:
            needed.mkdir(parents=True, exist_ok=True)
        output("cp", "-a", folder(), self.folder)
        self.configure()

    def run(self, script):
        done = subprocess.run([
            "bwrap", "--unshare-all", "--uid", "0", "--gid", "0",
            "--cap-add", "CAP_SYS_CHROOT", "--cap-add", "CAP_DAC_OVERRIDE",
            "--bind", self.folder, "/", "--dev", "/dev", "--proc", "/proc",
            "--bind", self.media, "/media", "--bind", CCACHE, "/mnt",
            "--bind", BUILT, "/srv", "env", "-i", *ENVIRONMENT,
            "sh", "-ec", f"cd; {script}"], text=True, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        note(f"$ {script}\n{done.stdout}")
        assert not done.returncode, done.stdout
        return done.stdout

    def install_rpm(self, name, fill, version=1, scriptlets=""):
        """Make and install a package of what a script puts in its folder."""
        (self.media / "spec").write_text(
            f"Name: {name}\nVersion: {version}\nRelease: 1\nSummary: -\n"
            "License: -\nAutoReqProv: no\n%description\n"
            f"%install\ncd %buildroot\n{fill}\n"
            "find * ! -type d -printf '/%%p\\n' >%_builddir/files\n"
            f"%files -f files\n{scriptlets}\n")
        return self.run(f"""
            rpmbuild --quiet -bb -D '__os_install_post %nil' /media/spec
            rpm -U --nodeps rpmbuild/RPMS/*/{name}-{version}-1.*""")

    def install_deb(self, name, fill, version=1, **scripts):
        """Likewise, with maintainer scripts by their names"""
        control = self.media / f"{name}-{version}/DEBIAN"
        control.mkdir(parents=True)
        (control / "control").write_text(
            f"Package: {name}\nVersion: {version}\nArchitecture: all\n"
            "Maintainer: -\nDescription: -\n")
        for file, script in scripts.items():
            (control / file).write_text(f"#!/bin/sh -e\n{script}\n")
            (control / file).chmod(0o755)
        return self.run(f"""
            (cd /media/{name}-{version}; {fill})
            dpkg-deb -Znone -b /media/{name}-{version} package.deb
            dpkg -i ./package.deb""")

    def remove(self):
        shutil.rmtree(self.folder)


@functools.cache
def compile_for_guests():
    shutil.rmtree(BUILD / "prime", ignore_errors=True)
    sandbox = Sandbox(BUILD / "prime")
    sandbox.offer("deb")
    sandbox.run("dpkg --no-triggers -i /media/ib-cm-dkms_*.deb")
    sandbox.remove()


def mount(guest, lower):
    """Give the guest a fresh copy of a root. What it writes is in memory."""
    guest.run(f"""
        modprobe overlay
        if [ -e {MOUNT} ]; then umount -l {MOUNT} /run/changes; fi
        mkdir -p {MOUNT} /run/changes
        mount -t tmpfs -o size=80% changes /run/changes
        cd /run/changes
        mkdir upper work
        ln -s {quote(str(lower))} lower
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work \\
            root {MOUNT}
        cd {MOUNT}
        for tree in proc sys dev; do mount --rbind /$tree $tree; done
        mount -t securityfs security sys/kernel/security
        mount --bind /run/share media
        mount --bind {quote(str(BUILT))} srv""")


def inside(script):
    """The command that runs a script there. /media is the guest's share."""
    return (f"exec chroot {MOUNT} env -i {' '.join(ENVIRONMENT)} "
            f"sh -ec {quote('cd; ' + script)}")
