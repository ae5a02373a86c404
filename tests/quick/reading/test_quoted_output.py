"""The script's own lines, wherever the report quotes them."""

import pytest

from tests.support.reading import fenced, symptom_of

SOURCE = "import torch\nrows = len(torch.eye(2))\nprint('it kept', rows, 'rows')"
CODE = fenced(SOURCE)
BAD, GOOD = "it kept 0 rows", "it kept 2 rows"


@pytest.mark.parametrize(
    ("said", "actual", "expected"),
    [
        (f"> {BAD}", [BAD], []),
        (f"One run ended in `{BAD}` (sorry).", [BAD], []),
        (f"The log has `{BAD}`, and it should have `{GOOD}`.", [BAD], [GOOD]),
        (f"It should be 2, I see `{BAD}`.", [BAD], ["2"]),
        (f"The old box (2.4.1) has `{GOOD}`. The new one (2.6.0) has `{BAD}`.", [BAD], [GOOD]),
        (f"`{GOOD}` is what I expected.", [], [GOOD]),
        (f"It should print `{GOOD}` instead of `{BAD}`.", [BAD], [GOOD]),
        (f"It prints `{BAD}` instead of `{GOOD}`.", [BAD], [GOOD]),
        (f"This is not what I want:\n{fenced(BAD)}", [BAD], []),
        (f"It does not work as intended:\n{fenced(BAD)}", [BAD], []),
        (f"It should be equal to:\n{fenced(GOOD)}", [], [GOOD]),
        (f"Last year's image:\n{fenced(GOOD)}\nToday's:\n{fenced(BAD)}", [BAD], [GOOD]),
        (f"It prints `{BAD}`. On our old box it is `{GOOD}`.", [BAD], [GOOD]),
        (f"Even on our old box it is `{BAD}`.", [BAD], []),
        (f"| | |\n|---|---|\n| expected | `{GOOD}` |\n| here | `{BAD}` |", [BAD], [GOOD]),
        (f"Running the previous snippet prints:\n{fenced(BAD)}", [BAD], []),
        (f"The outputs should match:\n{fenced(BAD)}", [BAD], []),
        (f"The output I want:\n{fenced(GOOD)}", [], [GOOD]),
        (f"It prints `{BAD}` (expected 2).", [BAD], ["2"]),
        ("torch.diff gives:\n" + fenced("-2.0\n+5.0"), ["-2.0", "+5.0"], []),
        (f"It never prints `{GOOD}`.", [], []),
        (f"Without the flag there is `{GOOD}`.", [], []),
        ("it kept all of the other 3 rows", [], []),
        ("It prints 10. Remove the flag and you get 3.", ["10"], []),
        (f"It gives two tables that we expect to be the same:\n{fenced('[1]')}", ["[1]"], []),
    ],
)
def test_in_the_prose(said, actual, expected):
    symptom = symptom_of(CODE, said, title="eye is wrong")
    assert (list(symptom.actual), list(symptom.expected)) == (actual, expected)


@pytest.mark.parametrize(
    ("comments", "actual", "expected"),
    [
        (f"\n# expected: {GOOD}\n# actual:   {BAD}", [BAD], [GOOD]),
        (f"  # {BAD}", [BAD], []),
        ("  # ValueError: rows must be positive, but got -1", [], []),
    ],
)
def test_in_a_comment(comments, actual, expected):
    symptom = symptom_of(fenced(SOURCE + comments), title="eye is wrong")
    assert (list(symptom.actual), list(symptom.expected)) == (actual, expected)


def test_a_result_beside_the_version():
    assert symptom_of(fenced("print(torch.__version__, torch.ones(1))"), fenced("2.6.0 0.5")).actual == ("2.6.0 0.5",)


def test_output_that_looks_like_an_assignment():
    assert symptom_of(fenced("print('rows =', torch.ones(1).tolist())"), fenced("rows = [0.5]")).actual == (
        "rows = [0.5]",
    )
