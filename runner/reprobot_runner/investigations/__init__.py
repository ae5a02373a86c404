"""Runs the experiments that follow the matrix. They only add observations, which the bot interprets.

Each is a module with `investigate(runner)`, which returns at once where it does not apply.
"""

import time
from collections.abc import Callable

from reprobot_core.text import shorten
from reprobot_core.vocabulary import Investigation
from reprobot_runner.execution.cell_runner import CellRunner, OutOfTime
from reprobot_runner.investigations import (
    bisect,
    crash_stacks,
    culprit,
    ladder,
    numerics,
    operators,
    patch,
    reduce,
    regression_test,
    repeat,
)

# In the order in which they matter to the verdict.
_ALL: dict[Investigation, Callable[[CellRunner], None]] = {
    "repeat": repeat.investigate,
    "ladder": ladder.investigate,
    "numerics": numerics.investigate,
    "bisect": bisect.investigate,
    "patch": patch.investigate,
    "stack": crash_stacks.investigate,
    "culprit": culprit.investigate,
    "reduce": reduce.investigate,
    "test": regression_test.investigate,
}
# What causes a slowdown is a question for the profiler, and not for the compiler's layers.
_MEASURED: dict[Investigation, Callable[[CellRunner], None]] = {
    **{name: run for name, run in _ALL.items() if name not in ("culprit", "test")},
    "ladder": operators.investigate,
}


def investigate(runner: CellRunner) -> None:
    plan = runner.plan
    runner.deadline = time.monotonic() + plan.budget
    wanted = [name for name in _ALL if name in (*plan.investigations, *plan.requested)]
    # Requested investigations come first, so that the others cannot use up the budget.
    for name in sorted(wanted, key=lambda name: name != "repeat" and name not in plan.requested):
        try:
            if run := (_MEASURED if runner.matrix.claims[0].cost else _ALL).get(name):
                run(runner)
        except OutOfTime:
            runner.record(abandoned=(*runner.results.abandoned, (name, "it ran out of time")))
        except Exception as error:  # whatever went wrong here, the matrix still stands
            runner.record(abandoned=(*runner.results.abandoned, (name, shorten(str(error) or repr(error), 300))))
