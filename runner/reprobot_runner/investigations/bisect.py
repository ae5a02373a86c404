"""Searches the releases between a clean version and one that shows the symptom."""

from dataclasses import replace

from reprobot_core.versions import order
from reprobot_runner.investigations.history import change, history
from reprobot_runner.investigations.repeat import confirm, settle
from reprobot_runner.lab import Lab


def investigate(lab: Lab) -> None:
    if lab.plan.releases and change(lab):
        _narrow(lab)
        confirm(lab)
        # Confirming may have moved an end.
        while _narrow(lab):
            confirm(lab)


def _narrow(lab: Lab) -> bool:
    """A release that fails otherwise, or cannot be had, drops out, and the search goes on around it."""
    narrowed = False
    while turn := change(lab):
        low, high = order(lab.version(turn.before)), order(lab.version(turn.after))
        # By name too, or a build that calls itself something else would be chosen for ever.
        tried = {order(name) for cell in history(lab) for name in (cell.torch, lab.version(cell))}
        between = [name for name in lab.plan.releases if low < order(name) < high and order(name) not in tried]
        if not between:
            break
        middle = replace(turn.before, torch=between[len(between) // 2])
        lab.say(f"Bisecting: trying torch {middle.torch}")
        settle(lab, [middle])
        narrowed = True
    return narrowed
