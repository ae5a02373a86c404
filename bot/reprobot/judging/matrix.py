"""Merges the runners' results into one judged cell for each cell."""

from collections.abc import Sequence
from dataclasses import replace

from reprobot.judging.verdict import JudgedCell
from reprobot_core.assessment import assess
from reprobot_core.formats import plan_hash
from reprobot_core.plan import Cell, Plan
from reprobot_core.results import CellResult, Problem, Results
from reprobot_core.versions import is_version, order, public
from reprobot_core.vocabulary import Device


def belonging(plan: Plan, results: Sequence[Results]) -> list[Results]:
    """The results of this plan, one for each device, the complete one if there are several."""
    wanted = plan_hash(plan)
    ours = [found for found in results if found.plan == wanted and found.device in plan.devices]
    return list({found.device: found for found in sorted(ours, key=lambda found: found.complete)}.values())


def judge_cells(plan: Plan, results: Sequence[Results], pending: tuple[Device, ...]) -> tuple[JudgedCell, ...]:
    """Oldest version first. `results` belong to the plan."""
    waiting = Problem("skipped", "its runner has not reported yet")
    lost = Problem("error", "its job died or never started")
    merged = {cell: CellResult(cell, (), waiting if cell.device in pending else lost) for cell in plan.cells}
    known = {*(target.name for target in plan.targets), *plan.releases}
    for found in results:
        merged.update({result.cell: result for result in found.cells if _may_have_run(plan, known, found, result.cell)})
    versions = {
        (found.device, build.target): public(build.version)
        for found in results
        for build in found.builds
        if is_version(build.version)
    }
    # A job that failed knows no version, and its cells belong in the same row as the other job's.
    anywhere = {target: version for (_, target), version in versions.items()}
    judged = [
        JudgedCell(
            cell,
            versions.get((cell.device, cell.torch)) or anywhere.get(cell.torch, cell.torch),
            found.outcome,
            found.reason,
            found.runs,
            found.hits,
            found.run,
            found.flaky,
        )
        for cell, found in assess(plan.report.scripts, merged.values()).items()
    ]
    return tuple(sorted(judged, key=lambda found: order(found.version)))


def with_earlier(cells: Sequence[JudgedCell], earlier: Sequence[JudgedCell]) -> tuple[JudgedCell, ...]:
    """One matrix of both. A new cell replaces an earlier one, unless it did not run."""
    merged = {found.cell: found for found in earlier}
    merged.update({found.cell: found for found in cells if found.runs or found.cell not in merged})
    return tuple(sorted(merged.values(), key=lambda found: order(found.version)))


def _may_have_run(plan: Plan, known: set[str], results: Results, cell: Cell) -> bool:
    """A runner speaks only for its own device, and for scripts and versions that the plan allows."""
    scripts = plan.report.scripts
    return (
        cell.device == results.device
        and cell.torch in known
        and 0 <= cell.script < len(scripts)
        and cell.ported == (cell.device != scripts[cell.script].device)
    )


def history(cells: Sequence[JudgedCell], script: int = 0) -> list[JudgedCell]:
    """A script as written, on the device that it was reported on."""
    return [found for found in cells if found.cell.script == script and found.cell.as_written]


def varied(cells: Sequence[JudgedCell], base: JudgedCell, **changes: object) -> JudgedCell | None:
    """The cell that differs from `base` in just these ways."""
    wanted = replace(base.cell, **changes)  # type: ignore[arg-type]
    return next((found for found in cells if found.cell == wanted), None)
