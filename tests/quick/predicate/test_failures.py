import pytest

from reprobot_core import observation
from reprobot_core.observation import Comparison, Conditions
from reprobot_core.predicate import Context, shows
from reprobot_core.report import Script
from reprobot_core.symptom import Symptom
from tests.support.runs import FAILING, MESSAGE, bad, error, other, ran

SOURCE = "x = make()\ny = use(x)\nprint(y)\n"


def outcome(symptom, run, script=None, **context):
    return shows(Script(SOURCE, symptom, **script or {}), run, Context(**context)).outcome


@pytest.mark.parametrize(
    ("quoted", "seen"),
    [
        (
            'n > 0 INTERNAL ASSERT FAILED at "/src/aten/Fold.cpp":12, sizes',
            'n > 0 INTERNAL ASSERT FAILED at "../a/Fold.cpp":9, sizes',
        ),
        ("shape [3, 4] is invalid for input of size 10", "shape [5, 6] is invalid for input of size 7"),
        ("'Fold' object has no attribute 'rows'. Did you mean: 'row'?", "'Fold' object has no attribute 'rows'"),
        ("cannot fold a \x1b[1msparse\x1b[0m view", "cannot fold a sparse view"),
        ("backend='inductor' raised:\nKeyError: 'buf3'\n\nSet TORCH_LOGS to see more", "KeyError: 'buf17'"),
        (
            "expected a dense view but got a strided one",
            "Caught RuntimeError in worker 0.\nRuntimeError: expected a dense view but got a strided one",
        ),
    ],
)
def test_a_message_may_drift(quoted, seen):
    assert outcome(Symptom("exception", "RuntimeError", quoted), ran("", error(message=seen))) == "reproduced"


@pytest.mark.parametrize(
    ("quoted", "seen"),
    [
        ("\"fold_cpu\" not implemented for 'Half'", "\"sort_cpu\" not implemented for 'Half'"),
        ("module 'torch.fx' has no attribute 'fold'", "module 'torch.fx' has no attribute 'Graph'"),
        ("backend='inductor' raised:\nKeyError: 'buf3'", "backend='inductor' raised:\nTypeError: no len"),
        (
            "a > 0 INTERNAL ASSERT FAILED at x.cpp:1, please report a bug to PyTorch. rank",
            "ok INTERNAL ASSERT FAILED at y.cpp:1, please report a bug to PyTorch.",
        ),
    ],
)
def test_another_message_is_another_error(quoted, seen):
    assert outcome(Symptom("exception", "RuntimeError", quoted), ran("", error(message=seen))) == "other-error"


def test_the_error_is_found_behind_a_wrapper_when_caught_and_when_only_printed():
    symptom = FAILING.symptom
    assert outcome(symptom, ran("", error("Wrapper", "failed", behind=(("RuntimeError", MESSAGE),)))) == "reproduced"
    assert outcome(symptom, ran("", error(caught=True))) == "reproduced"
    assert outcome(symptom, ran(f"worker said: {MESSAGE}")) == "reproduced"


def test_the_exit_code_plays_no_part():
    assert outcome(FAILING.symptom, ran("fine", exit_code=1)) == "clean"
    assert outcome(FAILING.symptom, other()) == "other-error"


@pytest.mark.parametrize(
    ("run", "context"),
    [
        (ran("", error("TypeError", "something else", caught=True)), {}),
        (ran("Traceback (most recent call last):\nOSError: in a thread"), {}),
        (ran(reached=(1,)), {"witness": bad()}),
        (ran(conditions=Conditions()), {"device": "cuda"}),
        (ran(complete=False), {}),
    ],
)
def test_a_run_that_never_put_it_to_the_test_is_not_clean(run, context):
    assert outcome(FAILING.symptom, run, **context) in ("other-error", "inconclusive")


def test_a_tight_check_failing_on_rounding_is_not_the_gross_error_that_was_reported():
    symptom = Symptom("exception", "AssertionError", "values differ\nGreatest absolute difference: 40.0")
    failed = error("AssertionError", "values differ", own=True)
    checked = lambda gap: ran("", failed, comparisons=(Comparison(2, "a", "b", "checked", False, gap),))  # noqa: E731
    assert outcome(symptom, checked(25.0)) == "reproduced"
    assert outcome(symptom, checked(2e-5)) == "inconclusive"


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (ran(end="signalled", signal="SIGSEGV"), "reproduced"),
        (ran(end="signalled", signal="SIGABRT"), "reproduced"),
        (ran(end="signalled", signal="SIGFPE"), "other-error"),
        (ran("", error("ValueError", "size must be positive")), "clean"),
        (ran("", error("ValueError", "size must be positive", line=1), reached=(1,)), "other-error"),
        (ran("", error(message="\"use\" not implemented for 'Half'")), "other-error"),
        (ran("", error(message="n INTERNAL ASSERT FAILED")), "other-error"),
        (ran(end="timeout"), "timeout"),
        (ran("3"), "clean"),
    ],
)
@pytest.mark.parametrize("witness", [None, ran(end="signalled", signal="SIGSEGV")])
def test_a_crash(run, expected, witness):
    assert outcome(Symptom("signal", "SIGSEGV"), run, witness=witness) == expected


def test_a_hang_must_be_at_the_accused_line():
    assert outcome(Symptom("hang", line=2), ran(end="timeout")) == "reproduced"
    assert outcome(Symptom("hang", line=2), ran(end="timeout", reached=(1,))) == "timeout"
    assert outcome(Symptom("hang"), ran()) == "clean"


def test_enough_memory_proves_nothing_alone():
    symptom, starved = Symptom("out-of-memory"), ran(end="out-of-memory")
    assert outcome(symptom, starved) == "reproduced"
    assert outcome(symptom, ran()) == "inconclusive"
    assert outcome(symptom, ran(), witness=starved) == "clean"


def test_a_missing_error():
    symptom = Symptom("missing-error")
    assert outcome(symptom, ran("0.5")) == "reproduced"
    assert outcome(symptom, ran("", error("ValueError", "must be positive"))) == "clean"
    assert outcome(symptom, other()) == "other-error"
    assert outcome(symptom, ran("", error("AssertionError", "ValueError not raised", own=True))) == "reproduced"


def test_a_quoted_error_can_be_the_correct_one():
    symptom = Symptom("missing-error", "RuntimeError", MESSAGE, actual=("compiled gave 4",))
    refused = error(caught=True)
    assert outcome(symptom, ran("compiled gave 4", refused, unraised=1)) == "reproduced"
    assert outcome(symptom, ran("compiled gave 4", error())) == "reproduced"
    assert outcome(symptom, ran("", refused, refused)) == "clean"


@pytest.mark.parametrize(
    ("tally", "raised", "expected"),
    [
        ({"failed": 1}, [error("AssertionError", "reworded since", caught=True)], "reproduced"),
        ({"failed": 1}, [error("AttributeError", "has no attribute", caught=True)], "other-error"),
        ({"passed": 3}, [], "clean"),
        ({"passed": 3, "broken": 1}, [], "other-error"),
        ({"skipped": 2}, [], "inconclusive"),
        ({}, [], "inconclusive"),
    ],
)
def test_a_test_command(tally, raised, expected):
    run = ran("", *raised, tests=observation.TestTally(**tally))
    symptom = Symptom("test-failure", "AssertionError", "tensors differ")
    assert outcome(symptom, run, {"test_command": ("pytest", "test/test_a.py")}) == expected


def test_an_internal_assert_may_be_quoted_without_its_place():
    seen = error(message='plan INTERNAL ASSERT FAILED at "/a/b/c.cpp":7, please report a bug to PyTorch.')
    assert outcome(Symptom("exception", "RuntimeError", "plan INTERNAL ASSERT FAILED"), ran("", seen)) == "reproduced"


def test_a_refusal_ends_a_crash_but_a_compiler_giving_up_does_not():
    crash = Symptom("signal")
    giving_up = observation.Raised(("Unsupported", "RuntimeError"), "cannot trace it", (2,))
    assert outcome(crash, ran("", error(message="an empty view is not supported"))) == "clean"
    assert outcome(crash, ran("", giving_up)) == "other-error"


def test_the_error_that_the_reporter_asks_for_is_clean():
    symptom = Symptom("exception", "KeyError", "no such axis", wanted="ValueError")
    assert outcome(symptom, ran("", error("ValueError", "the axis must be 0 or 1"))) == "clean"
    assert outcome(symptom, ran("", error("TypeError", "the axis must be an int"))) == "other-error"


def test_an_error_that_the_reporter_saw_is_not_the_missing_one():
    symptom = Symptom("missing-error", actual=(f"caught {MESSAGE}", "a line of prose"))
    assert outcome(symptom, ran(f"caught {MESSAGE}", error(caught=True))) == "inconclusive"


def test_a_refusal_in_new_words_on_the_same_line():
    old = "\"fold_cpu\" not implemented for 'Bool'"
    symptom, witness = Symptom("exception", "RuntimeError", old), ran("", error(message=old))
    assert outcome(symptom, ran("", error(message="fold does not support bool")), witness=witness) == "reproduced"
    assert outcome(symptom, ran("", error(message="sort does not support bool")), witness=witness) == "other-error"


def test_the_correct_error_is_clean_where_another_version_raises_none():
    symptom = Symptom("missing-error", "RuntimeError", MESSAGE)
    assert (outcome(symptom, bad()), outcome(symptom, bad(), witness=ran())) == ("inconclusive", "clean")


def test_a_division_fault_that_a_library_turns_into_an_abort():
    aborted = {"end": "signalled", "signal": "SIGABRT"}
    assert outcome(Symptom("signal", "SIGFPE"), ran("gmp: overflow", **aborted)) == "reproduced"
    assert outcome(Symptom("signal", "SIGFPE"), ran(**aborted)) == "other-error"


def test_a_failure_that_the_report_does_not_name_is_gone_only_where_it_was_seen():
    assert (outcome(Symptom("exception"), ran()), outcome(Symptom("exception"), ran(), witness=bad())) == (
        "inconclusive",
        "clean",
    )


@pytest.mark.parametrize(
    "symptom",
    [
        Symptom("hang"),
        Symptom("out-of-memory"),
        Symptom("warning", "UserWarning", "folding a view copies it"),
        Symptom("log", actual=("INFO: folding a view copies it",)),
    ],
)
def test_catching_a_missing_api_is_no_cure(symptom):
    absent = error("AttributeError", "module 'torch' has no attribute 'fold'", caught=True)
    assert outcome(symptom, ran("", absent), witness=ran()) == "other-error"
    assert outcome(symptom, ran("", absent), witness=ran("", absent)) == "clean"


def test_a_hang_that_the_scripts_own_watchdog_ends_is_not_gone():
    alarm = observation.Raised(("TimeoutError", "OSError", "Exception"), "stuck", (2,), caught=True, own=True)
    assert outcome(Symptom("hang"), ran("stuck", alarm)) == "other-error"


def test_a_script_that_leaves_before_the_accused_code_is_not_clean():
    usage = "usage: repro.py [-h] --size SIZE\nrepro.py: error: the following arguments are required: --size\n"
    assert outcome(FAILING.symptom, ran(usage, exit_code=2)) == "inconclusive"
    accused = Symptom("exception", "RuntimeError", MESSAGE, line=2)
    assert outcome(accused, ran("needs AVX-512, skipping", reached=(1,))) == "inconclusive"
    assert outcome(accused, ran(reached=(1, 2, 3))) == "clean"


@pytest.mark.parametrize(
    ("output", "enough", "expected"),
    [
        ("", 1, "reproduced"),
        ("lib/fx.py:2: UserWarning: a faster mode exists", 1, "reproduced"),
        ("repro.py:2: UserWarning: no rows are left", 1, "clean"),
        ("repro.py:2: UserWarning: no rows are left", 2, "reproduced"),
        ("repro.py:2: UserWarning: no rows are left", 0, "reproduced"),
        ("repro.py:2: UserWarning: use is deprecated", 1, "reproduced"),
    ],
)
def test_a_new_warning_answers_a_wish_for_one(output, enough, expected):
    assert outcome(Symptom("missing-error", enough_warnings=enough), ran(output)) == expected


@pytest.mark.parametrize(
    ("seen", "expected"),
    [("Attempted to call fold_rows, which is skipped", "reproduced"), ("call_function sort_rows", "other-error")],
)
def test_a_graph_break_is_known_by_what_it_names(seen, expected):
    symptom = Symptom("exception", "Unsupported", "call_function fold_rows in skip list [TensorVariable()]")
    assert outcome(symptom, ran("", error("Unsupported", seen))) == expected


@pytest.mark.parametrize(
    ("source", "expected"), [("x.tag = 1\ny.tag", "reproduced"), ("x = 1\ny.tag\nx.tag = 1", "other-error")]
)
def test_an_attribute_that_the_script_sets_is_no_missing_api(source, expected):
    run = ran("", error("AttributeError", "'Tensor' object has no attribute 'tag'"))
    assert shows(Script(source, Symptom("exception", line=2)), run).outcome == expected


@pytest.mark.parametrize("kind", ["hang", "exception"])
@pytest.mark.parametrize(("quoted", "expected"), [("3.25", "inconclusive"), ("step 1", "clean")])
def test_a_run_that_ends_as_the_reporter_s_did_is_not_clean(kind, quoted, expected):
    symptom = Symptom(kind, message="it went badly wrong" * (kind == "exception"), actual=(quoted,))
    run = ran("step 1\nloss 3.25", printed=(observation.Printed(2, "loss", "float[]"),))
    assert outcome(symptom, run) == expected


@pytest.mark.parametrize(
    ("printed", "expected"), [("status -11", "reproduced"), ("status 1", "clean"), ("", "inconclusive")]
)
def test_a_child_s_crash_is_read_from_the_status_that_the_script_prints(printed, expected):
    script = Script("import subprocess\nrun()\n", Symptom("signal", actual=("status -11",)))
    assert shows(script, ran(printed), Context(witness=ran("status -11"))).outcome == expected


def test_one_attempt_fewer_gets_through_than_on_another_version():
    fewer, more = (ran("", error(caught=True), unraised=count) for count in (1, 2))
    assert outcome(Symptom("missing-error"), more, siblings=(fewer,)) == "reproduced"
    assert outcome(Symptom("missing-error"), fewer, siblings=(more,)) == "inconclusive"


def test_a_quoted_error_that_spreads_to_another_attempt_may_have_been_the_control():
    symptom = Symptom("exception", "RuntimeError", MESSAGE, actual=("second: no error",))
    as_quoted, stricter = ran("second: no error", error(caught=True), unraised=1), ran("", error(caught=True))
    assert outcome(symptom, as_quoted, siblings=(stricter,)) == "reproduced"
    assert outcome(symptom, stricter, siblings=(as_quoted,)) == "inconclusive"


def test_a_script_that_records_its_warnings_is_not_clean_for_showing_none():
    script = Script("with catch_warnings(record=True):\n    use()", Symptom("warning", "UserWarning"))
    assert shows(script, ran()).outcome == "inconclusive"
