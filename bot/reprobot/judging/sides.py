"""Tells whether a symptom comes and goes with the library under test or with torch."""

from typing import Literal

from reprobot.judging.verdict import Verdict

Side = Literal["library", "torch", "either"]


def side_of(verdict: Verdict) -> Side | None:
    """Return the side whose version changes the outcome, or None where no run showed such a change."""
    matrix = verdict.matrix
    change = matrix.change if verdict.name in ("fixed", "regression") else None
    if change is None or not change.after.cell.library:
        return "torch" if verdict.name == "reproduced" and matrix.torch_change else None
    # Two versions that had to run on different torch versions are comparable only if one also ran on the other's.
    pairs = ((change.before, change.after), (change.after, change.before))
    seen = {(found.version, found.torch, found.outcome) for found in (*matrix.history(), *matrix.along_torch)}
    return "library" if any((one.version, other.torch, one.outcome) in seen for one, other in pairs) else "either"
