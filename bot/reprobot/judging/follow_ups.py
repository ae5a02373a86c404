"""Checks what a runner found on the way to a fix against the same predicate as everything else."""

from collections.abc import Sequence
from dataclasses import dataclass

from reprobot.judging.verdict import Verdict
from reprobot_core.follow_ups import CompilerStep
from reprobot_core.judged_cells import MISS_CHANCE, JudgedCell, hit_rate
from reprobot_core.observation import Raised
from reprobot_core.patch import PatchAnswer
from reprobot_core.plan import Cell, Plan
from reprobot_core.predicate.messages import is_quoted_error
from reprobot_core.results import Results
from reprobot_core.variations import judge_variation


@dataclass(frozen=True)
class JudgedPatch:
    answer: PatchAnswer
    # A phrase of ours. Text that the patch or the script chose stands in backticks.
    reason: str
    # The version of torch or the library that it was laid over; empty if it never was.
    version: str = ""


def confirmed_step(plan: Plan, results: Sequence[Results], verdict: Verdict) -> tuple[CompilerStep, str] | None:
    """Return the compiler's step at fault and the torch version, if the runs with and without it bear that out."""
    for culprit in filter(None, (found.culprit for found in results)):
        if verdict.name != "expected-numerics" and (base := showing_cell(verdict, culprit.cell)):
            runs = (culprit.with_it, culprit.without_it)
            outcomes = [judge_variation(plan.report.scripts[0], verdict.matrix, base, run).outcome for run in runs]
            return (culprit.step, base.torch or base.version) if outcomes == ["reproduced", "clean"] else None
    return None


def judge_patch(plan: Plan, results: Sequence[Results], verdict: Verdict) -> JudgedPatch | None:
    """Return what the plan's patch does to the symptom. None if there is no patch, or its job is still running."""
    if plan.patch is None or (plan.cells and plan.report.scripts[0].device in verdict.pending):
        return None
    if plan.patch.refusal:
        return JudgedPatch("not-applicable", plan.patch.refusal)
    trial = next(filter(None, (found.patch_runs for found in results)), None)
    base = showing_cell(verdict, trial.cell) if trial else None
    if trial is None or base is None:
        why = "its runs did not finish" if verdict.matrix.showing else "no version that ran shows the symptom"
        return JudgedPatch("not-applicable", why)
    version = "" if plan.patch.build else base.version
    if trial.conflict:
        return JudgedPatch("not-applicable", trial.conflict, version)
    script, matrix = plan.report.scripts[0], verdict.matrix
    before, after = (
        [judge_variation(script, matrix, base, run, runs, off) for run in runs]
        for runs, off in ((trial.unpatched, None), (trial.patched, trial.patched_uncompiled))
    )
    if all(found.outcome != "reproduced" for found in before):
        return JudgedPatch("not-applicable", "the symptom did not show in the control run without it", version)
    if any(found.outcome == "reproduced" for found in after):
        return JudgedPatch("no-effect", "the symptom still shows", version)
    clean = [found for found in after if found.outcome == "clean"]
    if other := next((found for found in after if found.outcome != "clean" and not (found.abstains and clean)), None):
        return JudgedPatch("other-error", other.reason, version)
    if not clean or (1 - hit_rate(matrix.cells, base.cell)) ** len(clean) > MISS_CHANCE:
        return JudgedPatch("not-applicable", "the symptom is too rare for these runs to rule it out", version)
    return JudgedPatch("fixes", clean[0].reason, version)


def confirmed_test(results: Sequence[Results], verdict: Verdict) -> tuple[str, JudgedCell, JudgedCell] | None:
    """Return the regression test with the cells on which it fails and passes, if the verdict calls that a bug."""
    judged = {found.cell: found for found in verdict.matrix.history()}
    for test in filter(None, (found.regression_test for found in results)):
        bad, good = showing_cell(verdict, test.fails_on), judged.get(test.passes_on)
        if bad and good and good.outcome == "clean" and verdict.name in ("fixed", "regression"):
            return test.source, bad, good
    return None


def showing_cell(verdict: Verdict, cell: Cell) -> JudgedCell | None:
    """Return the judged cell if it shows the symptom in this run. A runner may name any cell."""
    return next((found for found in verdict.matrix.showing if found.cell == cell and found.run), None)


def stacks_of(results: Sequence[Results], verdict: Verdict) -> tuple[JudgedCell | None, Sequence[str], Sequence[str]]:
    """Return the cell that fails, with its Python and native frames, innermost first."""
    for stacks in filter(None, (found.crash_stacks for found in results)):
        return showing_cell(verdict, stacks.cell), stacks.python, stacks.native
    base = next((found for found in reversed(verdict.matrix.showing) if found.shown), None)
    error = error_of(base, verdict) if base else None
    if error is None or error.own:
        return None, (), ()
    places = zip(error.frames, error.frame_lines, strict=False)
    return base, [frame.replace(":", f":{line}:", 1) for frame, line in places][::-1], ()


def error_of(found: JudgedCell, verdict: Verdict) -> Raised | None:
    """Return the error that is a cell's symptom. A script may have caught it, and printed it among other lines."""
    claim, raised = verdict.matrix.claims[0], found.run.raised if found.run and found.exact else ()
    quoted = (error for error in raised if claim.kind == "output" and is_quoted_error(claim.name, claim.message, error))
    return found.error or (next(quoted, None) if claim.message else None)
