"""What the float64 check (the referee) measured, and the rule that says whether rounding explains it.

An error is relative to the float64 reference, over the whole tensor. An excess is a multiple of what rounding explains.
"""

from dataclasses import dataclass
from typing import Literal

Precision = Literal["bfloat16", "float16", "tf32", "float32", "float64"]

# With an error above this, hardly a digit is right.
HUGE_ERROR = 0.1
# Past that error, a value that was not traced may be at most this many times as far off as eager's: torch's own rule.
EAGER_FACTOR = 3


@dataclass(frozen=True)
class Step:
    """One call of an operator. Its names are untrusted text."""

    name: str
    line: int
    dtype: Precision
    # For a wrong operator, that of its worst element.
    error: float
    # If it amplifies error: the error that its inputs came with, and how near they come to a pole at zero.
    inherited: float = 0.0
    nearest: float | None = None
    # The torch function that made this call internally; empty if the script made it.
    inside: str = ""
    # Its result is infinite or NaN where the reference is not.
    overflows: bool = False


@dataclass(frozen=True)
class Side:
    # The script's expression. Untrusted text.
    name: str
    error: float
    # The traced run, in which every operator was checked, arrived at the very same bits.
    traced: bool
    # The traced run's error.
    eager_error: float = 0.0
    excess: float = 0.0
    # It is a constant or numpy's, and is held against the other side's reference, which may be the one at fault.
    borrowed: bool = False


@dataclass(frozen=True)
class Pair:
    """Two values that should be equal and are not."""

    line: int
    left: Side
    right: Side
    # The coarsest dtype that went into them.
    dtype: Precision
    # The largest absolute difference, and its excess.
    gap: float
    excess: float = 0.0
    # The excess of the difference that is left in float64.
    drift: float = 0.0
    # The script's own tolerance, or torch's default, passes them.
    agree: bool = False
    amplifier: Step | None = None
    # A matmul or convolution of the script's that ran in TF32.
    tf32: Step | None = None

    @property
    def amplified(self) -> Step | None:
        """Return the amplifying operator, unless its effect has died away by the time that the values are compared."""
        step, error = self.amplifier, max(self.left.error, self.right.error)
        return step if step is not None and error > 10 * step.inherited else None


@dataclass(frozen=True)
class Measurements:
    # Why no float64 reference could be computed; empty if one was.
    failure: str = ""
    mismatch: Literal["none", "shape", "dtype", "integer", "non-finite"] = "none"
    # The first operator that is off on its own inputs.
    wrong: Step | None = None
    pairs: tuple[Pair, ...] = ()

    @property
    def widest(self) -> Pair | None:
        """Return the pair that the report is most likely about: a failing one with the largest gap."""
        return max(self.pairs, key=lambda pair: (not pair.agree, pair.gap), default=None)


Objection = Literal["persists", "beyond-rounding", "both-wrong", "overflow", "unstable-formula"]


def objection(pair: Pair) -> Objection | None:
    """Return why rounding does not explain this pair, given that no operator of the traced run is wrong."""
    if pair.drift > 1:
        return "persists"
    untraced = [side for side in (pair.left, pair.right) if not side.traced]
    if untraced and (pair.excess > 1 or any(map(is_beyond_rounding, untraced))):
        return "beyond-rounding"
    if pair.amplified is None:
        return "both-wrong" if min(pair.left.error, pair.right.error) > HUGE_ERROR else None
    if pair.amplified.overflows:
        return "overflow"
    return "unstable-formula" if pair.amplified.inside else None


def is_beyond_rounding(side: Side) -> bool:
    return not side.traced and (side.excess > 1 or side.error > max(HUGE_ERROR, EAGER_FACTOR * side.eager_error))


def is_rounding(measured: Measurements) -> bool:
    sound = not measured.failure and measured.mismatch == "none" and measured.wrong is None
    return sound and bool(measured.pairs) and not any(map(objection, measured.pairs))
