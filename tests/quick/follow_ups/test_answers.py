"""What the bot says of a runner's follow-ups, and what it does not believe."""

from dataclasses import replace

import pytest

from reprobot.judging.follow_ups import confirmed_test, judge_patch
from reprobot.judging.judge import judge
from reprobot.rendering.comment import render
from reprobot_core.follow_ups import CompilerStep, CrashStacks, Culprit, PatchRuns, RegressionTest
from reprobot_core.patch import FileChange, Patch
from tests.support.runs import bad, cell, error, matrix, other, ran

PATCH = Patch(12, "c0ffee" * 6, (FileChange("torch/fold.py"),))
OLD, NEW = cell("2.8.0"), cell("2.13.0")


def comment(runs=None, **found):
    plan, (results,) = matrix(runs or {OLD: ran(), NEW: bad()})
    results = [replace(results, **found)]
    return render(plan, results, judge(plan, results))


@pytest.mark.parametrize(
    ("shown", "trial", "answer"),
    [
        (bad(), PatchRuns(NEW, "", (bad(),), (ran(),)), "fixes"),
        (bad(), PatchRuns(NEW, "", (bad(),), (bad(),)), "no-effect"),
        (bad(), PatchRuns(NEW, "", (bad(),), (other(),)), "other-error"),
        (bad(), PatchRuns(NEW, "", (bad(),), (ran(reached=(1,)),)), "other-error"),
        (bad(), PatchRuns(NEW, "", (ran(),), (ran(),)), "not-applicable"),
        (bad(), PatchRuns(NEW, "", (bad(),), ()), "not-applicable"),
        (bad(), PatchRuns(NEW, "it does not fit"), "not-applicable"),
        (bad(), None, "not-applicable"),
        (ran(), PatchRuns(NEW, "", (bad(),), (ran(),)), "not-applicable"),
        ([bad(), ran()], PatchRuns(NEW, "", (bad(),), (ran(),)), "not-applicable"),
        ([bad(), ran()], PatchRuns(NEW, "", (bad(),), (ran(),) * 6), "fixes"),
    ],
)
def test_a_patch(shown, trial, answer):
    plan, (results,) = matrix({NEW: shown}, patch=PATCH)
    verdict, results = judge(plan, [results]), [replace(results, patch_runs=trial)]
    assert judge_patch(plan, results, verdict).answer == answer
    assert judge(plan, results) == verdict
    assert "Pull request #12 at `c0ffeec0ffee`" in render(plan, results, verdict).partition("<details")[0]


@pytest.mark.parametrize(
    ("with_it", "without_it", "is_named"), [(bad(), ran(), True), (ran(), ran(), False), (bad(), other(), False)]
)
def test_a_step_is_named_only_with_one_run_each_way(with_it, without_it, is_named):
    culprit = Culprit(NEW, CompilerStep("lowering", "aten.fold.default"), with_it, without_it)
    assert ("the lowering of `aten.fold`: with that alone off" in comment(culprit=culprit)) == is_named


def test_the_innermost_telling_frame_is_linked_at_the_versions_tag():
    frames = ("torch/_inductor/ir.py:outer", "torch/_inductor/fold.py:lower", "torch/_dynamo/exc.py:unimplemented")
    failing = ran("", error(frames=frames, frame_lines=(5, 41, 7)))
    link = "https://github.com/pytorch/pytorch/blob/v2.13.0/torch/_inductor/fold.py#L41"
    assert f"It fails in `lower` ([`torch/_inductor/fold.py:41`]({link}))." in comment({NEW: failing})
    assert "/blob/" not in comment({"2.14.0.dev20260101": failing})


def test_a_forged_frame_is_no_link():
    stacks = CrashStacks(NEW, ("torch/x.py:1:f`](http://canary) @canary", "torch/../y.py:2:g"), ("at::fold",))
    text = comment(crash_stacks=stacks)
    assert "``f`](http://canary) @canary``" in text.replace("`` ", "``").replace(" ``", "``")
    assert "blob/v2.13.0/torch/.." not in text
    assert "at::fold" in text


@pytest.mark.parametrize(
    ("fails_on", "passes_on", "is_shown"), [(NEW, OLD, True), (OLD, NEW, False), (NEW, NEW, False)]
)
def test_a_test_is_shown_only_for_the_cells_that_the_matrix_bears_out(fails_on, passes_on, is_shown):
    text = comment(regression_test=RegressionTest("def test_fold(self): ...", fails_on, passes_on))
    assert ("It fails on torch 2.13.0 and passes on 2.8.0" in text) == is_shown == ("test_fold" in text)


def test_a_difference_that_is_only_rounding_gets_no_test():
    plan, (results,) = matrix({OLD: ran(), NEW: bad()})
    results, verdict = [replace(results, regression_test=RegressionTest("...", NEW, OLD))], judge(plan, [results])
    assert confirmed_test(results, verdict)
    assert confirmed_test(results, replace(verdict, name="expected-numerics")) is None
