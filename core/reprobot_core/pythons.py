"""Which Python minor versions a torch release has builds for, and which of them is nearest to a wanted one."""

import re

from reprobot_core.versions import order

# For each Python 3 minor version that the harness runs on: the first torch series with builds for it, the first in
# which `torch.compile` works on it, and the last with builds (None while there still are).
_Series = tuple[int, int]
_SUPPORT: dict[int, tuple[_Series, _Series, _Series | None]] = {
    8: ((1, 4), (1, 4), (2, 4)),
    9: ((1, 7), (1, 7), (2, 8)),
    10: ((1, 11), (1, 11), (2, 14)),
    11: ((1, 13), (2, 1), None),
    12: ((2, 2), (2, 4), None),
    13: ((2, 5), (2, 6), None),
    14: ((2, 9), (2, 10), None),
    15: ((2, 15), (2, 15), None),
}


def minor_of(python: str) -> int:
    """Return 12 for "3.12" and for "3.12.4", and 0 for text that is no Python 3 version."""
    found = re.match(r"3\.([0-9]{1,2})(?![0-9])", python)
    return int(found[1]) if found else 0


def minors_for(torch: str, compiles: bool = False) -> list[int]:
    """Return the Python minor versions that a release or "nightly" runs on, oldest first."""
    series = order(torch).release[:2]
    return [
        minor
        for minor, (built, compiled, last) in _SUPPORT.items()
        if (compiled if compiles else built) <= series and (last is None or series <= last)
    ]


def nearest_python(torch: str, wanted: str, compiles: bool = False) -> str:
    """Return `wanted` if this torch runs on it, else the nearest Python that it does run on; empty for no wish.

    The nearest keeps two rows of the matrix as alike as they can be in everything but torch.
    """
    minors, minor = minors_for(torch, compiles), minor_of(wanted)
    if not minors or not minor:
        return ""
    # The table cannot know a Python that came out after it, and provisioning falls back if there is no such build.
    if minor > minors[-1] == max(_SUPPORT):
        return wanted
    return f"3.{min(minors, key=lambda other: abs(other - minor))}"
