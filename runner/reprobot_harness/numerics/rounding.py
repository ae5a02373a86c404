"""Describes rounding: how much each dtype has, how errors score against it, and how much a value has met."""

from __future__ import annotations

from typing import Any, NamedTuple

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


class OperatorStep(NamedTuple):
    """One operator call. Errors are relative, over the whole tensor."""

    name: str
    line: int
    dtype: str
    error: float
    # The error that its inputs came with, or its own rounding if that is more.
    inherited: float = 0.0
    # How near its input comes to zero, if that is where the operator blows up.
    nearest: float | None = None
    # The function of torch's whose own formula this call is part of.
    inside: str = ""
    overflows: bool = False

    @property
    def gain(self) -> float:
        return self.error / self.inherited


class Lineage(NamedTuple):
    """The rounding upstream of a value: the coarsest dtype, the worst amplifier and any use of TF32."""

    dtype: str = "float64"
    amplifier: OperatorStep | None = None
    tf32: OperatorStep | None = None

    def merge(self, other: Lineage) -> Lineage:
        amplifiers = [step for step in (self.amplifier, other.amplifier) if step is not None]
        strongest = max(amplifiers, key=lambda step: step.gain, default=None)
        return Lineage(coarsest(self.dtype, other.dtype), strongest, self.tf32 or other.tf32)
