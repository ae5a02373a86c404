"""Repeats the cells that decide the verdict, under other seeds, so that none rests on one lucky run."""

import math
from collections.abc import Iterable

from reprobot_core.judged_cells import LUCK, JudgedCell, hit_rate
from reprobot_core.plan import Cell
from reprobot_core.versions import stand_ins
from reprobot_runner.lab import Lab
from reprobot_runner.tasks import needs_new_process

MOST_RUNS = 60


def investigate(lab: Lab) -> None:
    # Whoever gave a number of runs gets that number.
    if lab.plan.repeat == 1:
        confirm(lab)


def confirm(lab: Lab) -> None:
    """Repeat the deciding cells. That can turn one, and then others decide."""
    confirmed: set[Cell] = set()
    while waiting := {found.cell: found for found in _deciding(lab) if found.cell not in confirmed}:
        confirmed.update(waiting)
        lab.run(waiting, min(_times(lab, found) for found in waiting.values()))
        settle(lab, [found.cell for found in lab.matrix.history()])


def _deciding(lab: Lab) -> list[JudgedCell]:
    history, turn = lab.matrix.history(), lab.matrix.change
    chosen = [*[found for found in history if found.decided][-1:], *((turn.before, turn.after) if turn else ())]
    if not lab.matrix.showing:
        reporters = stand_ins(lab.plan.report.version, [found.version for found in history])
        chosen += [found for found in history if found.version in reporters]
        if any(claim.kind == "varying-output" for claim in lab.plan.report.scripts[0].claims):
            chosen += history
    return [found for found in chosen if found.run and found.run.end != "timeout"]


def _times(lab: Lab, found: JudgedCell) -> int:
    script = lab.plan.report.scripts[0]
    if found.run is not None and found.run.seconds > 20:
        return 2
    return 3 if script.compiles or script.test_command or needs_new_process(script) else 10


def settle(lab: Lab, cells: Iterable[Cell]) -> None:
    """Run these, and where the symptom is flaky, run the clean ones until luck no longer explains them."""
    cells = list(cells)
    lab.run(cells)
    while short := [cell for cell in cells if _lacks_runs(lab.matrix[cell])]:
        needed = min(MOST_RUNS, math.ceil(math.log(LUCK) / math.log(1 - hit_rate(lab.matrix.cells, short[0]))))
        before = lab.results.cells
        lab.run(short, needed)
        if lab.results.cells == before:
            return


def _lacks_runs(found: JudgedCell) -> bool:
    return found.outcome == "inconclusive" and 0 < found.runs == found.misses
