# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Each kernel runs our CM, on a cable to a 6.12 that runs stock."""

import pytest

from harness import cm, roce, tool
from harness.plugin import slow

X86 = "5.10", "6.1-oldest", "rt"
KERNELS = *X86, "arm64", "s390x"


def set_up(ours, stock):
    roce.set_up(ours, stock)
    roce.use(stock, cm.STOCK)
    tool.install(ours)


@pytest.fixture(scope="session", params=slow(*KERNELS))
def kernel(request):
    return request.param


@pytest.fixture
def pair(lab, kernel):
    ours, stock = lab.pair(kernel, "6.12", set_up)
    roce.use(ours)
    yield ours, stock
    cm.prove(ours, cm.OURS)
    cm.prove(stock, cm.STOCK)


@pytest.fixture
def guest(pair):
    return pair[0]


@pytest.fixture(params=["ours-to-stock", "stock-to-ours"])
def ends(request, pair):
    return pair if request.param == "ours-to-stock" else pair[::-1]


@pytest.fixture
def client(ends):
    return ends[0]


@pytest.fixture
def server(ends):
    return ends[1]
