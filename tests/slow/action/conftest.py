import pytest

from tests.support.act import Act
from tests.support.environments import real_torch
from tests.support.github_server import GitHub


@pytest.fixture
def github():
    return GitHub()


@pytest.fixture
def act(github, tmp_path):
    # There is no network where act runs.
    with real_torch("2.4.1"), real_torch("2.6.0"), real_torch("2.13.0"):
        yield Act(github, tmp_path)
