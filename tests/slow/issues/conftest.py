import pytest

from tests.support.github_server import GitHub
from tests.support.workflow import Workflow, configure


@pytest.fixture
def github():
    with GitHub().serving() as stand_in:
        configure(stand_in)
        yield stand_in


@pytest.fixture
def bot(github, tmp_path):
    return Workflow(github, tmp_path)
