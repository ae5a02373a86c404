"""Merges the runners' results into one matrix."""

from collections.abc import Sequence

from reprobot_core.formats import plan_hash
from reprobot_core.library import is_commit
from reprobot_core.matrix import Matrix, build_matrix
from reprobot_core.plan import Cell, Plan
from reprobot_core.results import CellResult, Problem, Results
from reprobot_core.symptom import Symptom
from reprobot_core.versions import is_version, public
from reprobot_core.vocabulary import Device


def results_for(plan: Plan, results: Sequence[Results]) -> list[Results]:
    """Return this plan's results, one for each device, and the complete one if there are several."""
    wanted = plan_hash(plan)
    ours = [found for found in results if found.plan == wanted and found.device in plan.devices]
    return list({found.device: found for found in sorted(ours, key=lambda found: found.complete)}.values())


def merged_matrix(
    plan: Plan, results: Sequence[Results], pending: tuple[Device, ...], settled: Symptom | None = None
) -> Matrix:
    """Judge the cells of all the plan's jobs together. A planned cell that is absent is an `error`."""
    waiting = Problem("skipped", "its runner has not reported yet")
    lost = Problem("error", "its job died or never started")
    merged = {cell: CellResult(cell, (), waiting if cell.device in pending else lost) for cell in plan.cells}
    releases = plan.library.torch_releases if plan.library else plan.releases
    known = {*(target.name for target in plan.targets), *releases, *plan.nightlies}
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
    ran = {
        cell: versions.get((cell.device, cell.environment)) or anywhere.get(cell.environment, cell.torch)
        for cell in merged
    }
    return build_matrix(plan, merged.values(), ran, settled)


def _may_have_run(plan: Plan, known: set[str], results: Results, cell: Cell) -> bool:
    """Whether a runner may report this cell: one on its own device, with a script and version of the plan's."""
    scripts = plan.report.scripts
    return (
        cell.device == results.device
        and cell.torch in known
        and _has_planned_library(plan, cell)
        and 0 <= cell.script < len(scripts)
        and cell.ported == (cell.device != scripts[cell.script].device)
    )


def _has_planned_library(plan: Plan, cell: Cell) -> bool:
    if plan.library is None:
        return not (cell.library or cell.other_torch or cell.commit)
    is_known = cell.library in plan.releases or any(cell.library == planned.library for planned in plan.cells)
    is_in_place = cell.other_torch == (cell.torch != plan.library.torch)
    return is_known and is_in_place and (not cell.commit or is_commit(cell.commit))
