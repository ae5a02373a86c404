"""Errors, crashes and warnings that a report mentions without being about them."""

import pytest

from tests.support.reading import SCRIPT, fenced, missing_of, report_of, script_of, symptom_of

CHECKING = fenced("import torch\nprint('rows agree:', bool(torch.ones(1)))")
TRYING = fenced(
    "import torch\nfor size in (-1, -2):\n    try:\n        print(size, torch.eye(size))\n"
    "    except ValueError as error:\n        print(size, 'ValueError:', error)"
)


@pytest.mark.parametrize(
    "aside", ["Our server then raises `KeyError: no such row`.", "A later job hangs.", "I saw a segfault last week."]
)
def test_a_run_that_got_to_its_last_print_did_not_fail(aside):
    assert symptom_of(CHECKING, fenced("rows agree: False"), aside, title="Rows and ones").kind == "output"


def test_a_caught_error_is_not_what_ended_the_process():
    assert symptom_of(TRYING, fenced("-1 ValueError: no rows\nSegmentation fault"), title="eye").kind == "signal"


@pytest.mark.parametrize(
    ("title", "kind"), [("Uneven validation", "missing-error"), ("checkpoint and eye", "exception")]
)
def test_one_attempt_raises_and_one_does_not(title, kind):
    assert symptom_of(TRYING, fenced("-1 ValueError: no rows\n-2 no error"), title=title).kind == kind


def test_an_error_that_another_input_rightly_gets():
    said = "With 9 I get `ValueError: too many dims. Got: 9`.", fenced(SCRIPT), "It should give the same error."
    symptom = symptom_of(*said, title="flip and its dims")
    assert (symptom.kind, symptom.actual) == ("missing-error", ())


def test_a_warning_that_the_report_dismisses():
    output = fenced("a.py:1: UserWarning: copying whole tensors costs memory\na.py:2: UserWarning: lists are slow")
    said = "Ignore the one on copying whole tensors. I mean the warning about lists."
    assert symptom_of(fenced(SCRIPT), output, said, title="New warning").message == "lists are slow"


def test_a_recorded_warning_shows_as_output():
    code = "import warnings\nwith warnings.catch_warnings(record=True) as seen:\n    torch.eye(1)\nprint(len(seen))"
    assert symptom_of(fenced(code), "It prints `1`, for a UserWarning.", title="eye warns").kind == "output"


def test_a_session_about_the_machine_is_no_script():
    session = fenced(">>> torch.__version__\n'2.6.0'\n>>> torch.cuda.is_available()\nFalse")
    assert [kind for kind, _ in missing_of(session, title="The loss is NaN")] == ["script"]


def test_an_argument_that_no_command_passes():
    code = fenced("import sys, torch\nprint(torch.eye(int(sys.argv[1])))")
    assert missing_of(code) == [("name", "sys.argv[1]")]
    assert script_of(code, fenced("$ python bug.py 3")).arguments == ("3",)


def test_a_type_checker_s_complaint_is_not_about_run_time():
    assert report_of(fenced(SCRIPT), title="mypy rejects flip").status == "not-applicable"


def test_a_process_may_hang_after_its_last_print():
    assert (
        symptom_of(CHECKING, fenced("rows agree: True"), "Then it hangs and never exits.", title="Rows").kind == "hang"
    )
