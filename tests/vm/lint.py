# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs the linters on every file, and the type checkers on the sources."""

import re
import runpy
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import layers
from harness import build, kernels
from harness.host import BUILD, ROOT, HarnessError, output, say

SPDX = "SPDX-License-Identifier: "
WITHOUT_SPDX = ("LICENSES/*", "*.pcap", "*.json", "*.svg", "*.gitignore",
                "debian/changelog", "debian/copyright", "debian/source/format")
# The kernel has idioms that user space cannot follow.
USER_SPACE = ("lib/", "tools/", "examples/", "tests/programs/",
              "tests/ucm/", "tests/explorer/", "tests/vm/")
KERNEL_ONLY_RULES = ("PREFER_KERNEL_TYPES,PREFER_DEFINED_ATTRIBUTE_MACRO,"
                     "BIT_MACRO,STRCPY,STRNCPY,ARRAY_SIZE,SSCANF_TO_KSTRTO")
# Tracepoints have a layout of their own throughout the kernel.
LAYOUT_RULES = "OPEN_ENDED_LINE,PARENTHESIS_ALIGNMENT"


def files(*patterns: str) -> list[str]:
    names = output("git", "ls-files", "-z", "--cached", "--others",
                   "--exclude-standard", "--", *patterns, cwd=ROOT)
    return [name for name in names.split("\0") if (ROOT / name).is_file()]


def head(name: str) -> str:
    return (ROOT / name).read_bytes()[:200].decode(errors="replace")


def findings(*command: str | Path) -> str:
    """What a checker says; they all say nothing about clean files."""
    done = subprocess.run(command, cwd=ROOT, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    if done.returncode and not done.stdout:
        return f"{command[0]} gave {done.returncode}\n"
    return done.stdout


def spdx() -> str:
    return "".join(f"{name}: no {SPDX}line at the top\n"
                   for name in files(*(f":!{skip}" for skip in WITHOUT_SPDX))
                   if SPDX not in head(name))


def checkpatch() -> str:
    script = kernels.scripts() / "scripts/checkpatch.pl"
    sources = files("*.c", "*.h")
    user = [name for name in sources if name.startswith(USER_SPACE)]
    traces = files("*trace.h")
    rest = [name for name in sources if name not in user + traces]
    return (findings(script, "-f", *rest) +
            findings(script, "--ignore", KERNEL_ONLY_RULES, "-f", *user) +
            findings(script, "--ignore", LAYOUT_RULES, "-f", *traces))


def shellcheck() -> str:
    return findings("shellcheck", *(
        name for name in files()
        if name.endswith(".sh") or re.match(r"#!.*sh\b", head(name))))


def flake8() -> str:
    return findings(sys.executable, "-m", "flake8", *files("*.py"))


def mypy() -> str:
    return findings(sys.executable, "-m", "mypy", "--strict",
                    "--allow-untyped-decorators",  # pytest's hooks
                    "--no-error-summary", "--cache-dir", BUILD / "mypy",
                    *files("*.py", ":!tests/vm/suites"))


def rst() -> str:
    return "".join(findings(sys.executable, "-m", "docutils", "--writer=null",
                            "--report=warning", "--syntax-highlight=none",
                            name) for name in files("*.rst", "README",
                                                    "CHANGELOG"))


def sparse() -> str:
    """Build the modules afresh with W=1 and sparse, for Debian's kernels."""
    return "".join(
        build.warnings(kernels.get(name), "C=1", "CF=-D__CHECK_ENDIAN__")
        for name in ("6.1", "6.12"))


def layout() -> str:
    modules = build.product(kernels.get("6.12"))
    tools = build.programs("tools").parent
    ucm = files("ucm.c", "ucm/*")
    cm = files(":(glob)cm*.[ch]", "compat/*.c", ":!compat/probes.c",
               *(f"{folder}/*" for folder in (*layers.LAYERS, layers.DIAG)
                 if folder))

    def sources(names: list[str]) -> list[str]:
        return [name for name in names if name.endswith(".c")]
    return "".join(f"{finding}\n" for finding in (
        *layers.check_includes(ROOT, cm + ucm),
        *layers.check_calls(modules, sources(cm), largest_circle=2),
        *layers.check_calls(modules, sources(ucm), largest_circle=1),
        *layers.check_calls(tools, files("tools/*.c"), largest_circle=1)))


def locks() -> str:
    """Sparse does not check __must_hold, so lockdep must."""
    return "".join(
        f"{name}: __must_hold({lock}) is not asserted\n"
        for name in files("*.c", "*.h", ":!tests")
        for lock, body in re.findall(r"__must_hold\((.*)\)\n\{((?s:.*?))\n\}",
                                     (ROOT / name).read_text())
        if f"lockdep_assert_held({lock})" not in body)


def netlink() -> str:
    made = runpy.run_path(str(ROOT / "Documentation/netlink/generate.py"))
    return "".join(f"{path.relative_to(ROOT)} is stale: run make netlink\n"
                   for path, text in made["files"]().items()
                   if path.read_text() != text)


LINTERS: dict[str, Callable[[], str]] = {
    linter.__name__: linter
    for linter in (spdx, shellcheck, flake8, mypy, rst, locks, netlink,
                   checkpatch, layout, sparse)}


def main(names: Sequence[str]) -> str | None:
    if unknown := set(names) - set(LINTERS):
        return (f"There is no linter {unknown.pop()!r}; "
                f"the linters are {', '.join(LINTERS)}.")
    failed = []
    for name in names or list(LINTERS):
        say(f"Running {name} ...")
        if found := LINTERS[name]():
            say(found.rstrip())
            failed.append(name)
    return f"Not clean: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except HarnessError as error:
        sys.exit(str(error))
