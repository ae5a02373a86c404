"""Runs the newest cell that shows the symptom with and without the plan's patch."""

from dataclasses import asdict

from reprobot_core.follow_ups import PatchRuns
from reprobot_core.judged_cells import MISS_CHANCE, hit_rate
from reprobot_core.observation import Run
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.investigations.variations import run_varied

_MOST_RUNS = 20


def investigate(runner: CellRunner) -> None:
    patch, matrix = runner.plan.patch, runner.matrix
    if patch is None or patch.refusal or not matrix.showing:
        return
    newest, script = matrix.showing[-1], runner.plan.report.scripts[0]
    runner.say(f"Testing the patch on torch {newest.cell.torch}")
    # A flaky symptom can hide by luck, so it takes more runs.
    rate = hit_rate(matrix.cells, newest.cell)
    count = next((count for count in range(1, _MOST_RUNS) if (1 - rate) ** count <= MISS_CHANCE), _MOST_RUNS)

    def runs(changes: list[dict[str, object]], count: int) -> tuple[Run, ...]:
        # The patch must be in place before torch is imported, so no run is forked.
        return tuple(run_varied(runner, newest.cell, script, seed, False, patch=changes)[0] for seed in range(count))

    changes = list(map(asdict, patch.changes))
    patched = runs(changes, 1)
    if patched[0].inapplicable:
        runner.record(patch_runs=PatchRuns(newest.cell, patched[0].inapplicable))
    else:
        patched = runs(changes, count) if count > 1 else patched
        runner.record(patch_runs=PatchRuns(newest.cell, "", runs([], count), patched))
