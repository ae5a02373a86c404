"""Searches the releases between a clean version and one that shows the symptom."""

from dataclasses import replace

from reprobot_core.versions import order
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.investigations.repeat import confirm, settle


def investigate(runner: CellRunner) -> None:
    if runner.plan.releases and runner.matrix.change:
        _narrow(runner)
        confirm(runner)
        # Repeating a cell may change its outcome, and so the range to search.
        while _narrow(runner):
            confirm(runner)


def _narrow(runner: CellRunner) -> bool:
    """Try releases until the two ends are neighbours. One that fails otherwise, or cannot be had, drops out."""
    narrowed = False
    while turn := runner.matrix.change:
        low, high = order(turn.before.version), order(turn.after.version)
        # By name too, or a build that calls itself something else would be chosen for ever.
        tried = {order(name) for found in runner.matrix.history() for name in (found.cell.torch, found.version)}
        between = [name for name in runner.plan.releases if low < order(name) < high and order(name) not in tried]
        if not between:
            break
        middle = replace(turn.before.cell, torch=between[len(between) // 2])
        runner.say(f"Bisecting: trying torch {middle.torch}")
        # Many claims are judged against the same script with compile off.
        uncompiled = [replace(middle, compile="off")] if runner.matrix.neighbour(turn.before, compile="off") else []
        runner.run(uncompiled)
        settle(runner, [middle])
        narrowed = True
    return narrowed
