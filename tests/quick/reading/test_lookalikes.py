"""Text that looks like one thing and is another."""

import pytest

from tests.support.reading import SCRIPT, fenced, missing_of, report_of, script_of, symptom_of

CODE = fenced(SCRIPT)
CATCHING = fenced(
    "import torch\ntry:\n    torch.ones(2).fold(0)\nexcept Exception as e:\n    print(type(e).__name__, e)"
)


def test_an_ipython_session_that_happens_to_parse():
    script = script_of(fenced("In [1]: ramp = torch.arange(2)\n\nIn [2]: ramp.flip(0)\nOut[2]: tensor([0, 1])"))
    assert script.source.endswith("ramp = torch.arange(2)\nprint(repr(ramp.flip(0)))\n")
    assert script.symptom.actual == ("tensor([0, 1])",)


def test_the_tail_of_a_traceback_is_no_script():
    script = "import torch\nif torch.load('ramp.pt').sum():\n    raise KeyError('odd')"
    assert missing_of(fenced(script), fenced("    raise KeyError('odd')\nKeyError: 'odd'")) == [("file", "ramp.pt")]


def test_a_whole_script_without_torch_does_not_stand_in_for_the_one_with_it():
    assert (
        missing_of(fenced("import torch\nprint(torch.flip(ramp))"), fenced("import math\nprint(math.pi)"))[0][1]
        == "ramp"
    )


def test_a_remark_in_parentheses_does_not_make_the_output_the_expected_one():
    symptom = symptom_of(CODE, "It prints this (the first is correct):", fenced("tensor([4, 0, 0, 0, 0])"))
    assert (symptom.actual, symptom.expected) == (("tensor([4, 0, 0, 0, 0])",), ())


@pytest.mark.parametrize("printed", ["KeyError: no such axis", "<class 'KeyError'> no such axis"])
def test_the_wrong_class_of_error_is_not_a_missing_error(printed):
    symptom = symptom_of(
        CATCHING, fenced(printed), "It should raise.", title="fold raises KeyError instead of ValueError"
    )
    assert (symptom.kind, symptom.name, symptom.message) == ("exception", "KeyError", "no such axis")
    assert symptom.wanted == "ValueError"


def test_an_error_that_only_the_title_gives():
    quiet = fenced("import torch\ntorch.compile(sorted, fullgraph=True)([2, 1])")
    assert symptom_of(quiet, title="Dynamo Unsupported: builtin sorted on a list").message == "builtin sorted on a list"
    assert symptom_of(quiet, title="Dynamo does not support sorted").kind == "exception"


def test_a_demand_for_a_check_is_a_missing_error():
    assert symptom_of(CODE, "It should check the axis first.", title="flip takes any axis").kind == "missing-error"
    assert symptom_of(CODE, "It is wrong. You should check this.", title="flip is wrong").kind == "output"


def test_behaviour_against_the_docs_is_no_docs_issue():
    assert (
        report_of("### Describe the bug", CODE, title="flip takes a float, contrary to the docs").status == "runnable"
    )


def test_every_discarded_result_is_shown():
    source = script_of(
        fenced("import torch\ntorch.manual_seed(0)\ntorch.arange(2)\ntorch.ones(2)"), title="wrong"
    ).source
    assert source.count("print(") == 2


@pytest.mark.parametrize("said", ["", fenced("AssertionError: Tensor-likes are not close!")])
def test_a_script_compares_devices_even_if_the_report_names_only_one(said):
    code = "import torch\na = torch.rand(3)\ntorch.testing.assert_close(a.cuda().cumsum(0).cpu(), a.cumsum(0))"
    assert script_of(fenced(code), said, title="wrong on my GPU").devices == ("cpu", "cuda")


def test_each_script_has_the_values_that_follow_it():
    second = fenced("import torch\nprint(torch.ones(3).roll(1).sum())")
    scripts = report_of(CODE, "This prints `4` instead of `5`.", second, "That prints `5` instead of `3`.").scripts
    assert [(one.symptom.actual, one.symptom.expected) for one in scripts] == [(("4",), ("5",)), (("5",), ("3",))]


def test_a_wish_for_an_error():
    assert (
        symptom_of(
            CODE, "I would have preferred an IndexError, from flip or from print.", title="flip takes any axis"
        ).kind
        == "missing-error"
    )


def test_a_tracking_issue_that_says_so_only_in_its_text():
    assert report_of("This is a tracking issue for flip's gaps.", CODE, title="flip: state").status == "not-applicable"


def test_an_error_that_an_older_version_rightly_raised():
    parts = ["It used to stop, as it should:", fenced("IndexError: no such axis"), "Now nothing is raised."]
    symptom = symptom_of(CODE, *parts, title="flip lets a bad axis through")
    assert (symptom.kind, symptom.name) == ("missing-error", "IndexError")


def test_code_that_github_hides_is_not_run():
    assert report_of("It is wrong.", "<details><!--", CODE, "--></details>").status == "needs-repro"


@pytest.mark.parametrize(
    ("prose", "actual", "expected"),
    [
        ("Releases give `[3, 4]`, which is correct. Mine gives `[4, 3]`.", "[4, 3]", "[3, 4]"),
        ("It should be 7 instead of 9.", "9", "7"),
    ],
)
def test_two_values_in_the_prose(prose, actual, expected):
    symptom = symptom_of(CODE, prose, title="flip is wrong")
    assert (symptom.actual, symptom.expected) == ((actual,), (expected,))


def test_a_printed_line_within_a_sentence():
    code = fenced("import torch\nprint('Last one:', torch.arange(3).flip(0).tolist())")
    symptom = symptom_of(code, "Actual output: **Last one: [1]**", "Expected output: **Last one: [2]**")
    assert (symptom.actual, symptom.expected) == (("Last one: [1]",), ("Last one: [2]",))


def test_not_working_may_be_said_of_a_value_in_a_comment():
    symptom = symptom_of(fenced("import torch\ntorch.ones(2, 3).flip(0).shape  # (3, 2)"), title="flip not working")
    assert (symptom.kind, symptom.actual) == ("output", ("(3, 2)",))


@pytest.mark.parametrize(
    ("title", "prose", "kind"),
    [
        ("the result is not inf where it overflows", "It becomes inf only later.", "output"),
        ("flip takes a negative length", "", "missing-error"),
    ],
)
def test_the_kind_of_complaint(title, prose, kind):
    assert symptom_of(CODE, prose, title=title).kind == kind


def test_a_printed_gap_is_a_comparison_whatever_the_words():
    code = fenced("import torch\na, b = torch.ones(2), torch.ones(2).flip(0)\nprint((a - b).abs().max())")
    assert symptom_of(code, fenced("tensor(3e-8)"), title="flip fails to commute").disagreement


def test_the_remains_of_a_closing_fence():
    assert script_of(fenced(f"{SCRIPT.rstrip()}``")).source == SCRIPT


def test_the_signs_of_a_script_that_checks_itself():
    code = """import sys, torch
print("=== bug demo ===")
print("fine" if torch.ones(1).flip(0) == 1 else "WRONG order")
if torch.ones(1).sum() > 1:
    print("mismatch found")
    sys.exit(4)
else:
    print("no mismatch")
"""
    symptom = symptom_of(fenced(code), "Here it exits with status 4.", title="flip")
    assert (set(symptom.alarms), symptom.status) == ({"WRONG order", "mismatch found"}, 4)
    assert symptom_of(fenced(code)).status == 0


def test_output_from_before_and_after_an_upgrade():
    symptom = symptom_of(CODE, "**Before the upgrade**", fenced("[1]"), "**After the upgrade**", fenced("[2]"))
    assert (symptom.actual, symptom.expected) == (("[2]",), ("[1]",))


def test_an_error_that_is_introduced_as_the_right_one():
    assert symptom_of("The old one stopped us, as it should, with", fenced("KeyError: 1"), CODE).kind == "missing-error"


def test_a_warning_that_speaks_of_a_crash():
    quoted = fenced("a.py:3: UserWarning: flip may segfault on odd views")
    assert symptom_of(CODE, quoted, title="flip warns about a segfault").kind == "warning"


def test_a_session_typed_with_short_prompts_is_no_nested_quote():
    script = script_of("It counts wrongly.\n>> ramp = torch.arange(2)\n>>ramp\ntensor([0, 0])")
    assert script.source.endswith("ramp = torch.arange(2)\nprint(repr(ramp))\n")
    assert script.symptom.actual == ("tensor([0, 0])",)
    assert script_of(">> Did you try it again?\n>> flip(x)", CODE).source == SCRIPT


def test_a_number_in_a_link_is_no_value():
    assert symptom_of(CODE, "It came up at https://example.org/t/48213 and in #5120.", title="wrong").actual == ()


def test_a_formula_gives_way_to_the_output_in_a_comment():
    symptom = symptom_of(fenced("flip(v)[i] is v[n - i]"), fenced(f"{SCRIPT.rstrip()}  # tensor([9])"), title="wrong")
    assert symptom.actual == ("tensor([9])",)


@pytest.mark.parametrize(
    ("rest", "devices"),
    [
        ("if torch.cuda.is_available():\n    x.cuda().flip(3)", ("cuda",)),
        ("if not torch.cuda.is_available():\n    raise SystemExit\nx.cuda().flip(3)", ("cuda",)),
        ("if torch.cuda.is_available():\n    x = x.cuda()\nx.flip(3)", ("cpu",)),
        ("if torch.cuda.is_available():\n    x.cuda().flip(3)\nelse:\n    x.flip(3)", ("cpu",)),
    ],
)
def test_a_script_that_does_nothing_without_a_gpu_needs_one(rest, devices):
    assert script_of(fenced(f"x = torch.ones(1)\n{rest}"), fenced("KeyError: 1")).devices == devices
