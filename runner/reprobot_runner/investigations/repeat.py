"""Repeats the cells that decide the verdict, under other seeds, so that none rests on one lucky run."""

import math
from collections.abc import Iterable

from reprobot_core.assessment import LUCK, Assessment, hit_rate
from reprobot_core.plan import Cell
from reprobot_core.versions import stand_ins
from reprobot_runner.investigations.history import change, history
from reprobot_runner.lab import Lab
from reprobot_runner.tasks import needs_new_process

MOST_RUNS = 60


def investigate(lab: Lab) -> None:
    # Whoever gave a number of runs gets that number.
    if lab.plan.repeat == 1:
        confirm(lab)


def confirm(lab: Lab) -> None:
    """Repeating can turn a cell, and then others decide."""
    confirmed: set[Cell] = set()
    while waiting := {cell: found for cell, found in _deciding(lab).items() if cell not in confirmed}:
        confirmed.update(waiting)
        lab.run(waiting, min(_times(lab, found) for found in waiting.values()))
        settle(lab, history(lab))


def _deciding(lab: Lab) -> dict[Cell, Assessment]:
    cells = history(lab)
    chosen = [cell for cell, found in cells.items() if found.decided][-1:]
    if turn := change(lab):
        chosen += [turn.before, turn.after]
    if not any(found.hits for found in cells.values()):
        reporters = stand_ins(lab.plan.report.version, [lab.version(cell) for cell in cells])
        chosen += [cell for cell in cells if lab.version(cell) in reporters]
    if any(found.exact for found in cells.values()):
        # A changed value counts only once it is seen to be steady.
        chosen += [cell for cell, found in cells.items() if found.outcome == "inconclusive"]
    return {cell: cells[cell] for cell in chosen if (run := cells[cell].run) and run.end != "timeout"}


def _times(lab: Lab, found: Assessment) -> int:
    script = lab.plan.report.scripts[0]
    if found.run is not None and found.run.seconds > 20:
        return 2
    return 3 if script.compiles or script.test_command or needs_new_process(script) else 10


def settle(lab: Lab, cells: Iterable[Cell]) -> None:
    """Run these, and where the symptom is flaky, run the clean ones until luck no longer explains them."""
    cells = list(cells)
    lab.run(cells)
    # A changed value needs a second run to count.
    assessments = lab.assessments()
    if any(found.exact for found in assessments.values()):
        lab.run([cell for cell in cells if assessments[cell].outcome == "inconclusive"], 2)
    while True:
        assessments = lab.assessments()
        short = [
            cell for cell in cells if assessments[cell].outcome == "inconclusive" and _all_clean(assessments[cell])
        ]
        if not short:
            return
        needed = min(MOST_RUNS, math.ceil(math.log(LUCK) / math.log(1 - hit_rate(assessments, short[0]))))
        before = lab.results.cells
        lab.run(short, needed)
        if lab.results.cells == before:
            return


def _all_clean(found: Assessment) -> bool:
    return 0 < found.runs == found.misses
