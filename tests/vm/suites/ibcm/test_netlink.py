# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The kernel's own netlink client reads our family by its description."""

import json
import shlex

import pytest
import yaml

from harness import kernels, roce, tool
from harness.host import ROOT

from .stage import ends


@pytest.mark.slow
def test_each_dump_has_only_the_attributes_that_it_lists(debian, port):
    spec = yaml.safe_load((ROOT / "Documentation/netlink/ib_cm.yaml").open())
    listed = {each["name"]: set(each["dump"]["reply"]["attributes"])
              for each in spec["operations"]["list"] if "dump" in each}
    ynl = shlex.join([*kernels.ynl(), "--output-json"])
    rule = {"rule": [{"service-id": port, "keepalive": 1000}]}
    debian.run(f"{ynl} --do add-rule --json '{json.dumps(rule)}'")
    tool.text(debian, "policy load /none", 4)
    ends(debian, "0.0.0.0", port)
    ends(debian, "0.0.0.0", port + 1000, "-r")
    for each in port, port, port + 1000:
        client = ends(debian, roce.ipv4(debian), each, "-c 1")
        client.wait_for("^(ESTABLISHED|REJECTED)")
    tool.text(debian, f"kill port {port} since 1h state est")
    ends(debian, roce.ipv4(debian), port, "-c 1 -q 5").wait_for("^ESTAB")

    for name, attributes in listed.items():
        if name in ("get-failures", "get-history"):
            attributes |= listed["get-connections"]
        rows = json.loads(debian.run(f"{ynl} --dump {name}"))
        assert rows and not {key for row in rows for key in row} - attributes
    tool.text(debian, "policy flush")
