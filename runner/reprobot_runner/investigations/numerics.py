"""Measures values that disagree against a float64 reference, with the harness's referee."""

import time
from dataclasses import replace

from pydantic import TypeAdapter

from reprobot_core.numerics import Measurements, is_rounding
from reprobot_core.observation import Run
from reprobot_core.plan import Cell, Plan
from reprobot_core.predicate import Context, shows, tokens
from reprobot_core.report import Script
from reprobot_core.results import Refereed
from reprobot_runner.execution import tasks
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.execution.observations import validated
from reprobot_runner.investigations.repeat import settle
from reprobot_runner.sandboxes.interface import Execution, Task

_MEASUREMENTS = TypeAdapter(Measurements)
# The script runs two to four times, and all but once with float64 shadows.
_SLOWDOWN = 3


def investigate(runner: CellRunner) -> None:
    decided = [found for found in runner.matrix.history() if found.decided]
    if not decided or decided[-1].outcome != "reproduced":
        return
    cell, script = decided[-1].cell, _script(runner)
    run = _worst_run(runner, cell)
    if not is_about_values(script, run):
        return
    runner.say(f"Checking the values against float64 on torch {cell.torch}")
    measured = _referee(runner, cell, run)
    if not is_rounding(measured):
        return
    if any(pair.tf32 for pair in measured.pairs):
        # TF32's wide bound could hide a fault, which would then show without it.
        exact = replace(cell, tf32="off")
        settle(runner, [exact])
        if runner.matrix[exact].outcome != "clean":
            _referee(runner, exact, run)
    if "inductor" in run.conditions.backends and any(pair.dtype.endswith("16") for pair in measured.pairs):
        settle(runner, [replace(cell, tweak="emulate-casts")])


def _script(runner: CellRunner) -> Script:
    """Return the main script, with the claim that the runs confirmed as its symptom."""
    return replace(runner.plan.report.scripts[0], symptom=runner.matrix.claims[0])


def _worst_run(runner: CellRunner, cell: Cell) -> Run:
    """Return the reproducing run with the widest gap, since a fault may show only with some random inputs."""
    script, typical = _script(runner), runner.matrix[cell].run
    assert typical is not None
    runs = next(result.runs for result in runner.results.cells if result.cell == cell)
    showing = [
        typical,
        *(run for run in runs if shows(script.symptom, run, Context(script, cell)).outcome == "reproduced"),
    ]
    return max(showing, key=_severity)


def _severity(run: Run) -> tuple[bool, float]:
    return max(((found.mismatch != "none", found.gap) for found in run.comparisons), default=(False, 0.0))


def is_about_values(script: Script, run: Run) -> bool:
    symptom = script.symptom
    if script.ranks > 1:
        return False  # the referee follows one process
    if script.test_command or run.end != "exited" or not all(error.own for error in run.raised) or _severity(run)[0]:
        return False
    if symptom.kind == "output":
        return bool(run.comparisons or _against(script))
    failed_check = symptom.kind == "unknown" or symptom.name.endswith("AssertionError") or bool(run.raised)
    return symptom.kind in ("exception", "unknown") and failed_check and bool(run.comparisons)


def _expected(script: Script) -> list[float]:
    """Return the values that the reporter expects, or an empty list unless they are all numbers."""
    values = [token for line in tokens.lines_of(script.symptom.expected) for token in line if token.is_value]
    numbers = [token.number for token in values if token.number is not None and abs(token.number) < 1e300]
    return numbers if len(numbers) == len(values) else []


def _against(script: Script) -> str:
    """Return what to compare the printed values with, for a script that compares nothing itself."""
    if script.symptom.disagreement:
        return "compile-off" if script.compiles or script.torchscript else "each-other"
    return "expected" if _expected(script) else ""


def task(plan: Plan, script: Script, cell: Cell, seed: int) -> Task:
    plain = tasks.task(plan, script, cell, seed)
    extra = {"compiles": script.compiles, "against": _against(script), "expected": _expected(script)}
    return replace(plain, entry="referee", payload={**plain.payload, **extra}, timeout=_SLOWDOWN * plain.timeout)


def measurements(execution: Execution) -> Measurements:
    if execution.end != "exited":
        ends = {"timeout": "it hit the time limit", "out-of-memory": "it hit the memory limit"}
        return Measurements(ends.get(execution.end, "it crashed"))
    told = [event["measurements"] for event in execution.events if "measurements" in event]
    found: Measurements | None = validated(_MEASUREMENTS, told[0]) if len(told) == 1 else None
    return found or Measurements("its measurements could not be read")


def _referee(runner: CellRunner, cell: Cell, run: Run) -> Measurements:
    wanted = task(runner.plan, _script(runner), cell, run.seed)
    left = max(1.0, runner.deadline - time.monotonic())
    measured = measurements(runner.execute(cell, replace(wanted, timeout=min(wanted.timeout, left))))
    runner.record(refereed=(*runner.results.refereed, Refereed(cell, measured)))
    return measured
