# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The library as it is installed. No guest is needed."""

import re
import shlex

import pytest

from harness import build
from harness.host import ROOT, output

ORIGINAL = """ack_event attr_id close_device create_id destroy_id get_event
    init_qp_attr listen notify open_device send_apr send_drep send_dreq
    send_lap send_mra send_rej send_rep send_req send_rtu send_sidr_rep
    send_sidr_req""".split()
IN_1_2 = """apr_status_str connect_qp event_str init_rep_param init_req_param
    init_sidr_req_param migrate_id open_device_by_name rej_reason_str
    resolve_path set_backlog set_context shutdown_device
    sidr_status_str""".split()
VERSIONS = {**{f"ib_cm_{name}": "IBCM_1.0" for name in ORIGINAL},
            "ib_cm_listen_match": "IBCM_1.1",
            "ib_cm_query_extensions": "IBCM_1.1",
            **{f"ib_cm_{name}": "IBCM_1.2" for name in IN_1_2}}


def make(target, root):
    output("make", "-C", build.programs("lib"), target, f"DESTDIR={root}",
           "PREFIX=/opt/cm")


@pytest.fixture
def prefix(tmp_path):
    make("install", tmp_path)
    return tmp_path / "opt/cm"


def test_symbols_keep_their_versions(prefix):
    library = prefix / "lib/libibcm.so.1"
    symbols = output("nm", "-D", "--defined-only", library)
    assert dict(re.findall(r" [^A] (\w+)@*(\S*)", symbols)) == VERSIONS
    assert "soname: [libibcm.so.1]" in output("readelf", "-d", library)


def test_every_function_has_a_man_page(prefix):
    for name in VERSIONS:
        page = prefix / f"share/man/man3/{name}.3"
        assert f"{name}(" in page.read_text()


def test_c_and_cxx_build_with_pkg_config(prefix, tmp_path):
    flags = shlex.split(output(
        "env", f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig", "pkg-config",
        "--cflags", "--libs", "libibcm").replace("/opt/cm", str(prefix)))
    output("cc", "-o", tmp_path / "rc_echo", ROOT / "examples/rc_echo.c",
           ROOT / "examples/common.c", *flags)
    output("cc", "-o", tmp_path / "raw", ROOT / "examples/raw_device.c",
           *flags)

    source = tmp_path / "main.cc"
    source.write_text("#include <infiniband/cm.h>\n"
                      "int main() { return !!ib_cm_open_device(nullptr); }\n")
    output("c++", "-Wall", "-Werror", "-o", tmp_path / "cxx", source, *flags)
    output("env", f"LD_LIBRARY_PATH={prefix}/lib", tmp_path / "cxx")


def test_uninstall_removes_every_file(prefix, tmp_path):
    assert (prefix / "lib/udev/rules.d/90-ib-ucm.rules").exists()
    make("uninstall", tmp_path)
    assert not [path for path in prefix.rglob("*") if not path.is_dir()]
