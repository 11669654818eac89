# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

import pytest

from . import stage


@pytest.fixture
def pair(lab, shell_kernel):
    return lab.pair(shell_kernel, "6.1", stage.set_up)


@pytest.fixture
def guest(pair):
    """It has the fabric beside its rxe0."""
    return pair[0]


@pytest.fixture
def debian(pair):
    return pair[1]


@pytest.fixture
def service():
    return stage.new_service()


@pytest.fixture
def port():
    return stage.new_port()
