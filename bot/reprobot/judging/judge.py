"""Turns the runners' results into a verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from packaging.version import Version

from reprobot.judging.behaviours import lettered
from reprobot.judging.causes import find_causes
from reprobot.judging.merging import merged_matrix, results_for
from reprobot.judging.numerics import refereed
from reprobot.judging.runtime_missing import missing_at_run_time
from reprobot.judging.verdict import Verdict
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.library import MAIN, is_commit
from reprobot_core.matrix import Matrix
from reprobot_core.observation import Run
from reprobot_core.plan import Cell, Plan
from reprobot_core.predicate.behaviour import behave_alike
from reprobot_core.predicate.messages import category, line_of
from reprobot_core.report import Missing, Need
from reprobot_core.results import Results
from reprobot_core.symptom import Symptom
from reprobot_core.versions import is_version, matching_versions, order
from reprobot_core.vocabulary import Device, VerdictName


def judge(
    plan: Plan,
    results: Sequence[Results],
    pending: tuple[Device, ...] = (),
    earlier: Sequence[JudgedCell] = (),
    settled: Symptom | None = None,
) -> Verdict:
    """Work out the verdict. `earlier` holds the cells of earlier runs of the same script, without their runs.

    `settled` is the claim that those were judged by, if these runs are to be judged by it too.
    """
    report = plan.report
    if report.status != "runnable":
        return Verdict(report.status, missing=report.missing, needs=report.needs)
    ours = results_for(plan, results)
    done = {found.device for found in ours if found.complete}
    pending = tuple(device for device in plan.devices if device in pending and device not in done)
    matrix = merged_matrix(plan, ours, pending, settled).with_earlier(comparable(plan, earlier))
    script, main = report.scripts[0], matrix.history()
    name = _name(plan, matrix, pending)
    commits = [commit for found in ours for commit in found.commits if is_commit(commit.name)]
    verdict = Verdict(
        name,
        find_causes(script, matrix) if name != "inconclusive" or matrix.rival is None else (),
        matrix=matrix,
        newest=next((found.version for found in reversed(main) if found.decided), ""),
        pending=pending,
        behaviours=lettered(matrix),
        subject=plan.library.name if plan.library else "torch",
        commits=matrix.commit_change(commits) if name in ("fixed", "regression") else None,
    )
    if script.device in pending:
        return refereed(script, ours, verdict)
    if report.missing and name != "error" and not _shows_despite_gaps(matrix):
        return Verdict("needs-repro", missing=report.missing)
    if lacks_the_gpu(plan) and name != "error" and not _is_the_cpus_too(matrix):
        return Verdict("unsupported", needs=report.needs)
    # A clean run on Linux says nothing of the platform that the bug was reported on.
    if report.needs and not lacks_the_gpu(plan) and name in ("not-reproduced", "inconclusive"):
        return replace(verdict, name="unsupported", needs=report.needs)
    if name != "inconclusive":
        return refereed(script, ours, verdict)
    missing = missing_at_run_time(main or [found for found in matrix.cells if found.cell.script == 0])
    if isinstance(missing, Missing):
        return replace(verdict, name="needs-repro", missing=(missing,))
    if script.device == "cuda" and not main:
        return replace(verdict, name="unsupported", needs=(Need("device", "CUDA"),))
    return replace(verdict, name="unsupported", needs=(missing,)) if missing else verdict


def _shows_despite_gaps(matrix: Matrix) -> bool:
    """Whether an incomplete script shows what was quoted. Printed values may be mere inputs, unless sides disagree."""
    disagrees = any(not found.run or not all(one.agree for one in found.run.comparisons) for found in matrix.showing)
    return _was_quoted(matrix) and (disagrees or matrix.claims[0].kind != "output")


def _is_the_cpus_too(matrix: Matrix) -> bool:
    """Whether a script that lacks its GPU shows the reported symptom, and not just what a CPU does with it."""
    is_pasted = matrix.claims[0].kind != "output" or matrix.claims[0].basis == "output"
    is_the_compilers = any(matrix.outcome_with(found, compile="off") == "clean" for found in matrix.showing)
    return (_was_quoted(matrix) and is_pasted) or is_the_compilers


def _was_quoted(matrix: Matrix) -> bool:
    # A cell of an earlier run passed these tests when it was stored.
    return any(found.exact or found.run is None for found in matrix.showing)


def comparable(plan: Plan, earlier: Sequence[JudgedCell]) -> list[JudgedCell]:
    """Return the earlier cells that belong in this plan's matrix: a library's versions are compared on one torch."""
    if plan.library is None:
        return [found for found in earlier if not found.cell.library]
    torch = plan.library.torch
    kept = [found for found in earlier if found.cell.library and (found.cell.torch != torch) == found.cell.other_torch]

    def newest(cells: Iterable[Cell]) -> Version:
        return max((order(cell.library) for cell in cells if is_version(cell.library)), default=order("0"))

    # What `main` did before a release came out says nothing of what follows that release.
    is_outdated = newest(plan.cells) > newest(found.cell for found in kept)
    return [found for found in kept if not (is_outdated and found.cell.library == MAIN)]


def _name(plan: Plan, matrix: Matrix, pending: tuple[Device, ...]) -> VerdictName:
    main = matrix.history()
    outcomes = {found.outcome for found in main}
    waiting = plan.report.scripts[0].device in pending
    if matrix.rival is not None or misses_the_reporters_version(plan, matrix) or may_be_fixed(matrix):
        return "inconclusive"
    if "reproduced" in outcomes:
        if matrix.change is None:
            return "reproduced"
        if matrix.change.after.outcome == "reproduced":
            return "regression"
        is_in_doubt = waiting or contradicts_report(plan, matrix.change.after) or is_partly_fixed(matrix)
        is_in_doubt = is_in_doubt or lacks_the_gpu(plan)
        return "inconclusive" if is_in_doubt else "fixed"
    if shows_only_on_older_torch(plan, matrix):
        return "inconclusive"
    if any(one.cell.script == 0 and one.outcome == "reproduced" and one.cell.compile != "off" for one in matrix.cells):
        return "reproduced"
    if waiting:
        return "inconclusive"
    if "error" in outcomes and outcomes <= {"error", "skipped"}:
        return "error"
    is_clean = _is_clean_throughout(plan, main, matrix.claims[0]) and not lacks_the_reporters_library(plan, main)
    # Where one report has several scripts, the one that does show the symptom may be the one that was meant.
    is_clean = is_clean and not any(one.outcome == "reproduced" and one.cell.as_written for one in matrix.cells)
    return "not-reproduced" if is_clean else "inconclusive"


def contradicts_report(plan: Plan, first_clean: JudgedCell) -> bool:
    """Whether the reporter sees the bug on a version that is no older than the supposed fix."""
    reported = plan.report.version
    if plan.after_the_nightly:
        return order(plan.after_the_nightly) > order(first_clean.version)
    # Without a date, "nightly" may be of any age.
    is_known = is_version(reported) or (reported == "nightly" and bool(plan.report.date))
    return is_known and order(reported) >= order(first_clean.version)


def lacks_the_gpu(plan: Plan) -> bool:
    """Whether a script that also uses CUDA ran on the CPU alone. A fix there says nothing of the GPU."""
    return Need("device", "CUDA") in plan.report.needs


def is_partly_fixed(matrix: Matrix) -> bool:
    """Whether the main script is clean on the newest version, and another of the report's scripts is not."""
    newest = next((found for found in reversed(matrix.history()) if found.decided), None)
    if newest is None or newest.outcome != "clean" or not matrix.showing:
        return False
    return any(matrix.outcome_with(newest, script=other) == "reproduced" for other in range(1, len(matrix.claims)))


def misses_the_reporters_version(plan: Plan, matrix: Matrix) -> bool:
    """Whether a weak claim shows only on other versions than the reporter's own, and so is likely another matter."""
    is_weak = bool(matrix.showing) and matrix.claims[0].basis in ("prose", "runs")
    own = (found for found in matrix.history() if found.version == plan.report.version.partition("+")[0])
    return is_weak and not any(found.exact for found in matrix.showing) and any(one.outcome == "clean" for one in own)


def shows_only_on_older_torch(plan: Plan, matrix: Matrix) -> bool:
    """Return whether a library's symptom takes an older torch than the reporter has, and so may be another matter."""
    reported, change = plan.library.reported_torch if plan.library else "", matrix.torch_change
    if not reported or change is None or matrix.showing:
        return False
    return change.after.outcome == "clean" and order(reported) >= order(change.after.torch)


def lacks_the_reporters_library(plan: Plan, main: Sequence[JudgedCell]) -> bool:
    """Return whether the reporter's version of the library could not be run. Then clean runs prove little."""
    reported = plan.report.version
    if plan.library is None or not is_version(reported):
        return False
    reporters = matching_versions(reported, [found.version for found in main])
    # Whoever names the versions asks about those alone, and then the plan has no releases to bisect.
    if not reporters and not plan.releases:
        return False
    stand_ins = reporters or [MAIN] * (order(reported) > order(plan.latest))
    return not any(found.runs for found in main if found.version in stand_ins)


def may_be_fixed(matrix: Matrix) -> bool:
    """Whether the symptom shows on an older version, and the newest does something new that may be the fix."""
    newest = next((found for found in reversed(matrix.history()) if found.runs), None)
    decided = [found for found in matrix.history() if found.decided]
    if not (newest and newest.run and newest.shown and decided and decided[-1].outcome == "reproduced"):
        return False
    if (reported := decided[-1].error) and (error := newest.run.uncaught):
        # Another argument error at the same line may be a clearer message, or the old one in new words. An error from
        # inside torch may also be mended by refusing the input sooner.
        is_in_its_place = error.lines == reported.lines or category(reported) in ("internal", "compiler")
        return newest.outcome == "other-error" and category(error) == "refusal" and is_in_its_place
    is_new = not any(behave_alike(newest.run, found.run, by_diagnostics=False) for found in matrix.showing if found.run)
    return newest.shown.outcome == "inconclusive" and newest.run.finished and is_new


def _is_clean_throughout(plan: Plan, main: Sequence[JudgedCell], claim: Symptom) -> bool:
    """Whether the reporter's version and the newest are clean, and no other fails in a way that may be the bug."""
    tried, reported = [found for found in main if found.outcome != "skipped"], plan.report.version
    reporters = matching_versions(reported, [found.version for found in tried])
    required = [*tried[-1:], *(found for found in tried if found.version in reporters)]
    undecided = any(found.outcome in ("inconclusive", "timeout", "out-of-memory") for found in tried)
    # Without a run of the reporter's version, a failure is beside the point only if that torch lacks a feature, or
    # if it comes before the line that the report accuses.
    failing = [] if reporters else [found.run for found in tried if found.outcome == "other-error" and found.run]
    reached = (line for found in required if found.run for line in found.run.reached)
    accused = max((line for line in reached if line <= claim.line), default=0)  # where its statement starts
    failing = [run for run in failing if not _stops_before(run, accused)]
    is_suspect = any(not run.raised or category(run.raised[-1]) != "absent" for run in failing)
    return bool(tried) and not (undecided or is_suspect) and all(found.outcome == "clean" for found in required)


def _stops_before(run: Run, line: int) -> bool:
    """Whether an error ends the run in a statement before this line. The harness may not watch a function's lines."""
    error = run.uncaught
    return error is not None and bool(error.lines) and max(*error.lines, *run.reached, line_of(error)) < line
