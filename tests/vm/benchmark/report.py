# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The figures as a table and as a chart."""

from html import escape

from .subjects import ALL, NEW_STOCK, Figures

COLOURS = {"stock": "#999999", NEW_STOCK: "#555555", "ours": "#0072b2",
           "floor": "#e69f00"}
COUNTS = {"failures": ("failed", "connects"),
          "resends": ("resent by the clients", "REQs"),
          "stalled": ("needed a resend", "runs"),
          "dropped": ("dropped by the host", "messages")}


def waiting(name: str, title: str) -> dict[str, tuple[str, str]]:
    return {name: (title, "ms")} | {
        f"{name}_{count}": (f"... {what}", unit)
        for count, (what, unit) in COUNTS.items()}


ROWS = {
    **waiting("small_backlog", "500 clients, backlog 32, 2 ms each"),
    **waiting("slow_accept", "170 clients, backlog 10, 200 ms each"),
    **waiting("burst", "3,000 hosts, backlog 1,024"),
    **waiting("job_start", "64 hosts with 200 each, backlog 128"),
    **waiting("slow_job_start", "The same, 0.1 ms each"),
    **waiting("slow_host", "5,000 to a slow host"),
    **waiting("collecting_host", "5,000 to a host that collects them"),
    "one_peer": ("A server with 1 peer", "instructions"),
    "many_peers": ("1,000 peers", "instructions"),
    "routed_peers": ("3,000 peers behind a router", "instructions"),
    "strangers_connect": ("2,000 new neighbours connect", "instructions"),
    "strangers_disconnect": ("2,000 new neighbours disconnect",
                             "instructions"),
    "idle_memory": ("A server with 10,000 peers", "MB"),
    "idle": ("Those peers idle for 2 minutes", "instructions"),
    "storm": ("10,000 connections, 64 in flight", "instructions"),
    "single": ("One at a time", "instructions"),
    "backlog": ("20,000 waiting, newest first", "instructions"),
    "scale": ("100,000 connections", "instructions"),
    "million": ("1,000,000 connections", "instructions"),
    "listens_1": ("1 listen", "instructions"),
    "listens_1000": ("1,000 listens", "instructions"),
    "listens_100000": ("100,000 listens", "instructions"),
    "rules_0": ("No rules", "instructions"),
    "rules_1000": ("1,000 rules", "instructions"),
    "keepalive": ("A probe and its answer", "instructions"),
    "keepalive_cpu": ("100,000 kept alive, from both ends", "% of a CPU"),
    "keepalive_connects": ("500 connects meanwhile", "ms"),
    "handles": ("Address handles for 1,000", "handles"),
    "established": ("An established end", "bytes"),
    "timewait": ("An end in timewait", "bytes"),
    "slow_listener": ("1,000 to a 10 ms handler", "ms"),
    "blocked_handler": ("Slowest beside a 1 s handler", "ms"),
    "loss": ("99th percentile, 5 % loss", "ms"),
    "cmtime_loss": ("cmtime, 5 % loss", "ms"),
    "cmtime": ("cmtime, no loss", "ms"),
    "throughput_1": ("Throughput, 1 CPU", "a second"),
    "throughput_2": ("Throughput, 2 CPUs", "a second"),
}
CHARTED = ("small_backlog", "slow_accept", "burst", "slow_job_start",
           "slow_host", "many_peers", "idle_memory", "storm", "cmtime_loss",
           "cmtime")


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.{0 if value >= 10 or value == int(value) else 2}f}"


def gain(unit: str, values: dict[str, float]) -> str:
    if not (values.get("stock") and values.get("ours")):
        return ""
    ratio = values["stock"] / values["ours"]
    return number(1 / ratio if unit == "a second" else ratio)


def heading(name: str) -> tuple[str, str]:
    """A row's title and unit."""
    if name.startswith("lock "):
        return name.capitalize(), "% waited"
    if name in ROWS:
        return ROWS[name]
    base = name.split()[0]
    unit = "bytes" if base.endswith("_peak") else ROWS[base][1]
    return name, {"ms": "us each", "bytes": "bytes each",
                  "instructions": "instructions each"}.get(unit, unit)


def table(figures: Figures) -> str:
    """In reStructuredText, for the manual."""
    rows = [["Work", "Unit", "Stock", "Stock 7.3", "Ours", "Floor", "Gain"]]
    for name in [*ROWS, *sorted(figures.keys() - ROWS.keys())]:
        if values := figures.get(name):
            title, unit = heading(name)
            rows.append([title, unit, *(number(values.get(subject))
                                        for subject in ALL),
                         gain(unit, values)])
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = ["=" * width for width in widths]
    return "\n".join(
        " ".join(cell.ljust(width) if column < 2 else cell.rjust(width)
                 for column, (cell, width) in enumerate(zip(row, widths)))
        .rstrip() for row in [rule, rows[0], rule, *rows[1:], rule])


def chart(figures: Figures) -> str:
    """An SVG image in which each row's longest bar has the same length."""
    parts, top = [], 10
    for name in filter(figures.__contains__, CHARTED):
        title, unit = ROWS[name]
        parts.append(f'<text x="10" y="{top + 11}">{escape(title)}</text>')
        for subject, value in figures[name].items():
            width = 300 * value / max(figures[name].values())
            parts += [f'<rect x="230" y="{top}" width="{width:.1f}" '
                      f'height="13" fill="{COLOURS[subject]}"/>',
                      f'<text x="{236 + width:.0f}" y="{top + 11}">'
                      f'{subject} {number(value)} {unit}</text>']
            top += 15
        top += 10
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{top}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
