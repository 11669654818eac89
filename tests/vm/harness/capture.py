# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""CM messages in a packet capture, as tshark decodes them."""

from pathlib import Path

from .host import output


def messages(pcap: Path, *fields: str) -> list[dict[str, str]]:
    """For each CM message, those of tshark's fields that it has."""
    table = output("tshark", "-r", pcap, "-Y", "infiniband.mad.mgmtclass == 7",
                   "-T", "fields", *(f"-e{field}" for field in fields))
    return [{field: value for field, value in zip(fields, row.split("\t"))
             if value} for row in table.splitlines()]


def rnr_timers(pcap: Path) -> list[int]:
    """The code in each RNR NAK."""
    field = "infiniband.aeth.syndrome.timer"
    codes = output("tshark", "-r", pcap, "-Y", field, "-Tfields", "-e", field)
    return list(map(int, codes.split()))
