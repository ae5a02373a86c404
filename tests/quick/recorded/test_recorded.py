"""Reports of our own, judged from runs that were recorded on real torch. CONTRIBUTING.md tells how to add one."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from reprobot.judging.judge import judge
from tools.recordings import grade, replay

CASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


def expected_of(case):
    return json.loads((case / "expected.json").read_text())["cpu"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_answer_is_right(case):
    replayed = replay(case)
    assert replayed, "The report now reads as another script. Record it again."
    assert grade(judge(*replayed), expected_of(case)) == ("right", "")


@pytest.mark.parametrize(
    ("truth", "name", "mark"),
    [
        ({"verdicts": ["reproduced"]}, "fixed", "wrong"),
        ({"reproduces": {"2.13.0": None}}, "fixed", "wrong"),
        ({"causes": []}, "fixed", "wrong"),
        ({"causes": ["inductor", "tf32"]}, "fixed", "partial"),
        ({}, "inconclusive", "abstained"),
    ],
)
def test_other_answers_are_marked_down(truth, name, mark):
    case = Path(__file__).with_name("only-compile-off-tells")
    assert grade(replace(judge(*replay(case)), name=name), {**expected_of(case), **truth})[0] == mark
