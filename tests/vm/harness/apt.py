# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Debian's packages, fetched from this machine's own mirror and unpacked."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .host import HarnessError, output, step

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirrors() -> dict[str, str]:
    """The mirror of each Debian suite that this machine uses."""
    rows = output("apt-get", "indextargets", "--format",
                  "$(CODENAME) $(REPO_URI)", "Origin: Debian",
                  "Identifier: Packages", "Component: main").splitlines()
    found = {suite: mirror for suite, mirror in map(str.split, rows)}
    if "bookworm" not in found:
        raise HarnessError("apt has no list of Debian 12's packages")
    return found


class Archive:
    """The machine's own suites, unless it comes from of()."""

    def __init__(self, *options: str) -> None:
        self._options = options

    @classmethod
    @contextlib.contextmanager
    def of(cls, *suites: str,
           architecture: str = "amd64") -> Iterator["Archive"]:
        """These suites, with nothing installed, apart from the host's."""
        mirror = mirrors()["bookworm"]
        with tempfile.TemporaryDirectory() as name:
            state = Path(name)
            (state / "lists/partial").mkdir(parents=True)
            (state / "status").touch()
            (state / "sources.list").write_text("".join(
                f"deb [signed-by={KEYRING}] {mirror} {suite} main\n"
                for suite in suites))
            options = [f"-o{option}={value}" for option, value in {
                "Dir::State": state, "Dir::State::status": state / "status",
                "Dir::Cache": state, "Dir::Etc::SourceParts": "/dev/null",
                "Dir::Etc::SourceList": state / "sources.list",
                "APT::Architecture": architecture,
                "APT::Architectures": architecture}.items()]
            step(f"Fetching the lists of {', '.join(suites)}",
                 state / "update.log", "apt-get", *options, "--error-on=any",
                 "update")
            yield cls(*options)

    def names(self, prefix: str) -> list[str]:
        return output("apt-cache", *self._options, "pkgnames", prefix).split()

    def dependencies(self, package: str, prefix: str) -> list[str]:
        return re.findall(rf"Depends: ({prefix}\S*)", output(
            "apt-cache", *self._options, "depends", package))

    def closure(self, *packages: str) -> list[str]:
        """The packages, and all that installing them would bring in."""
        return re.findall(r"^Inst (\S+)", output(
            "apt-get", *self._options, "--simulate",
            "--no-install-recommends", "install", *packages), re.M)

    def unpack(self, folder: Path, *packages: str) -> None:
        log = folder / "fetch.log"
        step(f"Fetching {packages[0]} into {folder}", log, "apt-get",
             *self._options, "download", *packages, cwd=folder)
        step("Unpacking", log, "sh", "-ec",
             'for deb in *.deb; do dpkg-deb -x "$deb" .; rm "$deb"; done',
             cwd=folder)
