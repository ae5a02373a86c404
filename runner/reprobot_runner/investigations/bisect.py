"""Searches the releases between a clean version and one that shows the symptom."""

from dataclasses import replace

from reprobot_core.versions import order
from reprobot_runner.investigations.repeat import confirm, settle
from reprobot_runner.lab import Lab


def investigate(lab: Lab) -> None:
    if lab.plan.releases and lab.matrix.change:
        _narrow(lab)
        confirm(lab)
        # Confirming may have moved an end.
        while _narrow(lab):
            confirm(lab)


def _narrow(lab: Lab) -> bool:
    """Try releases until the two ends are neighbours. One that fails otherwise, or cannot be had, drops out."""
    narrowed = False
    while turn := lab.matrix.change:
        low, high = order(turn.before.version), order(turn.after.version)
        # By name too, or a build that calls itself something else would be chosen for ever.
        tried = {order(name) for found in lab.matrix.history() for name in (found.cell.torch, found.version)}
        between = [name for name in lab.plan.releases if low < order(name) < high and order(name) not in tried]
        if not between:
            break
        middle = replace(turn.before.cell, torch=between[len(between) // 2])
        lab.say(f"Bisecting: trying torch {middle.torch}")
        # Many claims are judged against the same script with compile off.
        uncompiled = [replace(middle, compile="off")] if lab.matrix.neighbour(turn.before, compile="off") else []
        lab.run(uncompiled)
        settle(lab, [middle])
        narrowed = True
    return narrowed
