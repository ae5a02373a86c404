"""Where the referee runs, and what the runner takes from it."""

import pytest

from reprobot_core.numerics import is_rounding
from reprobot_core.observation import Comparison
from reprobot_core.report import Script
from reprobot_core.symptom import Symptom
from reprobot_runner.investigations.numerics import is_about_values, measurements
from reprobot_runner.sandboxes.interface import Execution
from tests.support.runs import error, ran

APART = (Comparison(2, "a", "b", "checked", agree=False, gap=1e-6),)
ASSERTION = Symptom("exception", "AssertionError")
OWN = error("AssertionError", "", own=True)


@pytest.mark.parametrize(
    ("script", "run", "applies"),
    [
        (Script(symptom=ASSERTION), ran("", OWN, comparisons=APART), True),
        (Script(symptom=Symptom("output", disagreement=True)), ran(), True),
        (Script(symptom=Symptom("output", expected=("1.0",))), ran(), True),
        (Script(symptom=Symptom("output", expected=("torch.float32",))), ran(), False),
        (Script(symptom=Symptom("output", actual=("0.485",))), ran(), False),
        (Script(symptom=ASSERTION), ran("", OWN), False),
        (Script(symptom=ASSERTION), ran("", error("AssertionError"), comparisons=APART), False),
        (Script(symptom=ASSERTION, test_command=("pytest",)), ran("", OWN, comparisons=APART), False),
        (Script(symptom=Symptom("non-finite")), ran(comparisons=APART), False),
        (Script(symptom=Symptom("warning")), ran(comparisons=APART), False),
        (Script(), ran("", OWN, comparisons=(Comparison(2, "a", "b", "checked", False, 1, "integer"),)), False),
    ],
)
def test_it_runs_only_for_a_symptom_about_values(script, run, applies):
    assert is_about_values(script, run) == applies


SIDE = {"name": "a", "error": 1e-7, "traced": True}
PAIR = {"line": 2, "left": SIDE, "right": SIDE, "dtype": "float32", "gap": 1e-6}


def told(*payloads, end="exited"):
    return measurements(Execution(end, 0, "", 1.0, "", tuple({"measurements": payload} for payload in payloads)))


def test_sound_measurements_cross():
    assert is_rounding(told({"pairs": [PAIR]}))


@pytest.mark.parametrize(
    "measured",
    [
        told(),
        told("text"),
        told({"pairs": [PAIR]}, end="timeout"),
        told({"pairs": [PAIR]}, {"pairs": [PAIR]}),
        told({"pairs": [{**PAIR, "drift": float("nan")}]}),
        told({"pairs": [{**PAIR, "dtype": "@team"}]}),
    ],
)
def test_garbled_or_unfinished_measurements_are_a_failure(measured):
    assert measured.failure
    assert not is_rounding(measured)
