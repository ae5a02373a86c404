"""Searches the releases, and then the nightlies, between a clean version and one that shows the symptom."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from reprobot_core.plan import Cell
from reprobot_core.versions import order
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.investigations import commits
from reprobot_runner.investigations.repeat import confirm, settle


def investigate(runner: CellRunner) -> None:
    """Narrow the change along the verdict's versions, and then to a commit. If there is none, narrow torch's."""
    plan = runner.plan
    if (plan.releases or plan.nightlies) and runner.matrix.change:
        _bisect(runner, _next_release)
        commits.search(runner)
    elif plan.library and runner.matrix.torch_change:
        _bisect(runner, _next_torch)


def _bisect(runner: CellRunner, next_cell: Callable[[CellRunner], Cell | None]) -> None:
    _narrow(runner, next_cell)
    confirm(runner)
    # Confirming may have moved an end.
    while _narrow(runner, next_cell):
        confirm(runner)


def _narrow(runner: CellRunner, next_cell: Callable[[CellRunner], Cell | None]) -> bool:
    """Try releases until the two ends are neighbours, and return whether any was tried."""
    narrowed = False
    while middle := next_cell(runner):
        library = f" with {runner.plan.library.name} {middle.library}" if runner.plan.library else ""
        runner.say(f"Bisecting: trying torch {middle.torch}{library}")
        # Many claims are judged against the same script with compile off.
        has_control = any(one.cell.script == 0 and one.cell.compile == "off" for one in runner.matrix.cells)
        runner.run([replace(middle, compile="off")] if has_control else [])
        settle(runner, [middle])
        narrowed = True
    return narrowed


def _next_release(runner: CellRunner) -> Cell | None:
    if (change := runner.matrix.change) is None:
        return None
    # By name too, or a build that calls itself something else would be chosen for ever.
    tried = [name for found in runner.matrix.history() for name in (found.cell.target, found.version)]
    ends = change.before.version, change.after.version
    # Releases come first: they are often cached, and the nightlies reach back only two months.
    name = _middle(runner.plan.releases, *ends, tried) or _middle(runner.plan.nightlies, *ends, tried)
    cell = change.before.cell
    return None if not name else replace(cell, library=name) if cell.library else replace(cell, torch=name)


def _next_torch(runner: CellRunner) -> Cell | None:
    change, library = runner.matrix.torch_change, runner.plan.library
    if change is None or library is None:
        return None
    tried = [name for found in runner.matrix.along_torch for name in (found.cell.torch, found.torch)]
    name = _middle(library.torch_releases, change.before.torch, change.after.torch, tried)
    return replace(change.before.cell, torch=name, other_torch=True) if name else None


def _middle(releases: Sequence[str], low: str, high: str, tried: Sequence[str]) -> str:
    """Return the middle one of the untried releases between two, or "". So one that tells neither way drops out."""
    known = set(map(order, tried))
    between = [name for name in releases if order(low) < order(name) < order(high) and order(name) not in known]
    return between[len(between) // 2] if between else ""
