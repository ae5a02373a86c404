"""Which answered issues a sweep runs again, and on what."""

from collections.abc import Sequence

from reprobot.issues.state import CurrentVerdict, State
from reprobot.judging.verdict import Verdict
from reprobot_core.versions import is_version, order

_OPEN_VERDICTS = ("reproduced", "regression")


def control_of(verdict: Verdict) -> str:
    """The newest release that showed the bug. Nightly moves on, so it serves only if nothing else did."""
    showing = [one for one in verdict.matrix.history() if one.outcome == "reproduced"]
    newest = max(showing, key=lambda one: (one.cell.torch != "nightly", order(one.version)), default=None)
    return newest.cell.torch if newest else ""


def due_targets(state: State, candidates: Sequence[str]) -> tuple[str, ...]:
    """Those of `candidates` that the issue should now be run on."""
    current = state.current
    if not current or current.verdict not in _OPEN_VERDICTS or not current.control:
        return ()
    if state.triage.decision not in (None, "bug"):
        return ()
    return tuple(name for name in candidates if name == "nightly" or _is_new(name, current))


def runs_for(current: CurrentVerdict) -> int:
    """How many clean runs it takes to say that a bug is gone."""
    return 30 if "flaky" in current.causes else 3


def is_gone(current: CurrentVerdict, verdict: Verdict) -> bool:
    return verdict.name == ("not-reproduced" if current.control == "nightly" else "fixed")


def _is_new(name: str, current: CurrentVerdict) -> bool:
    """An existing interpreter's name tells no age, so any other target may be newer."""
    return name not in current.tested and (not is_version(current.control) or order(name) > order(current.control))
