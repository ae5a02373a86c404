import pytest

from tests.support.wheel_index import serving, wheel


@pytest.fixture
def pypi(monkeypatch):
    """Stands in for PyPI, as a mirror would."""
    with serving() as index:
        index.add(wheel("numpy", "2.0"), wheel("numpy", "1.26"), wheel("setuptools", "69"))
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        yield index


@pytest.fixture
def index(pypi):
    with serving() as index:
        yield index
