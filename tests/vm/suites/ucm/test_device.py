# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The device and the library. Most cases are in C, in tests/ucm/."""

import os
import re
from shlex import quote

import pytest

from harness import build, cm, roce, ucm
from harness.host import ROOT
from harness.plugin import slow

from . import guests

# For work on single cases: UCM_CASES="name ..." make test SUITE=ucm
ONLY = os.environ.get("UCM_CASES", "").split()


def run_cases(guest, record_case, program, sources, label):
    cases = [name for source in (ROOT / "tests/ucm").glob(sources)
             for name in re.findall(r"^TEST\((\w+)\)", source.read_text(),
                                    re.M) if not ONLY or name in ONLY]
    output = guest.run(f"""
        chmod 666 /dev/infiniband/ucm0 /dev/infiniband/uverbs0
        {program} {roce.ipv4(guest)} {" ".join(ONLY)}""",
                       check=False, timeout=900)

    results = re.findall(r"^(ok|FAIL) (\w+)", output, re.M)
    for verdict, name in results:
        record_case(f"ucm/{name}[{label}]", verdict == "ok")
    assert sorted(name for _, name in results) == sorted(cases)


@pytest.mark.parametrize("kernel", ["debug", "6.1", *slow("6.12", "7.3")])
def test_cases(lab, record_case, kernel):
    bits = "32" if kernel == "6.1" else "64"
    run_cases(guests.running(lab, kernel), record_case,
              ucm.program("cases", bits), "test_*.c", f"{kernel}, {bits} bits")


@pytest.mark.parametrize("name, kernel", [
    ("with_verbs", "6.1"), ("in_namespace", "6.1"),
    pytest.param("with_verbs", "debug", marks=pytest.mark.slow)])
def test_further_cases(lab, record_case, name, kernel):
    run_cases(guests.running(lab, kernel), record_case, ucm.program(name),
              f"{name}.c", kernel)


def test_threads_under_thread_sanitizer(lab, record_case):
    program = f"TSAN_OPTIONS=halt_on_error=1 {ucm.program('threads', 'tsan')}"
    run_cases(guests.running(lab, "6.1"), record_case, program,
              "test_threads.c", "ThreadSanitizer")


def test_nodes_follow_the_adapters(lab):
    guest = guests.running(lab, "6.1")
    found = guest.run("""
        cd /sys/class/infiniband_cm
        rdma link add rxe1 type rxe netdev d1
        rdma dev set rxe1 name renamed
        cat abi_version ucm0/ibdev ucm1/ibdev ../infiniband_verbs/uverbs1/ibdev
        stat -c '%a' abi_version ucm1/ibdev
        stat -c '%a %Hr:%Lr' /dev/infiniband/ucm1
        rdma link del renamed
        ls""")
    assert found.split() == ["5", "rxe0", "renamed", "renamed", "444", "444",
                             "600", "231:225", "abi_version", "ucm0"]


@pytest.mark.slow
def test_the_33rd_adapter_has_a_number_of_its_own(lab):
    guest = guests.running(lab, "6.12")
    last_fixed, first_dynamic, region = guest.run("""
        for n in $(seq 32); do
            ip link add many$n type dummy
            rdma link add rxe$n type rxe netdev many$n
        done
        : </dev/infiniband/ucm32
        stat -c '%Hr:%Lr' /dev/infiniband/ucm31 /dev/infiniband/ucm32
        sed -n '/^231/!s/ infiniband_cm$//p' /proc/devices
        for n in $(seq 32); do rdma link del rxe$n; ip link del many$n; done
        """, timeout=600).split()
    assert (last_fixed, first_dynamic) == ("231:255", f"{region}:0")


def test_an_exclusive_adapter_is_closed_to_other_namespaces(lab):
    guest = guests.running(lab, "debug")
    elsewhere = "unshare --net sh -c ': </dev/infiniband/ucm0'"
    answer = guest.run(f"""
        # The mode changes only once every other namespace has gone.
        set_mode() {{
            until rdma system set netns $1 2>/dev/null; do sleep 0.1; done
        }}
        {elsewhere}
        set_mode exclusive
        : </dev/infiniband/ucm0
        {elsewhere} || true
        set_mode shared""")
    assert "Operation not permitted" in answer


def test_udev_gives_the_node_to_group_rdma(lab):
    guest = guests.running(lab, "6.1")
    found = guest.run(f"""
        mkdir -p /run/udev/rules.d
        cp {quote(str(ROOT / "lib/90-ib-ucm.rules"))} /run/udev/rules.d
        echo rdma:x:4321: >group
        chmod 600 /dev/infiniband/ucm0
        unshare -m sh -ec 'mount --bind group /etc/group
            udevadm test /sys/class/infiniband_cm/ucm0' >udev.log 2>&1
        stat -c '%a %g' /dev/infiniband/ucm0""")
    assert found.split() == ["660", "4321"]


def test_a_request_leaves_for_the_peers_mac(lab):
    """rxe would deliver it with any MAC, so look at the address handles."""
    server, client = guests.pair(lab)
    mac = server.run("cat /sys/class/net/eth0/address").strip()
    # A new CM has no handle to reuse.
    cm.unload(client)
    guests.ready(client)
    # On x86-64, roce.dmac lies 48 bytes into struct rdma_ah_attr.
    client.run("""
        ip neighbour flush dev eth0
        cd /sys/kernel/debug/tracing
        echo 'p:ucm/ah rdma_create_ah mac=+48($arg2):x8[6]' >kprobe_events
        echo 1 >events/ucm/ah/enable""")

    assert "nobody serves" in ucm.ask_name_without_lookup(client, server,
                                                          "anyone")

    trace = client.run("""
        cd /sys/kernel/debug/tracing
        cat trace
        echo 0 >events/ucm/ah/enable
        echo >kprobe_events""")
    used = {":".join(f"{int(byte, 16):02x}" for byte in found.split(","))
            for found in re.findall(r"mac=\{(.*?)\}", trace)}
    assert used == {mac}


def test_with_stock_loaded_each_failure_names_the_cause(lab):
    guest = guests.running(lab, "6.1")
    module = quote(str(build.product(guest.kernel) / "ib_ucm.ko"))
    rules = quote(str(ROOT / "tools/ibcm.modprobe"))
    modprobe = f"env -u MODPROBE_OPTIONS modprobe -d $PWD -C {rules} ib_ucm"
    cause = "the stock ib_cm is loaded"
    guest.run(f"""
        rmmod ib_ucm
        install -D -t lib/modules/$(uname -r) {module}
        depmod -b . 2>/dev/null""")
    assert cause not in guest.run(f"! {ucm.example('hello')}")
    assert guest.run(f"{modprobe}; rmmod ib_ucm") == ""

    roce.use(guest, cm.STOCK)
    for command in modprobe, ucm.example("hello"):
        assert cause in guest.run(f"! {command}")
    assert "ib_cm_must_be_the_replacement" in guest.run("dmesg")


def test_unloading_leaves_nothing(lab):
    guest = guests.running(lab, "debug")
    guest.run("""
        rmmod ib_ucm
        [ ! -e /sys/class/infiniband_cm ]
        [ ! -e /dev/infiniband/ucm0 ]""")
    assert "ib_ucm is not loaded" in ucm.ask_name(guest, guest, "anyone")
    cm.unload(guest)
    cm.check_leaks(guest)
