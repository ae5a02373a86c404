"""Profiles a slowdown on both of its sides, so that the comment can name the operators that account for it."""

from contextlib import suppress

from reprobot_core.errors import Fault
from reprobot_core.measuring.figures import RatioFigure
from reprobot_runner.execution.cell_runner import CellRunner, OutOfTime

# The profiler keeps every call, so a script with millions of them is given up.
_LEAST_SECONDS, _SLOWER = 30, 3


def investigate(runner: CellRunner) -> None:
    slow = next(reversed(runner.matrix.showing), None)
    if slow is None or slow.run is None or not isinstance(slow.figure, RatioFigure):
        return
    claim = runner.matrix.claims[0]
    if claim.kind != "slowdown" or (claim.cost and claim.cost.is_cold):
        return
    runner.say(f"Profiling torch {slow.cell.torch}")
    timeout = min(runner.plan.timeout, _LEAST_SECONDS + _SLOWER * slow.run.seconds)
    # The verdict does not rest on a profile.
    with suppress(Fault, OutOfTime):
        for cell in dict.fromkeys([slow.cell, slow.figure.reference or slow.cell]):
            run = runner.attempt(cell, runner.plan.report.scripts[0], timeout=timeout, meter="operators")
            if not run.readings.operators:
                return
            runner.add_runs({cell: [run]})
