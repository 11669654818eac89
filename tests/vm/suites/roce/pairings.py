# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Which CM and kernel each end runs, as (client, server)."""

import pytest

# In an order that changes the loaded modules seldom
BETWEEN_GUESTS = [
    ("stock-6.1", "ours-6.12"), ("ours-6.12", "stock-6.1"),
    ("ours-6.1", "stock-6.12"), ("stock-6.12", "ours-6.1"),
    ("ours-6.1", "ours-6.12"), ("ours-6.12", "ours-6.1"),
    ("stock-7.3", "ours-6.12"), ("ours-6.12", "stock-7.3"),
    ("ours-7.3", "stock-6.12"), ("stock-6.12", "ours-7.3"),
]


def between_guests(*quick):
    """The pairings between guests. Those that are not named are slow."""
    return [pytest.param(pair, marks=() if pair in quick else pytest.mark.slow)
            for pair in BETWEEN_GUESTS]
