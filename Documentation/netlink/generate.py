# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Writes the uapi header, and ibcm's table of attributes, from ib_cm.yaml.

The kernel's own generator wants the kernel's tree and licence.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

SPEC = Path(__file__).resolve().with_name("ib_cm.yaml")
ROOT = SPEC.parents[2]
TOP = ("/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */\n"
       f"/* Made by `make netlink`, from {SPEC.relative_to(ROOT)}. */")
# ibcm's enum kind, by an attribute's type and its hint
KINDS = {("string", None): "TEXT", ("u32", None): "U32", ("u64", None): "U64",
         ("u32", "hex"): "HEX32", ("u64", "hex"): "HEX64",
         ("binary", None): "BYTES", ("binary", "ipv6"): "GID",
         ("flag", None): "FLAG", ("nest", None): "NEST"}


def c_name(*words: str) -> str:
    return "".join(words).replace("-", "_").upper()


def comment(text: str, indent: str = "") -> str:
    lines = text.splitlines()
    if len(lines) == 1:
        return f"{indent}/* {lines[0]} */"
    return "\n".join(f"{indent}{line}".rstrip() for line in
                     ("/*", *(f" * {line}" for line in lines), " */"))


def columns(start: str, column: int, rest: str) -> str:
    return start + "\t" * max(1, column - len(start.expandtabs()) // 8) + rest


def define(name: str, value: object) -> str:
    return columns(f"#define {c_name(name)}", 4, str(value))


def header(spec: Any) -> Iterator[str]:
    commands, attributes = spec["operations"], spec["attribute-sets"][0]
    yield f"{TOP}\n{comment(spec['doc'])}"
    yield "#ifndef IB_CM_NETLINK_H\n#define IB_CM_NETLINK_H\n"
    yield define(spec["c-family-name"], f'"{spec["name"]}"')
    yield define(spec["c-version-name"], spec["version"]) + "\n"
    for group in spec["mcast-groups"]["list"]:
        yield (define(group["c-define-name"], f'"{group["name"]}"') +
               " /* admin */" * ("flags" in group))
    yield ""
    for constant in spec["definitions"]:
        if "doc" in constant:
            yield comment(constant["doc"])
        yield define(f"{spec['name']}-{constant['name']}", constant["value"])

    yield f"\nenum {c_name(commands['enum-name']).lower()} {{"
    for command in commands["list"]:
        yield comment(command["doc"], "\t")
        yield (f"\t{c_name(commands['name-prefix'], command['name'])}," +
               " /* admin */" * ("flags" in command))

    yield f"}};\n\nenum {c_name(attributes['enum-name']).lower()} {{"
    for each in attributes["attributes"]:
        kind = ("16 bytes" if each.get("display-hint") == "ipv6" else
                each["type"])
        yield columns(
            f"\t{c_name(attributes['name-prefix'], each['name'])},", 5,
            comment(": ".join(filter(None, (kind, each.get("doc"))))))
    yield "};\n\n#endif /* IB_CM_NETLINK_H */"


def table(spec: Any) -> Iterator[str]:
    attributes = spec["attribute-sets"][0]
    yield TOP
    for each in attributes["attributes"]:
        if each["type"] not in ("unused", "pad"):
            yield (f"[{c_name(attributes['name-prefix'], each['name'])}] = "
                   f'{{ "{c_name(each["name"]).lower()}", '
                   f"{KINDS[each['type'], each.get('display-hint')]} }},")


def files() -> dict[Path, str]:
    spec = yaml.safe_load(SPEC.read_text())
    return {path: "".join(f"{line}\n" for line in lines) for path, lines in (
        (ROOT / "include/uapi" / spec["uapi-header"], header(spec)),
        (ROOT / "tools/attributes.h", table(spec)))}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
