"""From judged cells to a verdict."""

from collections.abc import Sequence
from dataclasses import replace

from reprobot.judging.causes import find_causes
from reprobot.judging.lacks import find_lack
from reprobot.judging.matrix import belonging, history, judge_cells, with_earlier
from reprobot.judging.numerics import refereed
from reprobot.judging.verdict import JudgedCell, Verdict
from reprobot_core.plan import Plan
from reprobot_core.report import Missing, Need
from reprobot_core.results import Results
from reprobot_core.versions import is_version, last_change, order, stand_ins
from reprobot_core.vocabulary import Device, VerdictName


def judge(
    plan: Plan, results: Sequence[Results], pending: tuple[Device, ...] = (), earlier: Sequence[JudgedCell] = ()
) -> Verdict:
    """`earlier` holds the cells of earlier runs of the same script, without their runs."""
    report = plan.report
    if report.status != "runnable":
        return Verdict(report.status, missing=report.missing, needs=report.needs)
    ours = belonging(plan, results)
    done = {found.device for found in ours if found.complete}
    pending = tuple(device for device in plan.devices if device in pending and device not in done)
    cells = with_earlier(judge_cells(plan, ours, pending), earlier)
    script, main = report.scripts[0], history(cells)
    decided = [found for found in main if found.outcome in ("reproduced", "clean")]
    verdict = Verdict(
        _name(plan, cells, pending),
        find_causes(script, cells),
        cells=cells,
        newest=decided[-1].version if decided else "",
        pending=pending,
    )
    if verdict.name != "inconclusive" or script.device in pending:
        return refereed(script, ours, verdict)
    lack = find_lack(main or [found for found in cells if found.cell.script == 0])
    if isinstance(lack, Missing):
        return replace(verdict, name="needs-repro", missing=(lack,))
    if script.device == "cuda" and not main:
        return replace(verdict, name="unsupported", needs=(Need("device", "CUDA"),))
    return replace(verdict, name="unsupported", needs=(lack,)) if lack else verdict


def _name(plan: Plan, cells: Sequence[JudgedCell], pending: tuple[Device, ...]) -> VerdictName:
    main = history(cells)
    outcomes = {found.outcome for found in main}
    waiting = plan.report.scripts[0].device in pending
    if "reproduced" in outcomes:
        turn = last_change([(found, found.outcome) for found in main])
        if turn is None:
            return "reproduced"
        if turn.after.outcome == "reproduced":
            return "regression"
        return "inconclusive" if waiting or contradicts_report(plan, turn.after) else "fixed"
    if any(found.cell.script == 0 and found.outcome == "reproduced" for found in cells):
        return "reproduced"
    if waiting:
        return "inconclusive"
    if "error" in outcomes and outcomes <= {"error", "skipped"}:
        return "error"
    return "not-reproduced" if _is_clean_throughout(plan, main) else "inconclusive"


def contradicts_report(plan: Plan, first_clean: JudgedCell) -> bool:
    """The reporter sees it on a version that is no older than the supposed fix."""
    reported = plan.report.version
    return (is_version(reported) or reported == "nightly") and order(reported) >= order(first_clean.version)


def _is_clean_throughout(plan: Plan, main: Sequence[JudgedCell]) -> bool:
    """Old versions may lack what the script needs. The reporter's version and the newest may not."""
    tried = [found for found in main if found.outcome != "skipped"]
    reporters = stand_ins(plan.report.version, [found.version for found in tried])
    telling = [*tried[-1:], *(found for found in tried if found.version in reporters)]
    undecided = any(found.outcome in ("inconclusive", "timeout", "out-of-memory") for found in tried)
    return bool(tried) and not undecided and all(found.outcome == "clean" for found in telling)
