"""Runs a reproducing cell again with one thing changed."""

from dataclasses import replace
from typing import Any

from reprobot_core.errors import Fault
from reprobot_core.observation import Run
from reprobot_core.plan import Cell
from reprobot_core.report import Script
from reprobot_runner.execution import tasks
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.execution.observations import observe
from reprobot_runner.sandboxes.interface import Execution


def run_varied(
    runner: CellRunner, cell: Cell, script: Script, seed: int, fork: bool, **changes: Any
) -> tuple[Run, Execution]:
    """Run the harness's `variation` entry, with `changes` to the cell's payload."""
    task = tasks.task(runner.plan, script, cell, seed, fork)
    execution = runner.execute(cell, replace(task, entry="variation", payload={**task.payload, **changes}))
    if (run := observe(execution, seed)) is None:
        raise Fault("The harness did not start", "Run `reprobot doctor` on the runner.")
    return run, execution
