"""Gives each dtype's rounding error, and scores errors against the rounding that is allowed."""

from __future__ import annotations

from typing import Any

# The largest relative error of one correctly rounded result.
UNIT = {"bfloat16": 2.0**-8, "float16": 2.0**-11, "tf32": 2.0**-11, "float32": 2.0**-24, "float64": 2.0**-53}
# What underflow may cost. Kernels may flush subnormal numbers to zero, except in float16.
TINY = {"bfloat16": 2.0**-126, "float16": 2.0**-24, "float32": 2.0**-126, "float64": 2.0**-1022}
_PARTS = {"complex64": "float32", "complex128": "float64"}
HUGE = 1e30


def precision(dtype: Any) -> str:
    """Return the name of a torch or numpy dtype, or of its real part. Python's numbers count as float64."""
    name = str(dtype).rpartition(".")[2]
    return (
        _PARTS.get(name, name) if name.startswith(("complex", "bfloat", "float")) and name[-1].isdigit() else "float64"
    )


def coarsest(*names: str) -> str:
    return max(names, key=UNIT.__getitem__)


def excess(scores: Any) -> float:
    """Return one figure for a flat array of errors in standard deviations. Up to 1, chance explains them."""
    if not len(scores):
        return 0.0
    typical = float((scores * scores).mean()) ** 0.5 / (2 + 4 / len(scores) ** 0.5)
    found = max(typical, float(scores.max()) / 10)
    return found if found < HUGE else HUGE
