# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The CM's events, as test modules and programs count them."""

import re

# In the order of enum ib_cm_event_type
NAMES = """REQ_ERROR REQ REP_ERROR REP RTU USER_ESTABLISHED DREQ_ERROR DREQ
    DREP TIMEWAIT_EXIT MRA REJ LAP_ERROR LAP APR SIDR_REQ_ERROR SIDR_REQ
    SIDR_REP""".split()


def tally(text: str) -> dict[str, int]:
    """Lines of "name count", in which "event3" stands for "REP"."""
    text = re.sub(r"event(\d+)", lambda match: NAMES[int(match[1])], text)
    return {name: int(count)
            for name, count in re.findall(r"^(\w+) (\d+)$", text, re.M)}
