"""Chooses which answered issues a sweep runs again, and on which versions."""

from collections.abc import Sequence

from reprobot.issues.state import CurrentVerdict, State
from reprobot.judging.verdict import Verdict
from reprobot_core.library import MAIN
from reprobot_core.versions import is_version, order

# These are another build each day.
MOVING = ("nightly", MAIN)
_OPEN_VERDICTS = ("reproduced", "regression")


def control_of(verdict: Verdict) -> str:
    """Return the newest release that showed the bug, or nightly if no release did."""
    showing = [one for one in verdict.matrix.history() if one.outcome == "reproduced"]
    newest = max(showing, key=lambda one: (one.cell.target not in MOVING, order(one.version)), default=None)
    return newest.cell.target if newest else ""


def due_targets(state: State, candidates: Sequence[str]) -> tuple[str, ...]:
    """Return those of `candidates` on which the issue should now be re-tested."""
    current = state.current
    if not current or current.verdict not in _OPEN_VERDICTS or not current.control:
        return ()
    if state.triage.decision not in (None, "bug"):
        return ()
    return tuple(name for name in candidates if name in MOVING or _is_new(name, current))


def runs_for(current: CurrentVerdict) -> int:
    """Return how many clean runs it takes to say that a bug is gone."""
    return 30 if "flaky" in current.causes else 3


def is_gone(current: CurrentVerdict, verdict: Verdict) -> bool:
    return verdict.name == ("not-reproduced" if current.control in MOVING else "fixed")


def _is_new(name: str, current: CurrentVerdict) -> bool:
    """Return whether a target is untested and may be newer than the control. An interpreter's age is unknown."""
    return name not in current.tested and (not is_version(current.control) or order(name) > order(current.control))
