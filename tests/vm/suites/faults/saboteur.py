# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Our modules, with ib_saboteur between them and the kernel."""

import itertools
import re

from harness import build, cm
from harness.host import note, output

PARAMETERS = "/sys/module/ib_saboteur/parameters"
MODULES = ("ib_cm.ko", "ib_ucm.ko")


class Saboteur:
    """Puts the MODULES in the jobs' folder, for the test to load."""

    def __init__(self, guest):
        self.guest = guest
        self.victims = []
        saboteur = build.module(guest.kernel, "ib_saboteur")
        renames = [f"--redefine-sym={name}=sabotaged_{name}"
                   for name in re.findall(r" T sabotaged_(\w+)",
                                          output("nm", saboteur))]
        for module in MODULES:
            output("objcopy", "--strip-debug", *renames,
                   build.product(guest.kernel) / module,
                   guest.share / f"sabotaged-{module}")
            guest.run(f"cp /run/share/sabotaged-{module} {module}")
        cm.insmod(guest, saboteur)

    def set(self, name, value):
        self.guest.run(f"echo {value} >{PARAMETERS}/{name}")

    def disarm(self):
        """The call that has failed, or None if there were too few."""
        left, *victim = self.guest.run(f"""
            cd {PARAMETERS}
            read -r left <countdown
            echo 0 >countdown
            read -r victim <victim
            echo $left $victim""").split()
        return None if int(left) else victim[0]

    def fail_each_call(self, story):
        """Tell a story again and again; yield each victim and the result."""
        for nth in itertools.count(1):
            self.set("countdown", nth)
            result = story()
            if not (victim := self.disarm()):
                return
            note(f"call {nth} failed: {victim}")
            self.victims.append(victim)
            yield victim, result
