"""Runs the newest cell that shows the symptom with and without the plan's patch."""

from collections.abc import Callable
from dataclasses import asdict, replace

from reprobot_core.follow_ups import PatchRuns
from reprobot_core.judged_cells import MISS_CHANCE, hit_rate
from reprobot_core.library import MAIN
from reprobot_core.observation import Run
from reprobot_core.patch import Patch
from reprobot_core.plan import Cell
from reprobot_runner.errors import Unavailable
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.investigations.variations import run_varied

_MOST_RUNS = 20

# Takes the cell, whether to patch it, and the seed.
_Attempt = Callable[[Cell, bool, int], Run]


def investigate(runner: CellRunner) -> None:
    patch, matrix = runner.plan.patch, runner.matrix
    if patch is None or patch.refusal or not matrix.showing:
        return
    cell = matrix.showing[-1].cell
    runner.say(f"Testing the patch on torch {cell.torch}")
    try:
        runner.record(patch_runs=_trial(runner, cell, (_built if patch.build else _laid_over)(runner, patch)))
    except Unavailable as failure:
        runner.record(patch_runs=PatchRuns(cell, failure.cause))


def _trial(runner: CellRunner, cell: Cell, attempt: _Attempt) -> PatchRuns:
    matrix = runner.matrix
    first = attempt(cell, True, 0)
    if first.inapplicable:
        return PatchRuns(cell, first.inapplicable)
    # A flaky symptom can hide by luck, and varying output shows only between runs.
    rate, least = hit_rate(matrix.cells, cell), 3 if matrix.claims[0].kind == "varying-output" else 1
    count = next((count for count in range(least, _MOST_RUNS) if (1 - rate) ** count <= MISS_CHANCE), _MOST_RUNS)
    patched = (first, *(attempt(cell, True, seed) for seed in range(1, count)))
    unpatched = tuple(attempt(cell, False, seed) for seed in range(count))
    off = matrix.neighbour(matrix[cell], compile="off")
    return PatchRuns(cell, "", unpatched, patched, attempt(off.cell, True, 0) if off else None)


def _laid_over(runner: CellRunner, patch: Patch) -> _Attempt:
    """Return a way to run a cell with the patch's changes in a private copy of its package."""

    def attempt(cell: Cell, is_patched: bool, seed: int) -> Run:
        changes = [asdict(change) for change in patch.changes if is_patched]
        # The patch must be in place before torch is imported, so no run is forked.
        return run_varied(runner, cell, runner.plan.report.scripts[0], seed, False, patch=changes)[0]

    return attempt


def _built(runner: CellRunner, patch: Patch) -> _Attempt:
    """Return a way to run a cell with the library built from the pull request's head, or from where it branched off."""
    start = runner.repositories.history(MAIN).branch_point(patch.commit)

    def attempt(cell: Cell, is_patched: bool, seed: int) -> Run:
        built = replace(cell, library=MAIN, commit=patch.commit if is_patched else start)
        return runner.attempt(built, runner.plan.report.scripts[0], seed)

    return attempt
