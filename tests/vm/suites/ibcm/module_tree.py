# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A guest's own /lib/modules and modprobe.d, which a test changes."""

import contextlib
import shutil
from pathlib import Path

from harness import build
from harness.host import ROOT, output

CONSUMERS = ("rdma_ucm", "ib_ipoib", "ib_srp", "ib_srpt", "ib_iser",
             "ib_isert", "nvme-rdma", "nvmet-rdma", "rpcrdma", "iw_cxgb4")
POLICY = "/etc/ibcm/policy.conf"


class ModuleTree:
    """It lies in the guest's share, so that depmod can run on the host."""

    def __init__(self, guest):
        self.guest = guest
        self.root = guest.share / "root"
        self.folder = self.root / "lib/modules" / guest.kernel.release
        self.updates = self.folder / "updates"
        self.configuration = self.root / "modprobe.d/ibcm.conf"
        self.updates.mkdir(parents=True)
        self.configuration.parent.mkdir()
        self._link_stock()
        guest.run("""
            modprobe overlay
            for folder in etc lib var; do
                mkdir /run/$folder-upper /run/$folder-work
                mount -t overlay overlay /$folder -o lowerdir=/$folder \\
                    -o upperdir=/run/$folder-upper,workdir=/run/$folder-work
            done
            mkdir -p /lib/modules /lib/modprobe.d /etc/ibcm
            mount --bind /run/share/root/lib/modules /lib/modules
            mount --bind /run/share/root/modprobe.d /lib/modprobe.d""")

    def _link_stock(self):
        stock = self.guest.kernel.root / self.folder.relative_to(self.root)
        files = {"modules.order", "modules.builtin", "modules.builtin.modinfo"}
        for line in (stock / "modules.dep").read_text().splitlines():
            needed = line.replace(":", "").split()
            if Path(needed[0]).name.split(".")[0] in CONSUMERS:
                files.update(needed)
        for file in files:
            (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / file).symlink_to(stock / file)

    def depmod(self):
        output("depmod", "-b", self.root, self.guest.kernel.release)

    def install(self):
        """Have modprobe pick our modules."""
        for name in "ib_cm.ko", "ib_ucm.ko":
            output("strip", "--strip-debug", "-o", self.updates / name,
                   build.product(self.guest.kernel) / name)
        self.depmod()

    def uninstall(self):
        shutil.rmtree(self.updates)
        self.updates.mkdir()
        self.depmod()

    @contextlib.contextmanager
    def without_stock(self):
        file, = self.folder.glob("kernel/**/ib_cm.ko*")
        aside = file.rename(self.root / file.name)
        yield
        aside.rename(file)

    @contextlib.contextmanager
    def old_copy(self):
        """Keep our present modules where modprobe does not pick them."""
        copy = shutil.copytree(self.updates, self.folder / "old")
        yield
        shutil.rmtree(copy)

    def patch(self, old, new):
        """Change some bytes of our ib_cm."""
        file = self.updates / "ib_cm.ko"
        assert old in file.read_bytes() and len(old) == len(new)
        file.write_bytes(file.read_bytes().replace(old, new))

    def upgrade(self):
        """Put what passes for another build in place of our ib_cm."""
        version = output("modinfo", "-F", "srcversion",
                         self.updates / "ib_cm.ko").strip().encode()
        self.patch(version, b"0" * len(version))

    def configure(self, *lines):
        """The lines that come with ibcm, and these."""
        ours = (ROOT / "tools/ibcm.modprobe").read_text()
        self.configuration.write_text(
            ours.replace("@BINDIR@", "/run/tmp") + "\n".join(lines) + "\n")

    def modprobe(self, arguments):
        self.guest.run(f"env -u MODPROBE_OPTIONS modprobe {arguments}")
