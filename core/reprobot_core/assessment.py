"""Turns the runs of a matrix into an outcome for each cell. The runner steers by it, and the bot judges by it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from reprobot_core.observation import Run
from reprobot_core.plan import Cell
from reprobot_core.predicate import Context, Sighting, quotes, shows
from reprobot_core.report import Script
from reprobot_core.results import CellResult
from reprobot_core.vocabulary import Outcome

# Of a cell's runs, the first outcome in this order is the cell's: it is clean only if every run is.
_PRECEDENCE: tuple[Outcome, ...] = ("reproduced", "other-error", "timeout", "out-of-memory", "inconclusive", "clean")
# The chance that a flaky symptom hid in every run of a cell that is called clean.
LUCK = 0.02


@dataclass(frozen=True)
class Assessment:
    outcome: Outcome
    reason: str
    runs: int = 0
    hits: int = 0
    # The run that best shows the outcome.
    run: Run | None = None
    exact: bool = False
    # Runs that were clean, beside the hits.
    misses: int = 0

    @property
    def decided(self) -> bool:
        return self.outcome in ("reproduced", "clean")

    @property
    def flaky(self) -> bool:
        return self.hits > 0 and self.misses > 0


def assess(scripts: Sequence[Script], results: Iterable[CellResult]) -> dict[Cell, Assessment]:
    """Two passes: the first finds the runs that show the symptom, and the second reads the others in their light."""
    by_cell = {result.cell: result for result in results}
    first = {cell: _assess(scripts[cell.script], cell, by_cell, None) for cell in by_cell}
    witnesses: dict[tuple[object, ...], Assessment] = {}
    for cell, found in sorted(first.items(), key=lambda item: (not item[1].exact, not item[0].as_written)):
        if found.outcome == "reproduced":
            witnesses.setdefault(_family(cell), found)
    second = {
        cell: _assess(scripts[cell.script], cell, by_cell, witnesses[_family(cell)])
        if _family(cell) in witnesses and found.hits < found.runs
        else found
        for cell, found in first.items()
    }
    return {cell: _discount_luck(found, hit_rate(second, cell)) for cell, found in second.items()}


def _family(cell: Cell) -> tuple[object, ...]:
    return cell.script, cell.device, cell.ported


def _assess(script: Script, cell: Cell, by_cell: dict[Cell, CellResult], witness: Assessment | None) -> Assessment:
    result = by_cell[cell]
    if result.problem is not None and not result.runs:
        return Assessment(result.problem.outcome, result.problem.reason)
    if not result.runs:
        return Assessment("error", "it has no runs")
    if why := _not_as_planned(cell, result.runs[0]):
        return Assessment("skipped", why, run=result.runs[0])
    other = by_cell.get(replace(cell, compile="as-written" if cell.compile == "off" else "off", tweak="none"))
    counterparts = {run.seed: run for run in other.runs} if other else {}
    context = Context(
        device=cell.device,
        witness=witness.run if witness else None,
        witness_is_exact=witness is not None and witness.exact,
        is_reference=cell.compile == "off",
        steady=witness is not None and witness.exact and _is_steady(script, result.runs),
        siblings=_siblings(cell, by_cell),
    )
    seen: list[tuple[Sighting, Run]] = [
        (shows(script, run, replace(context, counterpart=counterparts.get(run.seed))), run) for run in result.runs
    ]
    # Where it takes a counterpart to tell, the repeats that have none are no evidence against those that have.
    paired = [(found, run) for found, run in seen if run.seed in counterparts]
    if paired and len(paired) < len(seen) and shows(script, paired[0][1], context).outcome == "inconclusive":
        seen = [pair for pair in seen if pair[1].seed in counterparts or pair[0].outcome != "inconclusive"]
    sighting, run = min(seen, key=lambda pair: (_PRECEDENCE.index(pair[0].outcome), not pair[0].exact))
    outcomes = [found.outcome for found, _ in seen]
    hits, misses = outcomes.count("reproduced"), outcomes.count("clean")
    return Assessment(sighting.outcome, sighting.reason, len(seen), hits, run, sighting.exact, misses)


def _siblings(cell: Cell, by_cell: dict[Cell, CellResult]) -> tuple[Run, ...]:
    versions = dict.fromkeys(other.torch for other in by_cell if other.torch != cell.torch)
    results = (by_cell.get(replace(cell, torch=version)) for version in versions)
    return tuple(result.runs[0] for result in results if result and result.runs)


def _is_steady(script: Script, runs: Sequence[Run]) -> bool:
    first = quotes.printed_lines(runs[0])
    alike = quotes.near if script.random and not script.seeded else quotes.same
    return len(runs) > 1 and all(
        run.output == runs[0].output or quotes.contains(first, run, lambda line: alike) for run in runs
    )


def _not_as_planned(cell: Cell, run: Run) -> str:
    """A setting that had nothing to act on must not pass for an experiment."""
    if run.inapplicable:
        return run.inapplicable
    if run.finished and cell.compile not in ("as-written", "off") and cell.compile not in run.conditions.backends:
        return "nothing in the script was compiled with this backend"
    if cell.ported and cell.device == "cuda" and not run.conditions.used_cuda:
        return "the script could not be moved to the GPU"
    return ""


def hit_rate(assessments: dict[Cell, Assessment], like: Cell) -> float:
    """How often the symptom shows where it is flaky; 1 if it was never seen to be."""
    # A ported cell is held against the script's own device, so it must beat the luck that was seen there too.
    flaky = [
        found
        for cell, found in assessments.items()
        if found.flaky and cell.script == like.script and (like.ported or _family(cell) == _family(like))
    ]
    return sum(found.hits for found in flaky) / sum(found.runs for found in flaky) if flaky else 1.0


def _discount_luck(found: Assessment, rate: float) -> Assessment:
    if found.outcome == "clean" and (1 - rate) ** found.runs > LUCK:
        return replace(found, outcome="inconclusive", reason="too few clean runs to rule out a flaky symptom")
    return found
