import pytest

from reprobot_runner.cache import Cache


@pytest.fixture
def cache(tmp_path):
    return Cache(root=tmp_path / "cache")
