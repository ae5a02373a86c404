import os
from datetime import date

import pytest

from reprobot.planning.releases import Release, known_releases
from reprobot_core.settings import Source
from tests.support.wheel_index import serving, wheel


@pytest.fixture
def index(tmp_path, monkeypatch):
    with serving() as index:
        monkeypatch.setenv("REPROBOT_CACHE", str(tmp_path))
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        yield index


def versions(*sources):
    return [release.version for release in known_releases(sources)]


@pytest.mark.parametrize("speaks_json", [True, False])
def test_only_final_linux_releases_count_in_version_order(index, speaks_json):
    index.speaks_json = speaks_json
    index.add(*(wheel("torch", version) for version in ("2.10.0+cpu", "2.9.1", "9.0.0rc1", "9.0.0.dev1", "8.0.0")))
    index.add(wheel("torch", "7.0.0", tag="cp311-cp311-win_amd64"), ("torch-0.1.2.tar.gz", b""))
    index.details["torch-8.0.0-py3-none-any.whl"] = {"yanked": True}
    assert versions(Source("index", index.url)) == ["2.9.1", "2.10.0"]


def test_dates_come_from_the_bundle_or_the_first_upload(index):
    index.speaks_json = True
    index.add(*(wheel("torch", version) for version in ("2.8.0", "9.0.0", "9.0.0+cpu", "9.1.0")))
    for version, day in (("2.8.0", "2030-01-01"), ("9.0.0", "2031-02-03"), ("9.0.0+cpu", "2031-05-06")):
        index.details[f"torch-{version}-py3-none-any.whl"] = {"upload-time": f"{day}T10:00:00Z"}
    assert known_releases((Source("conda-forge"), Source("pypi"))) == (
        Release("2.8.0", date(2025, 8, 6)),
        Release("9.0.0", date(2031, 2, 3)),
        Release("9.1.0", None),
    )
    assert len(index.requests) == 1


def test_an_answer_lasts_some_hours_and_outlasts_an_outage(index, tmp_path):
    index.add(wheel("torch", "9.0.0"))
    assert versions(Source("pypi")) == ["9.0.0"]
    index.add(wheel("torch", "9.1.0"))
    assert versions(Source("pypi")) == ["9.0.0"]
    os.utime(next(tmp_path.rglob("*.json")), (0, 0))
    index.status = 503
    assert versions(Source("pypi")) == ["9.0.0"]
    index.status = None
    assert versions(Source("pypi")) == ["9.0.0", "9.1.0"]


def test_offline_with_a_damaged_cache_the_bundled_list_serves(index, tmp_path):
    index.add(wheel("torch", "9.0.0"))
    versions(Source("pypi"))
    next(tmp_path.rglob("*.json")).write_text('{"format": 1, "releases": 3}')
    index.status = 503
    assert {"1.13.1", "2.8.0", "2.16.0"} <= set(versions(Source("pypi")))


def test_a_nightly_index_is_not_asked(index):
    index.add(wheel("torch", "9.0.0"))
    assert versions(Source("index", f"{index.url}/nightly", nightly=True), Source("pypi")) == ["9.0.0"]
    assert index.requests == ["/simple/torch/"]
