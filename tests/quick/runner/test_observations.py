from hypothesis import given, settings
from hypothesis import strategies as st

from reprobot_core import formats
from reprobot_core.results import CellResult, Results
from reprobot_runner.observations import observe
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
