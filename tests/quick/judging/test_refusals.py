"""An argument error may be the fix, the bug, or neither. Compile off and the other versions tell which."""

from dataclasses import replace

import pytest

from reprobot.judging.judge import judge
from reprobot_core.observation import Raised
from reprobot_core.predicate.messages import is_same_failure
from tests.support.reading import SCRIPT, fenced, script_of
from tests.support.runs import cell, error, matrix, ran

COMPILING = fenced("import torch\nprint(torch.compile(torch.flip)(torch.ones(2), [7]))")
NO_AXIS = error("IndexError", "the tensor has no axis 7")
BROKEN = "the tracer lost track of a symbol"
OFF = cell("2.13.0", compile="off")


def compiled(*raised, output=""):
    return ran(output, *raised, compiled_frames=1)


def test_a_script_that_eager_mode_cannot_run_either_shows_no_fix():
    script = script_of(COMPILING, fenced(f"KeyError: {BROKEN}"), title="flip trips Dynamo up")
    assert judge(*matrix({"2.13.0": compiled(NO_AXIS), OFF: ran("", NO_AXIS)}, script)).name == "inconclusive"


@pytest.mark.parametrize(("message", "expected"), [(NO_AXIS.message, True), ("", False)])
def test_compiled_code_may_blame_another_line_for_the_same_message(message, expected):
    ours, eager = (replace(NO_AXIS, message=message, lines=(2, line)) for line in (7, 9))
    assert is_same_failure(ours, eager) == expected


def test_an_internal_assert_is_not_the_error_that_the_report_wishes_for():
    script = script_of(COMPILING, title="Compiled flip should raise an error for axis 7")
    runs = {"2.13.0": compiled(error(message=f"INTERNAL ASSERT FAILED: {BROKEN}")), OFF: ran("", NO_AXIS)}
    assert judge(*matrix(runs, script, version="2.13.0")).name == "reproduced"


def test_a_kernel_that_an_older_release_lacks_makes_no_regression():
    lacking = error(message="\"flip\" not implemented for 'Half'")
    runs = {"2.4.1": compiled(lacking), cell("2.4.1", compile="off"): ran("", lacking)}
    runs["2.13.0"] = ran(end="signalled", signal="SIGSEGV")
    assert judge(*matrix(runs, script_of(COMPILING, title="flip segfaults"))).name == "reproduced"


def test_an_assert_of_torchs_is_not_the_error_that_the_report_misses():
    script = script_of(COMPILING, title="Compiled flip does not raise eager's error")
    runs = {"2.13.0": compiled(error("AssertionError", BROKEN)), OFF: ran("", NO_AXIS)}
    assert judge(*matrix(runs, script)).name == "inconclusive"


def test_the_error_that_the_report_wishes_for_is_not_its_bug():
    script = script_of(COMPILING, title="AxisError is not raised for axis 7")
    wished = Raised(("AxisError", "TorchDynamoException", "Exception"), "there is no such axis", (2,))
    assert judge(*matrix({"2.13.0": compiled(wished), OFF: ran()}, script)).name == "not-reproduced"


def test_an_error_that_is_named_beside_a_pasted_crash_is_not_the_bug():
    code = fenced(f"{SCRIPT}print(counts.sum())")
    script = script_of(code, "Other axes raise an IndexError.", fenced("Segmentation fault"), title="flip")
    refusing = ran("", replace(NO_AXIS, lines=(4,)), reached=(1, 3, 4))
    assert judge(*matrix({"2.13.0": refusing}, script)).name == "inconclusive"


def test_a_dtype_that_only_eager_mode_lacks_a_kernel_for_is_refused():
    script = script_of(COMPILING, fenced("tensor([4., 4.])"), title="Compiled flip silently accepts what eager rejects")
    refusing = ran("", error(message="\"flip\" not implemented for 'Int'"))
    runs = {"2.13.0": compiled(output="tensor([4., 4.])"), OFF: refusing}
    runs[cell("2.13.0", compile="eager")] = runs["2.13.0"]
    runs = {key: replace(run, conditions=replace(run.conditions, backends=("eager",))) for key, run in runs.items()}
    assert judge(*matrix(runs, script)).causes == ("dynamo",)


def test_refusing_the_input_sooner_may_be_the_fix_of_a_compiler_error():
    script = script_of(COMPILING, fenced(f"InductorError: {BROKEN}"))
    runs = {"2.4.1": compiled(error("InductorError", BROKEN)), "2.13.0": ran("", replace(NO_AXIS, lines=(1,)))}
    assert judge(*matrix(runs, script)).name == "inconclusive"


@pytest.mark.parametrize(
    ("later", "expected"), [("1 + n_axes > rank is false", "inconclusive"), ("give fewer axes than that", "fixed")]
)
def test_a_check_that_names_the_same_things_is_no_clearer(later, expected):
    old = "the count must be below n_axes, which it is not"
    script = script_of(fenced(SCRIPT), fenced(f"RuntimeError: {old}"), title="flip gives a confusing error message")
    before, after = (ran("", error(message=text, line=4), reached=(1, 3, 4)) for text in (old, later))
    assert judge(*matrix({"2.4.1": before, "2.13.0": after}, script)).name == expected


def test_a_script_goes_on_to_the_compiled_call_after_the_eager_one_that_raises():
    calls = "import torch\neager = torch.ones(2).flip(7)  # <-- throw error\nprint(torch.compile(torch.flip)({}, [7]))"
    assert "except Exception" in script_of(fenced(calls.format("torch.ones(2)"))).source
    assert "except Exception" not in script_of(fenced(calls.format("eager"))).source
    assert "except Exception" not in script_of(fenced(calls.format("1").replace("throw error", "throw away"))).source


def test_a_quoted_error_that_the_script_catches_for_eager_mode_only_is_the_missing_one():
    script = script_of(COMPILING, f"Without it, this raises `IndexError: {NO_AXIS.message}`.", title="Compiled flip")
    caught = replace(NO_AXIS, lines=(1,), caught=True)
    runs = {"2.4.1": compiled(caught), "2.13.0": compiled(caught, NO_AXIS)}
    runs |= {cell(version, compile="off"): ran("", caught, NO_AXIS) for version in ("2.4.1", "2.13.0")}
    assert judge(*matrix(runs, script)).name == "fixed"


@pytest.mark.parametrize(("reported", "expected"), [("", "inconclusive"), ("2.13.0", "reproduced")])
def test_it_fails_names_neither_of_two_failures_unless_one_is_on_the_reporters_version(reported, expected):
    script = script_of(fenced(SCRIPT), title="flip fails")
    runs = {"2.4.1": ran("", error("KeyError", "axis", 3)), "2.13.0": ran("", replace(NO_AXIS, lines=(4,)))}
    assert judge(*matrix(runs, script, version=reported)).name == expected


def test_a_title_may_deny_that_the_message_is_useful():
    script = script_of(fenced(SCRIPT), fenced(f"AssertionError: {BROKEN}"), title="flip gives no useful error message")
    clearer = ran("", replace(NO_AXIS, lines=(4,)), reached=(1, 3, 4))
    assert judge(*matrix({"2.13.0": clearer}, script)).name == "not-reproduced"


@pytest.mark.parametrize(
    ("pasted", "newest", "expected"),
    [
        ("free(): invalid size\nAborted", (), "inconclusive"),
        ("free(): invalid size\nAborted", (replace(NO_AXIS, lines=(4,)),), "fixed"),
        ("Floating point exception", (), "fixed"),
    ],
)
def test_only_an_error_shows_that_the_heap_is_no_longer_damaged(pasted, newest, expected):
    crash = ran(end="signalled", signal="SIGABRT", reached=(1, 3, 4))
    runs = {"2.4.1": crash, "2.13.0": ran("", *newest, reached=(1, 3, 4))}
    assert judge(*matrix(runs, script_of(fenced(SCRIPT), fenced(pasted), title="flip crashes"))).name == expected


def test_it_raises_means_the_internal_assert_and_not_the_check_that_replaced_it():
    old, new = (
        ran("", error(message=text, line=4), reached=(1, 3, 4))
        for text in (f"INTERNAL ASSERT FAILED: {BROKEN}", "the axis must be an input")
    )
    assert judge(*matrix({"2.4.1": old, "2.13.0": new}, script_of(fenced(SCRIPT), title="flip raises"))).name == "fixed"


def test_a_long_title_may_quote_the_start_of_a_long_message():
    title = f"Flipping a view of a view goes well on Mondays, but now it is all '{BROKEN} again'"
    raised = error(message=f"{BROKEN} again (hint: pass the size, or mark the dimension as static first)", line=4)
    runs = {"2.4.1": ran("", raised, reached=(1, 3, 4)), "2.13.0": ran(reached=(1, 3, 4))}
    assert judge(*matrix(runs, script_of(fenced(SCRIPT), title=title))).name == "fixed"
