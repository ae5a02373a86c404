import pytest

from tests.support.pipeline import NEW
from tests.support.referee import referee


@pytest.fixture(scope="package")
def measure():
    with referee(NEW, compiles=True) as function:
        yield function
