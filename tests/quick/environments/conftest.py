import pytest

from reprobot_runner.cache.store import Cache


@pytest.fixture
def cache(tmp_path):
    return Cache(root=tmp_path / "cache")
