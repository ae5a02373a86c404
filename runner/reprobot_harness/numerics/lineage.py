"""Records what happened upstream of a value: the coarsest dtype, the worst amplifier and any use of TF32."""

from __future__ import annotations

from typing import NamedTuple

from reprobot_harness.numerics.rounding import coarsest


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
    # The coarsest dtype that anything was rounded to.
    dtype: str = "float64"
    amplifier: OperatorStep | None = None
    tf32: OperatorStep | None = None

    def merge(self, other: Lineage) -> Lineage:
        amplifiers = [step for step in (self.amplifier, other.amplifier) if step is not None]
        strongest = max(amplifiers, key=lambda step: step.gain, default=None)
        return Lineage(coarsest(self.dtype, other.dtype), strongest, self.tf32 or other.tf32)
