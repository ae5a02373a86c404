"""Judges a script's cells by one claim: first against the report, then against the run that best reproduces it."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from packaging.version import Version

from reprobot_core.measuring import judge_measured
from reprobot_core.measuring.figures import GrowthFigure, RatioFigure
from reprobot_core.observation import Raised, Reading, Run
from reprobot_core.plan import Cell
from reprobot_core.predicate import Context, RunOutcome, shows
from reprobot_core.predicate.comparisons import widest_gap
from reprobot_core.predicate.messages import category
from reprobot_core.report import Script
from reprobot_core.results import CellResult
from reprobot_core.symptom import Symptom
from reprobot_core.versions import is_version, order
from reprobot_core.vocabulary import Outcome

# Of a cell's runs, the first outcome in this order is the cell's: it is clean only if every run is.
_PRECEDENCE: tuple[Outcome, ...] = ("reproduced", "other-error", "timeout", "out-of-memory", "inconclusive", "clean")
# The highest chance we accept that a flaky symptom failed to show in every run of a cell that is called clean.
MISS_CHANCE = 0.02
_GLOO_LACKS = re.compile(
    r"(?i)gloo.{0,60}(?:not support|unsupported|not implemented)|(?:cannot use|support).{0,60}gloo"
)


@dataclass(frozen=True)
class JudgedCell:
    cell: Cell
    # The torch version that really ran, without a local suffix; the target's name if none did.
    version: str
    outcome: Outcome
    # Why, in a few words. Untrusted text.
    reason: str = ""
    runs: int = 0
    # How many runs show the symptom.
    hits: int = 0
    # The run that best shows the outcome.
    run: Run | None = None
    # Some of its runs show the symptom and some are clean.
    flaky: bool = False
    # How many runs are clean.
    misses: int = 0
    # The outcome of `run`.
    shown: RunOutcome | None = None
    # The run with seed 0, which drew the same random numbers in every cell.
    first_run: Run | None = None
    # With a library under test, `version` is the library's, and this is the torch that really ran. Else empty.
    torch: str = ""
    # For a measured claim: the figures, the cells that need more runs to decide this one, and its profile.
    figure: RatioFigure | GrowthFigure | None = None
    waits_for: tuple[Cell, ...] = ()
    operators: tuple[Reading, ...] = ()

    @property
    def decided(self) -> bool:
        return self.outcome in ("reproduced", "clean")

    @property
    def exact(self) -> bool:
        return self.shown is not None and self.shown.exact

    @property
    def error(self) -> Raised | None:
        """The error that is the symptom, if it is one."""
        return self.shown.error if self.shown else None


def judge_cells(
    script: Script, claim: Symptom, results: Mapping[Cell, CellResult], versions: Mapping[Cell, str], reported: str
) -> tuple[JudgedCell, ...]:
    """Return a judged cell for each result, in their order. `reported` is the reporter's torch version."""
    if claim.cost:
        return _measured_cells(claim, results, versions)

    def judged(cell: Cell, reproducing: JudgedCell | None) -> JudgedCell:
        return _judge(script, claim, results, JudgedCell(cell, versions.get(cell, cell.torch), "error"), reproducing)

    first = [judged(cell, None) for cell in results]
    showing = [found for found in first if found.outcome == "reproduced" and found.cell.compile != "off"]
    best = {_group(found.cell): found for found in sorted(showing, key=lambda found: _preference(found, reported))}
    second = [judged(one.cell, best[_group(one.cell)]) if _group(one.cell) in best else one for one in first]
    if claim.kind == "exception" and claim.is_vague:
        second = _doubt_if_failures_differ(second, reported)
    return tuple(_doubt_if_too_few_runs(found, hit_rate(second, found.cell)) for found in second)


def _measured_cells(
    claim: Symptom, results: Mapping[Cell, CellResult], versions: Mapping[Cell, str]
) -> tuple[JudgedCell, ...]:
    cells = {cell: JudgedCell(cell, versions.get(cell, cell.torch), "error") for cell in results}
    unrun = {cell: untested for cell in results if (untested := _without_a_test(cells[cell], results[cell]))}
    runs = {cell: result.runs for cell, result in results.items() if cell not in unrun}
    for cell, found in judge_measured(claim, runs, {cell: cells[cell].version for cell in runs}).items():
        cells[cell] = replace(
            cells[cell],
            outcome=found.outcome,
            reason=found.reason,
            runs=len(runs[cell]),
            hits=len(runs[cell]) * (found.outcome == "reproduced"),
            run=runs[cell][0],
            figure=found.figure,
            waits_for=found.waits_for,
            operators=next(filter(None, (run.readings.operators for run in runs[cell])), ()),
        )
    return tuple((cells | unrun).values())


def _without_a_test(base: JudgedCell, result: CellResult) -> JudgedCell | None:
    """Return the judged cell if it has no run, or none with its settings."""
    if not result.runs:
        problem = result.problem
        return replace(base, outcome=problem.outcome if problem else "error", reason=problem.reason if problem else "")
    why = _not_as_planned(base.cell, result.runs[0])
    return replace(base, outcome="skipped", reason=why, run=result.runs[0]) if why else None


def _group(cell: Cell) -> tuple[object, ...]:
    return cell.script, cell.device, cell.ported


def _setting(cell: Cell) -> Cell:
    """Return the cell without its versions."""
    return replace(cell, torch="", library="", other_torch=False, commit="")


def _age(found: JudgedCell) -> tuple[Version, ...]:
    return (order(found.version), order(found.cell.torch)) if found.cell.library else (order(found.version),)


def _preference(found: JudgedCell, reported: str) -> tuple[object, ...]:
    """Return a sort key for the cell to judge others by: exact, as written, gross, near the reporter's version."""
    is_internal = found.error is not None and category(found.error) == "internal"
    is_gross = is_internal or widest_gap(found.run or Run()) > 1e-2
    return found.exact, found.cell.as_written, is_gross, -_distance(found, reported), order(found.version)


def _distance(found: JudgedCell, reported: str) -> float:
    """Return how many release series lie between the cell and the reporter's version; infinity if they gave none."""
    series, theirs = (order(version).release[:2] for version in (found.version, reported))
    return abs(100 * (series[0] - theirs[0]) + series[-1] - theirs[-1]) if is_version(reported) else math.inf


def _judge(
    script: Script, claim: Symptom, results: Mapping[Cell, CellResult], base: JudgedCell, best: JudgedCell | None
) -> JudgedCell:
    cell, result = base.cell, results[base.cell]
    if untested := _without_a_test(base, result):
        return untested
    off = results.get(replace(cell, compile="off", tweak="none")) if cell.compile != "off" else None
    siblings = [other for other in results.values() if other.runs and _setting(other.cell) == _setting(cell)]
    context = Context(
        script,
        cell,
        reproducing=best.run if best else None,
        reproduced=best.shown if best else None,
        is_later=best is not None and _age(base) > _age(best),
        repeats=result.runs,
        siblings=tuple(other.runs[0] for other in siblings if other is not result),
    )
    # Only a script with unseeded random numbers needs an uncompiled run with the same seed.
    uncompiled = {run.seed if script.is_unseeded else 0: run for run in off.runs} if off else {}
    seen = [
        (shows(claim, run, replace(context, uncompiled=uncompiled.get(run.seed * script.is_unseeded))), run)
        for run in result.runs
    ]
    if uncompiled:
        # A repeat that has no uncompiled run beside it is no evidence against those that have one.
        paired = [found.outcome for found, run in seen if run.seed * script.is_unseeded in uncompiled]
        alone = shows(claim, result.runs[0], context).outcome
        seen = seen if alone == paired[0] else seen[: len(paired)]
    seen = [pair for pair in seen if not pair[0].abstains] or seen
    shown, run = min(seen, key=lambda pair: (_PRECEDENCE.index(pair[0].outcome), not pair[0].exact))
    outcomes = [found.outcome for found, _ in seen]
    hits, misses = outcomes.count("reproduced"), outcomes.count("clean")
    counts = (len(seen), hits, run, hits > 0 and misses > 0, misses)
    reason = shown.reason + (f", in {source}" if (source := source_of(shown, run)) else "")
    return JudgedCell(cell, base.version, shown.outcome, reason, *counts, shown, result.runs[0])


def source_of(shown: RunOutcome, run: Run) -> str:
    """Return the child process that an outcome's evidence comes from, such as "rank 1", or an empty string."""
    if shown.outcome == "clean":
        return ""
    disagreeing = (found.process for found in run.comparisons if not found.agree)
    warning = (warned.process for warned in run.warnings if warned.category in shown.reason)
    return shown.error.process if shown.error else run.process or next(disagreeing, "") or next(warning, "")


def _not_as_planned(cell: Cell, run: Run) -> str:
    """Return why the cell's setting had no effect, or "". Such a run must not count as a test of that setting."""
    if run.inapplicable:
        return run.inapplicable
    if run.finished and cell.compile not in ("as-written", "off") and cell.compile not in run.conditions.backends:
        return "nothing in the script was compiled with this backend"
    if cell.ported and cell.device == "cuda" and not run.conditions.used_cuda:
        return "the script could not be moved to the GPU"
    if cell.ported and run.uncaught and _GLOO_LACKS.search(run.uncaught.message):
        return "gloo lacks what the script asks of NCCL"
    return ""


def hit_rate(cells: Iterable[JudgedCell], like: Cell) -> float:
    """Return how often the symptom shows where it is flaky; 1 if it was never seen to be."""
    # A ported cell is compared with the script's own device, so the flakiness seen there counts for it too.
    flaky = [
        found
        for found in cells
        if found.flaky and found.cell.script == like.script and (like.ported or _group(found.cell) == _group(like))
    ]
    return sum(found.hits for found in flaky) / sum(found.runs for found in flaky) if flaky else 1.0


def _doubt_if_failures_differ(cells: list[JudgedCell], reported: str) -> list[JudgedCell]:
    """Take back "it fails" if the older versions fail otherwise, and none that shows it is the reporter's."""
    history = [found for found in cells if found.cell.as_written]
    showing = [found for found in history if found.outcome == "reproduced"]
    older = history[: history.index(showing[0])] if showing else []
    if any(found.outcome == "clean" for found in older) or any(not _distance(found, reported) for found in showing):
        return cells
    if not any(found.run and (error := found.run.uncaught) and category(error) != "absent" for found in older):
        return cells
    doubt = "versions fail in different ways, and the report does not say which it means"
    return [replace(one, outcome="inconclusive", reason=doubt) if one.outcome == "reproduced" else one for one in cells]


def _doubt_if_too_few_runs(found: JudgedCell, rate: float) -> JudgedCell:
    if found.outcome == "clean" and (1 - rate) ** found.runs > MISS_CHANCE:
        return replace(found, outcome="inconclusive", reason="it has too few clean runs to rule out a flaky symptom")
    return found
