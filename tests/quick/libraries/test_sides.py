"""Planning, bisection, the verdict and the headline with a library under test, on runs that a rule makes up."""

from dataclasses import replace

import pytest

from reprobot.judging.judge import judge
from reprobot.judging.sides import side_of
from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.planning.planner import plan as make_plan
from reprobot.planning.releases import Release
from reprobot.rendering.comment import render
from reprobot_core.errors import Fault
from reprobot_core.formats import plan_hash
from reprobot_core.library import Library
from reprobot_core.matrix import build_matrix
from reprobot_core.report import Report
from reprobot_core.results import Build, CellResult, Commit, Problem, Results
from reprobot_core.versions import order
from reprobot_runner.investigations import bisect
from tests.support.runs import FAILING, bad, other, ran

TORCH = tuple(Release(f"2.{minor}.0", None) for minor in range(1, 10))
RELEASES = tuple(Release(name, None) for name in ("0.9.0", "1.0.0", "1.1.0", "1.1.1", "1.2.0.post0", "1.3.0"))
KIT = Library("kit", ("kit",))
REPORT = Report("runnable", (replace(FAILING, imports=("kit",)),), version="2.7.0", library_version="1.0.0")
COMMITS = [Commit(f"{at:x}" * 40, at, f"Change {at}") for at in range(10)]


def planned(library=KIT, options=None, **report):
    return make_plan(replace(REPORT, **report), Defaults(library=library), options or Options(), TORCH, RELEASES)


def pairs(plan):
    return [(cell.library, cell.torch) for cell in plan.cells]


class Bench:
    """Stands in for the cell runner and the repository. `rule` gives a cell's run or problem."""

    def __init__(self, plan, rule):
        self.plan, self.rule, self.results = plan, rule, Results(plan_hash(plan), "cpu", complete=True)
        self.repositories = self
        self.run(plan.cells)

    say = close_sandbox = commit = lambda self, *_: None
    worker = history = lambda self, _: self
    commits = lambda self, old, new: COMMITS  # noqa: E731

    def record(self, **changes):
        self.results = replace(self.results, **changes)

    def run(self, cells, times=1):
        for cell in set(cells) - {result.cell for result in self.results.cells}:
            seen = self.rule(cell)
            result = CellResult(cell, (), seen) if isinstance(seen, Problem) else CellResult(cell, (seen,))
            self.record(cells=(*self.results.cells, result))

    @property
    def matrix(self):
        return build_matrix(self.plan, self.results.cells, {})


def answer(plan, rule, builds=()):
    bench = Bench(plan, rule)
    bisect.investigate(bench)
    results = [replace(bench.results, builds=builds)]
    verdict = judge(plan, results)
    return verdict, render(plan, results, verdict).partition("<details")[0]


def failing_if(condition):
    return lambda cell: bad() if condition(cell) else ran()


def test_one_side_is_varied_at_a_time():
    plan = planned(replace(KIT, git="somewhere"), good_library_versions=("0.9",))
    along_library = [(name, "2.7.0") for name in ("0.9.0", "1.0.0", "1.3.0", "main")]
    assert pairs(plan) == [*along_library, ("1.0.0", "2.3.0"), ("1.0.0", "2.9.0")]
    assert plan.packages == ()


def test_named_versions_are_exactly_those():
    plan = planned(options=Options(library=("1.1", "1.2.0", "latest", "7.0.0")))
    assert pairs(plan) == [(name, "2.7.0") for name in ("1.1.1", "1.2.0.post0", "1.3.0", "7.0.0")]
    assert plan.releases == ()


def test_a_source_build_gets_the_releases_on_both_sides():
    assert {name for name, _ in pairs(planned(library_version="1.1.0.dev0"))} == {"1.0.0", "1.1.0", "1.3.0"}


def test_a_script_without_the_library_is_planned_as_if_there_were_none():
    assert planned(scripts=(FAILING,)) == planned(None, scripts=(FAILING,))


@pytest.mark.parametrize(
    ("library", "version", "scripts", "said"),
    [
        (KIT, "newest", REPORT.scripts, "'newest' is not a version of kit"),
        (None, "1.0", REPORT.scripts, "No library is under test"),
        (KIT, "1.0", (FAILING,), "does not import kit"),
    ],
)
def test_versions_that_cannot_be_meant_are_refused(library, version, scripts, said):
    with pytest.raises(Fault, match=said):
        planned(library, Options(library=(version,)), scripts=scripts)


def test_bisection_finds_the_release_with_the_fix():
    verdict, text = answer(planned(), failing_if(lambda cell: order(cell.library) < order("1.2")))
    assert (verdict.name, side_of(verdict)) == ("fixed", "library")
    assert text.startswith(
        "**Fixed in kit 1.2.0** (last seen in kit 1.1.1). Torch makes no difference: kit 1.0.0 shows"
    )
    assert "| 1.2.0, 1.3.0 | 2.7.0 | ✅ clean |\n| 1.0.0 | 2.3.0, 2.9.0 | ❌ reproduced |" in text


def test_a_break_that_comes_with_torch_is_named_so():
    verdict, text = answer(planned(), failing_if(lambda cell: cell.torch >= "2.6"))
    assert (verdict.name, side_of(verdict)) == ("reproduced", "torch")
    assert text.startswith(
        "**Breaks from torch 2.6.0, with every version of kit tried** (kit 1.0.0 and 1.3.0; torch 2.5.0"
    )


def test_a_symptom_that_a_later_torch_ends_is_no_fix_of_the_librarys():
    verdict, text = answer(planned(), failing_if(lambda cell: cell.torch < "2.8"))
    assert verdict.name == "reproduced"
    assert text.startswith("**Gone from torch 2.8.0. On torch 2.7.0 it shows with every version of kit tried**")


def test_a_symptom_only_on_an_older_torch_than_the_reporters_is_no_verdict():
    assert answer(planned(), failing_if(lambda cell: cell.torch < "2.5"))[0].name == "inconclusive"


def test_clean_runs_prove_nothing_without_the_reporters_version():
    verdict, text = answer(
        planned(), lambda cell: Problem("skipped", "No wheel.") if cell.library == "1.0.0" else ran()
    )
    assert verdict.name == "inconclusive"
    assert "**kit 1.0.0 did not run:** No wheel." in text


def test_a_change_across_two_torch_versions_is_not_pinned_on_the_library():
    plan = planned(options=Options(library=("1.0.0", "1.3.0")))
    moved = Build(plan.cells[-1].environment, "2.9.0", "3.11", "PyPI")
    verdict, text = answer(plan, failing_if(lambda cell: cell.library == "1.0.0"), (moved,))
    assert side_of(verdict) == "either"
    assert "different torch versions, 2.7.0 and 2.9.0, so the change may be torch's" in text


def test_a_pair_that_ran_twice_has_one_row():
    plan = planned()
    moved = Build(plan.cells[0].environment, "2.3.0", "3.11", "PyPI")
    assert answer(plan, failing_if(lambda cell: True), (moved,))[1].count("2.3.0 | ❌") == 1


@pytest.mark.parametrize(("torch", "is_said"), [("2.7.0", False), ("2.9.0", True)])
def test_it_says_so_if_the_reporters_torch_did_not_run(torch, is_said):
    _, text = answer(planned(options=Options(torch=(torch,))), failing_if(lambda cell: False))
    assert ("The reporter's torch (2.7.0) was not tried." in text) == is_said


def fixed_at(position, undecided=()):
    def rule(cell):
        at = int(cell.commit[0], 16) if cell.commit else 9 * (cell.library == "main")
        return other() if cell.commit and at in undecided else ran() if at >= position else bad()

    return rule


@pytest.mark.parametrize("position", range(1, 10))
def test_bisection_finds_the_commit_wherever_it_is(position):
    _, text = answer(planned(replace(KIT, git="somewhere")), fixed_at(position))
    opening = "**Fixed on main, not yet released** (last seen in kit 1.3.0)."
    assert text.startswith(f"{opening} It was fixed by commit `{str(position) * 7}`: `Change {position}`.")


def test_commits_that_tell_neither_way_leave_a_range():
    _, text = answer(planned(replace(KIT, git="somewhere")), fixed_at(5, undecided=(4, 5)))
    assert "It was fixed by one of the 3 commits after `3333333`, up to `6666666`." in text


def test_no_commit_is_named_if_the_sources_behave_unlike_the_release():
    with pytest.raises(Fault, match="do not show the change"):
        answer(planned(replace(KIT, git="somewhere")), failing_if(lambda cell: cell.library != "main"))


def test_a_runner_cannot_add_versions_that_the_plan_does_not_allow():
    plan = planned()
    bench = Bench(plan, failing_if(lambda cell: True))
    bench.rule = lambda cell: ran()
    bench.run([replace(plan.cells[0], library="8.0.0"), replace(plan.cells[0], library="1.3.0", torch="2.9.0")])
    assert judge(plan, [bench.results]).name == "reproduced"


@pytest.mark.parametrize(
    ("reported", "main", "verdict"),
    [
        ("0.8.2", ran(), "inconclusive"),
        ("1.4.0.dev0", Problem("skipped", "It does not build."), "inconclusive"),
        ("1.4.0.dev0", ran(), "not-reproduced"),
        ("1.1.0.dev0", ran(), "not-reproduced"),
    ],
)
def test_another_release_does_not_speak_for_the_reporters(reported, main, verdict):
    plan = planned(replace(KIT, git="somewhere"), library_version=reported)
    assert answer(plan, lambda cell: main if cell.library == "main" else ran())[0].name == verdict
