"""Judges a run that varies a reproducing cell in a way for which the matrix has no axis, such as by a patch."""

from dataclasses import replace

from reprobot_core.judged_cells import JudgedCell
from reprobot_core.matrix import Matrix
from reprobot_core.observation import Run
from reprobot_core.predicate import Context, RunOutcome, shows
from reprobot_core.report import Script


def judge_variation(
    script: Script, matrix: Matrix, base: JudgedCell, run: Run, repeats: tuple[Run, ...] = (), off: Run | None = None
) -> RunOutcome:
    """Return whether `run` shows the symptom, held against the run of `base` that does.

    `repeats` are all the runs that were varied in this way, and `off` is one of them with compile off.
    """
    neighbour = matrix.neighbour(base, compile="off")
    context = Context(script, base.cell, base.run, base.shown, is_later=True, repeats=repeats or (run,))
    others = tuple(found.first_run for found in matrix.history() if found.first_run)
    is_comparable = neighbour is not None and (run.seed == 0 or not script.is_unseeded)
    uncompiled = off or neighbour.first_run if neighbour and is_comparable else None
    return shows(matrix.claims[0], run, replace(context, uncompiled=uncompiled, siblings=others))
