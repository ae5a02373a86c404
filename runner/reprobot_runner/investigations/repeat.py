"""Repeats the cells that decide the verdict, under other seeds, so that none rests on one lucky run."""

import math
import re
from collections.abc import Iterable

from reprobot_core.judged_cells import MISS_CHANCE, JudgedCell, hit_rate
from reprobot_core.matrix import Matrix
from reprobot_core.plan import Cell
from reprobot_core.report import Script
from reprobot_core.versions import matching_versions
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.execution.tasks import needs_new_process

MOST_RUNS = 60

_ALL_OR_NOTHING = ("exception", "missing-error", "warning", "log", "recompile")
_LEAVES_ROOM_FOR_CHANCE = re.compile(
    r"(?i)thread|process|workers|async|\bfork\b|empty|\btime\.|\brandom\b|randint|\bgc\."
)


def investigate(runner: CellRunner) -> None:
    # A number of runs that someone set explicitly is not overridden.
    if runner.plan.repeat == 1:
        confirm(runner)


def confirm(runner: CellRunner) -> None:
    """Repeat the deciding cells, and then any that become deciding because an outcome changed."""
    confirmed: set[Cell] = set()
    while waiting := {found.cell: found for found in _deciding(runner) if found.cell not in confirmed}:
        confirmed.update(waiting)
        runner.run(waiting, min(_times(runner, found) for found in waiting.values()))
        for found in (runner.matrix[cell] for cell in waiting):
            if _may_yet_crash(runner.matrix, found):
                runner.run([found.cell], _times(runner, found))
        settle(runner, [found.cell for found in (*runner.matrix.history(), *runner.matrix.along_torch)])


def _deciding(runner: CellRunner) -> list[JudgedCell]:
    history, turn = runner.matrix.history(), runner.matrix.change
    chosen = [*[found for found in history if found.decided][-1:], *((turn.before, turn.after) if turn else ())]
    if along_torch := runner.matrix.torch_change:
        chosen += [along_torch.before, along_torch.after]
    chosen += [found for found in history if not found.decided and _may_yet_crash(runner.matrix, found)]
    if not runner.matrix.showing:
        reporters = matching_versions(runner.plan.report.version, [found.version for found in history])
        chosen += [found for found in history if found.version in reporters]
        if any(claim.kind == "varying-output" for claim in runner.plan.report.scripts[0].claims):
            chosen += history
        elif runner.matrix.claims[0].kind == "signal":
            chosen += [found for found in history if found.decided]
    return [found for found in chosen if found.run and found.run.end != "timeout"]


def _may_yet_crash(matrix: Matrix, found: JudgedCell) -> bool:
    """Return whether a script that is said to crash ran to its end here. A damaged heap kills only some processes."""
    return matrix.claims[0].kind == "signal" and not found.hits and bool(found.run and found.run.finished)


def _times(runner: CellRunner, found: JudgedCell) -> int:
    script = runner.plan.report.scripts[0]
    if found.run is not None and found.run.seconds > 20:
        return 2
    # No fork saves the import of a library, which for a large one is most of a run.
    imports_slowly = bool(found.cell.library) and found.run is not None and found.run.seconds > 2
    is_costly = imports_slowly or script.compiles or script.test_command or script.ranks > 1
    if is_costly or (needs_new_process(script) and not _may_yet_crash(runner.matrix, found)):
        return 1 if _is_plainly_steady(script, runner.matrix) else 3
    return 10


def _is_plainly_steady(script: Script, matrix: Matrix) -> bool:
    """Return whether neither another seed nor chance could change what a run shows of the symptom."""
    claim = matrix.claims[0]
    if script.ranks > 1 or script.test_command or _LEAVES_ROOM_FOR_CHANCE.search(script.source):
        return False
    errors = [found.error for found in matrix.showing if found.error]
    # The compiler meets these before any kernel has run.
    if claim.kind == "graph-break" or (errors and all("TorchDynamoException" in error.names for error in errors)):
        return True
    # A failed assertion is about values, which a race or stray memory can change.
    is_about_values = "AssertionError" in (claim.name, *(name for error in errors for name in error.names))
    return claim.kind in _ALL_OR_NOTHING and not script.is_unseeded and not is_about_values


def settle(runner: CellRunner, cells: Iterable[Cell]) -> None:
    """Run these cells. If the symptom is flaky, repeat the clean ones until luck no longer explains them."""
    cells = list(cells)
    runner.run(cells)
    while short := [cell for cell in cells if _lacks_runs(runner.matrix[cell])]:
        rate = hit_rate(runner.matrix.cells, short[0])
        needed = min(MOST_RUNS, math.ceil(math.log(MISS_CHANCE) / math.log(1 - rate)))
        before = runner.results.cells
        runner.run(short, needed)
        if runner.results.cells == before:
            return


def _lacks_runs(found: JudgedCell) -> bool:
    return found.outcome == "inconclusive" and 0 < found.runs == found.misses
