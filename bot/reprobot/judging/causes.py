"""Names a cause only where an experiment showed it: one cell has the symptom, and its neighbour is clean."""

from collections.abc import Iterator

from reprobot_core.judged_cells import JudgedCell
from reprobot_core.matrix import LADDER, Matrix
from reprobot_core.report import Script
from reprobot_core.vocabulary import Cause


def find_causes(script: Script, matrix: Matrix) -> tuple[Cause, ...]:
    causes: list[Cause] = []
    if showing := matrix.showing:
        causes += _removed_by(script, matrix, showing[-1])
        # The backends were tried on one version only, and bisection may have added a newer one since.
        causes += next(filter(None, (_layer(matrix, found) for found in reversed(showing))), [])
    else:
        for found in matrix.history():
            causes += _brought_in_by(matrix, found) if found.outcome == "clean" else []
    if any(found.flaky for found in matrix.history()):
        causes.append("flaky")
    return tuple(dict.fromkeys(causes))


def _ported(matrix: Matrix, base: JudgedCell) -> str:
    return matrix.outcome_with(base, ported=True, device="cuda" if base.cell.device == "cpu" else "cpu")


def _removed_by(script: Script, matrix: Matrix, base: JudgedCell) -> Iterator[Cause]:
    if matrix.outcome_with(base, tf32="off") == "clean":
        yield "tf32"
    if _ported(matrix, base) == "clean":
        yield "cpu-only" if base.cell.device == "cpu" else "cuda-only"
    if matrix.outcome_with(base, tweak="static-shapes") == "clean":
        yield "dynamic-shapes"
    unfused = {"tweak": "no-fuser"} if script.compiles else {"compile": "off"}
    if script.torchscript and matrix.outcome_with(base, **unfused) == "clean":
        yield "torchscript"


def _layer(matrix: Matrix, base: JudgedCell) -> list[Cause]:
    """Return the first layer of the compiler that shows the symptom, if the one below it is clean."""
    own = base.run.conditions.backends if base.run and base.outcome == "reproduced" else ()
    highest = next((backend for backend in reversed(LADDER) if backend in own), None)
    below = matrix.outcome_with(base, compile="off")
    if below == "reproduced":
        return []
    for backend, cause in LADDER.items():
        # The script's own run stands for the highest backend that it used.
        outcome = matrix.outcome_with(base, compile=backend) or (base.outcome if backend == highest else "")
        if outcome == "reproduced":
            return [cause] if below == "clean" else []
        below = outcome
    return []


def _brought_in_by(matrix: Matrix, base: JudgedCell) -> Iterator[Cause]:
    """Yield the causes of a symptom that shows only under a setting."""
    if matrix.outcome_with(base, tf32="on") == "reproduced":
        yield "tf32"
    if _ported(matrix, base) == "reproduced":
        yield "cuda-only" if base.cell.device == "cpu" else "cpu-only"
    yield from _layer(matrix, base)
