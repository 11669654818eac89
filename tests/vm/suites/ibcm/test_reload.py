# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibcm reload, in one guest. Each test begins on stock, with ours to come."""

import sys
from shlex import quote

import pytest

from harness import build, cm, fabric, roce, tool
from harness.host import ROOT
from harness.qemu import ONE_CPU

from ..roce import iser, nfs, nvme, srp
from .module_tree import POLICY, ModuleTree
from .stage import changed, new_port

REFUSED, FAILED, INCOMPLETE = 1, 4, 5
MOUNT = "/run/tmp/a disk"


def set_up(guest):
    roce.set_up(guest)
    tool.install(guest)
    guest.tree = ModuleTree(guest)
    guest.run("modprobe configfs; mount -t configfs config /sys/kernel/config")


@pytest.fixture
def guest(lab):
    guest = lab.guest("6.12", set_up, ONE_CPU)
    guest.run(f"rm -f {POLICY}")
    guest.tree.install()
    guest.tree.configure()
    cm.unload(guest)
    roce.use(guest, cm.STOCK)
    return guest


@pytest.fixture
def tree(guest):
    return guest.tree


def reload(guest, status=0, options=""):
    return tool.records(guest, f"reload {options}", status)


def found(report, kind, field="cause"):
    """That field of the findings of a kind, each with its module."""
    return [(finding["module"], finding[field])
            for finding in report["findings"]
            if finding["kind"] == kind and field in finding]


def modules(guest):
    """A module's folder has a new inode each time that it is loaded."""
    return guest.run("ls -id /sys/module/*")


def refusal(guest, options="--force"):
    """Returns the report of a reload that must change nothing."""
    before = modules(guest)
    report = reload(guest, REFUSED, options)
    assert modules(guest) == before
    return report


def users(guest):
    return set(guest.run("ls /sys/module/ib_cm/holders "
                         "/sys/module/rdma_cm/holders | grep -v :").split())


def connects(guest):
    port = new_port()
    rping = f"rping -C 1 -V -a {roce.ipv4(guest)} -p {port}"
    server = guest.start(f"{rping} -s")
    roce.wait_for_listener(guest, port)
    guest.run(f"{rping} -c")
    server.wait()


def rules(guest):
    return [rule["peer_lid"] for rule in tool.records(guest, "policy show")]


def test_reload_goes_both_ways(guest, tree):
    guest.run(f"echo peer 7 deny >{POLICY}")
    before = modules(guest)
    assert "dry run" in tool.text(guest, "reload --dry-run")
    assert modules(guest) == before

    said = tool.text(guest, "reload")
    assert "rdma_ucm rdma_cm ib_cm" in said
    assert "Done: the replacement CM" in said
    cm.prove(guest, cm.OURS)
    assert rules(guest) == [7]
    connects(guest)

    tree.modprobe("ib_ucm")
    before = modules(guest)
    assert "Nothing to do" in tool.text(guest, "reload")
    assert modules(guest) == before

    tree.uninstall()
    report = reload(guest)
    assert [report[key] for key in ("result", "from", "to", "loaded")] == [
        "switched", "ours", "stock", "stock"]
    assert {("ib_ucm", "stays_out"), ("ib_cm", "rules"),
            ("ib_cm", "no_way_back")} <= set(found(report, "note"))
    cm.prove(guest, cm.STOCK)
    assert users(guest) == {"rdma_cm", "rdma_ucm"}
    connects(guest)
    assert reload(guest)["result"] == "nothing_to_do"


def test_reload_with_no_cm_loads_one(guest):
    cm.unload(guest)
    assert reload(guest)["from"] == "none"
    cm.prove(guest, cm.OURS)


def test_reload_keeps_parameters_and_settings(guest):
    roce_folder = "/sys/kernel/config/rdma_cm/rxe0"
    # In the order of their names, ib_srp would refuse these timeouts.
    guest.run(f"""
        modprobe ib_srp ch_count=3 fast_io_fail_tmo=5 dev_loss_tmo=10
        modprobe -a ib_srpt ib_iser ib_isert nvme_rdma nvmet_rdma rpcrdma
        echo 77 >/proc/sys/net/rdma_ucm/max_backlog
        echo 99 >/proc/sys/sunrpc/svc_rdma/max_requests
        mkdir {roce_folder}
        echo 106 >{roce_folder}/ports/1/default_roce_tos""")
    settings = f"""grep -r . /sys/module/ib_srp*/parameters {roce_folder} \\
        /proc/sys/net/rdma_ucm /proc/sys/sunrpc/svc_rdma/max_* | sort"""
    before = guest.run(settings), users(guest)
    reload(guest)
    cm.prove(guest, cm.OURS)
    assert (guest.run(settings), users(guest)) == before

    # rdma_cm also has them while it has no folder.
    guest.run(f"rmdir {roce_folder}")
    guest.tree.uninstall()
    reload(guest)
    with changed(guest, f"mkdir {roce_folder}", f"rmdir {roce_folder}"):
        assert (guest.run(settings), users(guest)) == before


def test_reload_does_not_set_srpts_guid(guest):
    guest.run("modprobe ib_srpt srpt_service_guid=0x1234")
    reload(guest)
    assert "1234" not in guest.run(
        "cat /sys/module/ib_srpt/parameters/srpt_service_guid")


def test_reload_refuses_a_build_for_another_core(guest, tree):
    stamp = tree.folder / "ib-cm.core-id"
    stamp.write_text("another\n")
    with changed(guest, f"""
            mount -t tmpfs scripts /usr/libexec
            cp -r {quote(str(ROOT / "packaging/modules"))} /usr/libexec/ib-cm
            """, "umount /usr/libexec"):
        assert found(refusal(guest), "obstacle") == [("ib_cm", "other_build")]
        stamp.write_text(guest.run("/usr/libexec/ib-cm/core-id $(uname -r)"))
        reload(guest)
    stamp.unlink()


def test_reload_to_a_newer_build(guest, tree):
    reload(guest)
    tree.modprobe("ib_ucm")
    held = "/sys/module/ib_cm/parameters/max_held"
    guest.run(f"""
        echo 5 >{held}
        ./ibcm policy add peer 8 deny
        echo peer 7 deny >{POLICY}""")
    tree.upgrade()
    reload(guest)
    assert int(guest.run("cat /sys/module/ib_cm/srcversion"), 16) == 0
    assert int(guest.run(f"cat {held}")) == 5
    assert "ib_ucm" in users(guest)
    assert rules(guest) == [7]


def test_reload_is_refused_under_an_nvme_disk(guest):
    nvme.export(guest)
    disk = nvme.connect(guest, guest)
    guest.run(f"""
        modprobe -a crc32c_generic ext4
        mke2fs -q {disk}
        mkdir -p '{MOUNT}'
        mount -t ext4 {disk} '{MOUNT}'""")
    report = refusal(guest)
    assert found(report, "obstacle", "controller") == [("nvme_rdma", "nvme0")]
    assert found(report, "obstacle", "mount") == [("nvme_rdma", MOUNT)]
    assert f"{disk} is mounted on {MOUNT}" in tool.text(guest, "reload",
                                                        REFUSED)
    guest.run(f"echo data >'{MOUNT}/file'; umount '{MOUNT}'")

    # The kernel would now let nvme_rdma go, and the disk with it.
    assert found(refusal(guest), "obstacle") == [("nvme_rdma", "controller")]
    nvme.disconnect(guest)
    nvme.unexport(guest)


@pytest.mark.slow
@pytest.mark.parametrize("storage, obstacles", [
    (srp, {("ib_srp", "controller"), ("ib_srpt", "target")}),
    (iser, {("ib_iser", "controller"), ("ib_isert", "target")}),
    (nfs, {("rpcrdma", "mount"), ("rpcrdma", "target")})],
    ids=["srp", "iser", "nfs"])
def test_reload_is_refused_under_other_storage(guest, storage, obstacles):
    storage.export(guest, guest)
    storage.connect(guest, guest)
    assert set(found(refusal(guest), "obstacle")) == obstacles
    storage.disconnect(guest)
    storage.unexport(guest)


def test_reload_names_a_process(guest):
    port = new_port()
    server = guest.start(f"echo $$; exec rping -s -p {port}")
    roce.wait_for_listener(guest, port)
    pid = int(server.output.split()[0])
    assert found(refusal(guest), "obstacle", "pid") == [("rdma_ucm", pid)]
    assert f"rping({pid})" in tool.text(guest, "reload -n", REFUSED)
    server.stop()

    reload(guest)
    guest.tree.modprobe("ib_ucm")
    guest.tree.uninstall()
    holder = guest.start("exec 3</dev/infiniband/ucm0; echo $$; exec sleep 1d")
    pid = int(holder.wait_for(r"\d+\n")[0])
    assert found(refusal(guest), "obstacle", "pid") == [("ib_ucm", pid)]


def test_a_target_needs_force_to_reload(guest):
    nvme.export(guest)
    report = refusal(guest, options="")
    assert report["result"] == "needs_force"
    assert found(report, "loss", "target") == [("nvmet_rdma", nvme.NQN)]

    reload(guest, options="--force")
    cm.prove(guest, cm.OURS)
    guest.run(f"head -c 4096 {nvme.connect(guest, guest)} >/dev/null")
    nvme.disconnect(guest)
    nvme.unexport(guest)


def test_an_interface_needs_force_to_reload(guest, tree):
    fabric.load(guest, adapters=1)
    guest.run("modprobe ib_ipoib send_queue_size=256")
    assert reload(guest, options="--dry-run")["result"] == "ready"

    guest.run("""
        ip address add 198.51.100.1/24 dev ib0
        ip netns add container
        ip link set ib1 netns container""")
    report = refusal(guest, options="")
    assert found(report, "loss", "interface") == [("ib_ipoib", "ib0"),
                                                  ("ib_ipoib", "ib1")]
    assert "198.51.100.1" in found(report, "loss", "summary")[0][1]

    # A target cannot come back before its address does.
    nvme.export(guest)
    nvme.unexport(guest)
    address = f"{nvme.LISTENER}/addr_traddr"
    guest.run(f"echo 198.51.100.1 >{address}")
    nvme.export(guest)
    report = reload(guest, INCOMPLETE, "--force")
    cm.prove(guest, cm.OURS)
    assert found(report, "missing") == [("nvmet_rdma", "target")]
    assert guest.run(
        "cat /sys/module/ib_ipoib/parameters/send_queue_size") == "256\n"
    guest.run("ip address add 198.51.100.1/24 dev ib0")
    guest.run(found(report, "missing", "summary")[0][1].split("`")[1])
    guest.run(f"""
        rm {nvme.LISTENER}/subsystems/disk
        echo {roce.ipv4(guest)} >{address}
        ip netns delete container""")
    fabric.unload(guest)


def test_an_unknown_module_needs_force_to_reload(guest):
    guest.run("modprobe iw_cxgb4")
    assert found(refusal(guest, options=""), "loss") == [
        ("iw_cxgb4", "unknown_module")]


def test_reload_looks_at_the_files_first(guest, tree):
    def obstacles():
        causes = found(refusal(guest), "obstacle")
        tree.install()
        return causes

    file = tree.updates / "ib_cm.ko"
    file.unlink()
    assert obstacles() == [("ib_cm", "no_file")]

    file.write_bytes(file.read_bytes()[:5000])
    assert obstacles() == [("ib_cm", "bad_file")]

    symbols = (build.product(guest.kernel) / "Module.symvers").read_text()
    version, = [int(line.split()[0], 16) for line in symbols.splitlines()
                if "\tib_send_cm_req\t" in line]
    tree.patch(version.to_bytes(4, sys.byteorder), b"\1\2\3\4")
    assert obstacles() == [("rdma_cm", "symbol_version")]

    tree.patch(b"ib_send_cm_rtu", b"ib_send_cm_xyz")
    assert obstacles() == [("rdma_cm", "no_symbol")]

    tree.patch(b" SMP ", b" PMS ")
    assert obstacles() == [("ib_cm", "kernel_refuses")]

    guest.run(f"echo drop >{POLICY}")
    assert obstacles() == [("ib_cm", "bad_policy")]


@pytest.mark.parametrize("line, module", [
    ("options ib_cm fast_retry=perhaps", "ib_cm"),
    ("options ib_srp ch_count=many", "ib_srp"),
    ("install rdma_ucm echo not today", "rdma_ucm")],
    ids=["cm", "consumer", "install_line"])
def test_a_failed_reload_brings_the_old_set_back(guest, tree, line, module):
    guest.run("modprobe ib_srp ch_count=3")
    nvme.export(guest)
    before = users(guest)
    tree.configure(line)
    report = reload(guest, FAILED, "--force")
    assert report["result"] == "restored"
    assert found(report, "failure") == [(module, "load")]
    cm.prove(guest, cm.STOCK)
    assert users(guest) == before
    assert guest.run("cat /sys/module/ib_srp/parameters/ch_count") == "3\n"
    roce.wait_for_listener(guest, nvme.PORT)
    connects(guest)
    nvme.unexport(guest)


def test_a_failed_reload_brings_the_rules_back(guest, tree):
    guest.run(f"echo peer 7 deny >{POLICY}")
    reload(guest)
    tree.modprobe("ib_ucm")
    with tree.old_copy():
        tree.upgrade()
        tree.configure("options ib_cm fast_retry=perhaps")
        assert reload(guest, FAILED)["result"] == "restored"
    cm.prove(guest, cm.OURS)
    assert "ib_ucm" in users(guest)
    assert rules(guest) == [7]


def test_a_reload_gives_way_to_a_late_user(guest):
    target = "/sys/kernel/config/target/srpt"
    guest.run("modprobe ib_srpt; mkfifo pipe")
    before = users(guest)
    # A full pipe holds the command where it has looked, and tells its plan.
    job = guest.start(f"""
        exec 3<>pipe
        head -c 65536 /dev/zero >&3
        ./ibcm reload >pipe 3<&- &
        until grep -q pipe_write /proc/$!/wchan; do sleep 0.1; done
        mkdir {target}
        exec 4<pipe 3<&-
        tr -d '\\0' <&4
        rmdir {target}
        wait $!""")
    assert "ib_srpt: cannot unload it: it is in use" in job.wait(check=False)
    assert "rdma_ucm ib_srpt rdma_cm ib_cm" in job.output
    assert job.status == FAILED
    cm.prove(guest, cm.STOCK)
    assert users(guest) == before


def test_a_failed_reload_finds_the_module_that_dkms_moved(guest, tree):
    kept = f"/var/lib/dkms/ib-cm/original_module/{guest.kernel.release}/x86_64"
    core = "/lib/modules/*/kernel/drivers/infiniband/core"
    tree.configure("options ib_cm fast_retry=perhaps")
    with changed(guest, f"mkdir -p {kept}; cp {core}/ib_cm.* {kept}",
                 f"rm -r {kept}"), tree.without_stock():
        assert reload(guest, FAILED)["result"] == "restored"
    cm.prove(guest, cm.STOCK)


def test_a_failed_reload_says_what_is_not_back(guest, tree):
    reload(guest)
    tree.modprobe("ib_ucm")
    tree.upgrade()
    tree.configure("options ib_cm fast_retry=perhaps")
    report = reload(guest, INCOMPLETE)
    assert found(report, "missing") == [("ib_cm", "build"),
                                        ("ib_ucm", "module")]
    assert report["loaded"] == "stock"
    connects(guest)


def paused_reload(guest):
    """Returns a reload that is half way, until the file "go" is there."""
    guest.tree.configure(
        "softdep rdma_cm pre: pause",
        "install pause echo $PPID >/run/share/paused; "
        "until [ -e /run/tmp/go ]; do sleep 0.1; done")
    guest.run("rm -f go /run/share/paused")
    job = guest.start("exec ./ibcm reload")
    guest.wait_until((guest.share / "paused").exists, "the pause")
    assert guest.run("ls /sys/module/ib_cm/holders") == ""
    return job


def test_signals_do_not_stop_a_reload(guest):
    job = paused_reload(guest)
    assert "another reload" in tool.text(guest, "reload", FAILED)
    for name in "INT", "TERM", "HUP", "QUIT", "TSTP", "PIPE":
        job.signal(name)
    guest.run("kill -TERM $(cat /run/share/paused); : >go")
    assert "Done" in job.wait()
    assert users(guest) == {"rdma_cm", "rdma_ucm"}


def test_a_reload_outlives_its_command(guest):
    job = paused_reload(guest)
    job.stop("KILL")
    guest.run(": >go")
    guest.wait_until(lambda: "Done" in job.output, "the end of the switch")
    cm.prove(guest, cm.OURS)
    assert users(guest) == {"rdma_cm", "rdma_ucm"}
