"""The script's own lines, wherever the report quotes them."""

import pytest

from tests.support.reading import environment, fenced, symptom_of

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
        (f"| torch | log |\n|---|---|\n| 2.4.1 | `{GOOD}` |\n| 2.6.0 | `{BAD}` |\n{environment()}", [BAD], [GOOD]),
        (f"| torch | rows |\n|---|---|\n| 2.6.0 | 0 |\n| 2.8.0 | 2 |\n{environment()}", ["0"], ["2"]),
        (fenced(f"--- expected\n+++ actual\n-{GOOD}\n+{BAD}", "diff"), [BAD], [GOOD]),
        (fenced(f"--- actual\n+++ expected\n-{BAD}\n+{GOOD}", "diff"), [BAD], [GOOD]),
        (f"`{GOOD}` is what I expected.", [], [GOOD]),
        (f"It should print `{GOOD}` instead of `{BAD}`.", [BAD], [GOOD]),
        (f"It prints `{BAD}` instead of `{GOOD}`.", [BAD], [GOOD]),
        (f"On 2.6.0 I get `{BAD}`. On 2.8.0 it is still wrong: `it kept 9 rows`.\n{environment()}", [BAD], []),
        (f"This is not what I want:\n{fenced(BAD)}", [BAD], []),
        (f"It does not work as intended:\n{fenced(BAD)}", [BAD], []),
        (f"It should be equal to:\n{fenced(GOOD)}", [], [GOOD]),
        ("The diff since the upgrade:\n" + fenced(f"-{GOOD}\n+{BAD}"), [BAD], [GOOD]),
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
        ("The result carries `dtype=torch.int8`.", ["torch.int8"], []),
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
        ("  # 1.5 at first, 7.25 after that", ["1.5", "7.25"], []),
    ],
)
def test_in_a_comment(comments, actual, expected):
    symptom = symptom_of(fenced(SOURCE + comments), title="eye is wrong")
    assert (list(symptom.actual), list(symptom.expected)) == (actual, expected)


def test_a_result_beside_the_version():
    assert symptom_of(fenced("print(torch.__version__, torch.ones(1))"), fenced("2.6.0 0.5")).actual == ("2.6.0 0.5",)


def test_a_wish_above_the_print():
    symptom = symptom_of(fenced("# Expected output:\n# [1]\nprint(torch.ones(1))"), "It prints `[0]`.", title="wrong")
    assert (symptom.actual, symptom.expected) == (("[0]",), ("[1]",))


def test_output_that_looks_like_an_assignment():
    assert symptom_of(fenced("print('rows =', torch.ones(1).tolist())"), fenced("rows = [0.5]")).actual == (
        "rows = [0.5]",
    )


@pytest.mark.parametrize(
    ("test", "alarms"),
    [("torch.rand(1) < 2", ("lopsided",)), ("torch.is_grad_enabled()", ()), ("torch.cuda.is_available()", ())],
)
def test_the_word_that_a_script_chose_for_the_reporter(test, alarms):
    assert symptom_of(fenced(f"print('even' if {test} else 'lopsided')"), fenced("lopsided")).alarms == alarms


def test_both_sides_above_the_print():
    symptom = symptom_of(fenced("# Expected:\n# [1]\n# Actual:\n# [0]\nprint(torch.ones(1))"), title="wrong")
    assert (symptom.actual, symptom.expected) == (("[0]",), ("[1]",))
