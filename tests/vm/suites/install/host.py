# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What an administrator does and sees in the guest's Debian root."""

import itertools
import re

from harness import cm, roce
from harness.host import ROOT

from . import root

SLOW = 1200
VERSION = re.search(r'MODULE_VERSION\("(.*)"\)',
                    (ROOT / "cm.c").read_text())[1]
# Where DKMS builds, so that ccache has the results
CLONE = f"/var/lib/dkms/ib-cm/{VERSION}/build"
PORTS = itertools.count(7300)
STAYS = "The ib_cm that is loaded now stays"
STOCK_CM = "kernel/drivers/infiniband/core/ib_cm.ko"


class Host(root.Root):
    def __init__(self, guest, folder):
        super().__init__(guest.share)
        self.guest = guest
        cm.unload(guest)
        root.mount(guest, folder)

    def start(self, script):
        return self.guest.start(root.inside(script))

    def run(self, script):
        return self.start(script).wait(timeout=SLOW)

    def fail(self, script):
        job = self.start(script)
        printed = job.wait(check=False, timeout=SLOW)
        assert job.status, printed
        return printed

    def reload(self):
        """Say which CM modprobe now gives to rdma_cm."""
        cm.unload(self.guest)
        self.run("modprobe rdma_cm; modprobe rdma_ucm")
        return cm.loaded(self.guest)

    def serve(self):
        """Start an rping server; return the function that runs its client."""
        port = next(PORTS)
        rping = f"rping -v -V -C 2 -a {roce.ipv4(self.guest)} -p {port}"
        server = self.start(f"{rping} -s")
        roce.wait_for_listener(self.guest, port)

        def connect():
            assert "ping data: rdma-ping-1" in self.run(f"{rping} -c")
            server.wait()
        return connect

    def modprobe_in_initramfs(self, module):
        """It has been unpacked. The Debian root has no mount command."""
        self.guest.run(f"""
            cd {root.MOUNT}/root/initramfs
            mkdir -p sys
            mount --bind /sys sys
            env -u MODPROBE_OPTIONS chroot . /sbin/modprobe {module}
            umount sys""")

    def check_ours_works(self, examples):
        """rping, ibcm, and a program that is built with pkg-config"""
        assert self.reload() == cm.OURS
        connect = self.serve()
        assert re.search(r"^rxe0 +tcp:73.* rping\(\d+\)",
                         self.run("ibcm listeners"), re.M)
        connect()

        self.run(f"""
            cc -o rc_echo {examples}/rc_echo.c {examples}/common.c \\
                $(pkg-config --cflags --libs libibcm)
            modprobe ib_ucm""")
        server = self.start("./rc_echo rxe0 0x77")
        server.wait_for("^listening$")
        address = roce.ipv4(self.guest)
        assert self.run(f"./rc_echo {address} 0x77 hello"
                        ) == "echoed: hello\n"
        server.wait()

    def check_policy_loads(self, unpack_new_initramfs):
        """With the module, also from the initramfs, however bad it is."""
        assert self.reload() == cm.OURS
        self.run("echo peer 6 deny | ibcm policy load --first -")
        assert "peer 6" in self.run("ibcm policy"), "the package's file counts"

        self.run("echo drop >/etc/ibcm/policy.conf")
        assert self.reload() == cm.OURS
        for report in self.run("ibcm stats"), self.guest.run("dmesg"):
            assert "policy.conf, line 1: a rule has no word" in report

        self.run("echo peer 7 deny >/etc/ibcm/policy.conf")
        self.reload()
        assert self.run("ibcm policy").startswith("10: peer 7 deny")
        self.run("ibcm policy flush; modprobe ib_ucm")
        assert self.run("ibcm policy") == ""
        self.run("modprobe -r ib_ucm rdma_ucm rdma_cm ib_cm")
        self.run(f"""
            {unpack_new_initramfs}
            rm /etc/ibcm/policy.conf""")
        self.modprobe_in_initramfs("rdma_cm")
        assert self.run("ibcm policy").startswith("10: peer 7 deny")
        self.run("modprobe rdma_ucm")

    def check_stock_works(self):
        assert self.reload() == cm.STOCK
        self.serve()()
