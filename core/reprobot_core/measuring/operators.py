"""Finds the operators that account for a slowdown, in the profiles of its two sides."""

from collections.abc import Sequence

from reprobot_core.observation import Reading

_MOST_OPERATORS = 3
# A profile is a single run, so a smaller share of the difference may be noise.
_LEAST_SHARE = 0.15


def costly_operators(slow: Sequence[Reading], fast: Sequence[Reading]) -> list[tuple[str, float]]:
    """Return the operators that add most time on the slow side, each with its share of all that is added."""
    before = {reading.label: reading.value for reading in fast}
    added = {reading.label: max(0.0, reading.value - before.get(reading.label, 0.0)) for reading in slow}
    total = sum(added.values())
    largest = sorted(added, key=lambda name: -added[name])[:_MOST_OPERATORS]
    return [(name, added[name] / total) for name in largest if total and added[name] >= _LEAST_SHARE * total]
