"""Finds the layer of the compiler that brings the symptom in."""

from dataclasses import replace

from reprobot_core.matrix import LADDER
from reprobot_core.plan import Cell
from reprobot_core.vocabulary import Compile, Outcome, Tweak
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.investigations.repeat import settle


def investigate(runner: CellRunner) -> None:
    script = runner.plan.report.scripts[0]
    if not runner.matrix.showing or not (script.compiles or script.torchscript):
        return
    newest = runner.matrix.showing[-1]
    cell = newest.cell
    if _outcome(runner, cell, "off") == "reproduced" or not script.compiles:
        return
    if script.torchscript and _outcome(runner, cell, tweak="no-fuser") == "clean":
        return
    backends = newest.run.conditions.backends if newest.run else ()
    if not backends:
        return
    runner.say(f"Trying the compiler's layers on torch {cell.torch}")
    # The script's own backend needs no second run.
    reached_inductor = all(
        backends != (rung,) and _outcome(runner, cell, rung) != "reproduced" for rung in [*LADDER][:-1]
    )
    _outcome(runner, cell, tweak="static-shapes")
    if reached_inductor and "inductor" in backends and script.random:
        _outcome(runner, cell, tweak="fallback-random")


def _outcome(runner: CellRunner, cell: Cell, compile: Compile = "as-written", tweak: Tweak = "none") -> Outcome:
    varied = replace(cell, compile=compile, tweak=tweak)
    settle(runner, [varied])
    return runner.matrix[varied].outcome
