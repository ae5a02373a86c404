"""The files in `stored/` are as a release wrote them. They are never regenerated: a new format adds new ones."""

import json
from pathlib import Path

import pytest

from reprobot.judging.judge import judge
from reprobot_core import formats
from reprobot_core.errors import Fault
from reprobot_core.plan import Plan
from reprobot_core.results import Results

STORED = Path(__file__).with_name("stored")
PLAN, RESULTS = (STORED / "plan-1.json").read_bytes(), (STORED / "results-1.json").read_bytes()


def holds(now, stored):
    if isinstance(stored, dict):
        return all(name in now and holds(now[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


@pytest.mark.parametrize(("kind", "data"), [(Plan, PLAN), (Results, RESULTS)])
def test_version_1_opens_whole(kind, data):
    assert holds(json.loads(formats.dump(formats.load(kind, data, "a file"))), json.loads(data))


def test_stored_results_still_belong_to_their_plan():
    verdict = judge(formats.load(Plan, PLAN, "plan"), [formats.load(Results, RESULTS, "results")])
    assert (verdict.name, verdict.causes) == ("expected-numerics", ("rounding",))


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (json.dumps({**json.loads(RESULTS), "format": 2}).encode(), "format that this reprobot does not know"),
        (json.dumps({**json.loads(RESULTS), "device": "abacus"}).encode(), "at device"),
        (RESULTS[:200], "not a valid results file"),
        (b"[" * 100_000, "not a valid results file"),
        (b" " * (formats.MOST_BYTES + 1), "larger than"),
    ],
    ids=["newer", "wrong", "cut", "deep", "huge"],
)
def test_a_bad_file_is_refused_by_name(data, said):
    with pytest.raises(Fault, match=f"results.json.*{said}"):
        formats.load(Results, data, "results.json")
