from hypothesis import given, settings
from hypothesis import strategies as st

from reprobot_core import formats
from reprobot_core.results import CellResult, Results
from reprobot_runner.execution.observations import observe
from reprobot_runner.sandboxes.interface import Execution
from tests.support.runs import cell

NAMES = [
    "reached",
    "raised",
    "printed",
    "tests",
    "conditions",
    "line",
    "names",
    "message",
    "layout",
    "expression",
    "mass",
    "warning",
    "compiler_event",
    "kind",
    "exited_at",
]
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=4),
    max_leaves=8,
)
nearly_right = st.builds(
    lambda text, mass: {"printed": {"line": 1, "expression": text, "layout": "", "mass": mass}},
    st.sampled_from(["\ud800", "\x00", "y"]),
    st.floats(),
)


def observed(*events):
    return observe(Execution("exited", 0, "", 0.1, "", events), seed=0)


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.lists(nearly_right | st.dictionaries(st.sampled_from(NAMES), anything), min_size=1, max_size=4))
def test_whatever_a_script_forges_the_results_file_still_opens(events):
    results = Results("hash", "cpu", cells=(CellResult(cell("2.8.0"), (observed(*events),)),))
    assert formats.load(Results, formats.dump(results), "results.json") == results


def test_a_cut_keeps_the_trouble():
    def comparison(agree):
        return {"comparison": {"line": 1, "left": "a", "right": "b", "how": "checked", "agree": agree}}

    run = observed(*[comparison(True)] * 500, comparison(False))
    assert (len(run.comparisons), run.comparisons[-1].agree) == (100, False)


def test_a_harness_that_said_nothing_gave_no_run():
    assert observed() is None
    assert not observed({"reached": 1}).complete


def test_what_the_supervisor_adds_does_not_show_that_the_script_began():
    assert observe(Execution("timeout", -9, "", 9.0, "", ({"killed_at": 0}, {"interference": "stdin"})), 0) is None


def test_cut_events_are_an_interference_and_leave_the_run_complete():
    run = observe(Execution("exited", 0, "", 0.1, "", ({"unraised": 0},), events_cut=True), 0)
    assert (run.interference, run.complete) == (("output-cap",), True)


def test_a_cut_keeps_the_widest_gap():
    def comparison(gap):
        return {"comparison": {"line": 1, "left": "a", "right": "b", "how": "checked", "agree": False, "gap": gap}}

    assert observed(*[comparison(1e-7)] * 150, comparison(0.5)).comparisons[-1].gap == 0.5


def test_one_break_is_one_event_with_all_its_reasons():
    def event(kind, line, reason, count=1):
        return {"compiler_event": {"kind": kind, "line": line, "function": "f", "reason": reason, "count": count}}

    run = observed(
        event("graph-break", 3, "item"),
        event("recompile", 2, "size"),
        event("graph-break", 3, "print"),
        event("recompile", 2, "", count=5),
        event("no such kind", 2, ""),
    )
    assert [(found.kind, found.reason, found.count) for found in run.compiler_events] == [
        ("graph-break", "item\nprint", 1),
        ("recompile", "size", 5),
    ]
