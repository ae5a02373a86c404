"""Turns the plain run's values and the traced run's copies into the numbers that the host judges by."""

from __future__ import annotations

from typing import Any, Hashable, NamedTuple

from reprobot_harness.instrumentation.values import Value, compare, widen_array
from reprobot_harness.numerics.plain_run import COMPILE_OFF, EXPECTED, ComparedValue, Disagreements, ValuePair
from reprobot_harness.numerics.rounding import HUGE, TINY, UNIT, Lineage, OperatorStep, coarsest, excess, precision

# What may be left of a gap in float64, whose rounding is half a billion times finer than float32's.
_RESIDUE = 1e-5


class TracedValue(NamedTuple):
    """One value of the traced run."""

    value: Value
    # Of the tensor that it came from.
    dtype: str
    reference: Any
    # How far each simulation of rounding lands from the reference.
    deviations: list[Any]
    lineage: Lineage

    @classmethod
    def bare(cls, value: Value) -> TracedValue:
        """Return a traced value for one that has no float64 copy, such as a constant or a numpy result."""
        return cls(
            value, value.dtype, value.array if value.dtype == "text" else widen_array(value.array), [], Lineage()
        )

    def is_of(self, value: Value) -> bool:
        ours, theirs = self.value.array.ravel(), value.array.ravel()
        return bool(ours.size == theirs.size and ((ours == theirs) | (ours != ours)).all())

    def reshaped(self, value: Value) -> TracedValue:
        shape = value.array.shape
        deviations = [deviation.reshape(shape) for deviation in self.deviations]
        return self._replace(value=value, reference=self.reference.reshape(shape), deviations=deviations)


def measure(
    disagreements: Disagreements, traced: dict[Hashable, TracedValue], wrong: OperatorStep | None, unsupported: str
) -> dict[str, Any]:
    import numpy

    pairs, survived = [], False
    for pair in disagreements.pairs:
        left = traced.get(pair.left.key)
        right = TracedValue.bare(pair.right.value) if pair.right.key == EXPECTED else traced.get(pair.right.key)
        if left is not None and pair.right.key == COMPILE_OFF:
            right = left._replace(deviations=left.deviations[1:] + left.deviations[:1])
            pair = pair._replace(right=pair.right._replace(value=left.value))  # noqa: PLW2901
        if left is None or right is None:
            return {"failure": f"the traced run never came to the values on line {pair.line}"}
        if mismatch := _mismatch(pair, left, right):
            return {"mismatch": mismatch}
        if not compare(pair.left.value, pair.right.value).equal:
            survived = survived or _is_traced(pair.left, left) or _is_traced(pair.right, right)
            with numpy.errstate(all="ignore"):
                pairs.append(_PairMeasurer(pair, left, right).measure())
    # If the trace computed other values than the plain run, a wrong operator in it explains nothing.
    if wrong is not None and not survived:
        return {"failure": "the difference does not survive tracing"}
    if wrong is None and unsupported and any(pair["drift"] > 1 or pair["dtype"] == "float64" for pair in pairs):
        return {"failure": f"{unsupported} cannot be replayed in float64"}
    return {"pairs": pairs, "wrong": wrong and wrong._asdict()}


def _mismatch(pair: ValuePair, left: TracedValue, right: TracedValue) -> str:
    """Return the kind of mismatch, such as "dtype", between the two sides or between a side and its eager trace."""
    for compared, traced in ((pair.left, left), (pair.right, right)):
        if compared.value.layout != traced.value.layout:
            return "dtype" if compared.value.dtype != traced.value.dtype else "shape"
    found = compare(pair.left.value, pair.right.value).mismatch
    return "" if found == "none" else found


def _is_traced(compared: ComparedValue, traced: TracedValue) -> bool:
    return compare(compared.value, traced.value).equal


class _Side:
    """The numbers of one side of a pair, flattened, at the elements where both sides are finite."""

    def __init__(self, compared: ComparedValue, traced: TracedValue, finite: Any) -> None:
        import numpy

        def flat(array: Any) -> Any:
            return widen_array(numpy.broadcast_to(array, finite.shape)[finite])

        self.name, self.dtype = compared.name, precision(traced.dtype)
        self.value, self.eager, self.reference = (
            flat(compared.value.array),
            flat(traced.value.array),
            flat(traced.reference),
        )
        self.deviations = [numpy.nan_to_num(flat(lane), posinf=0, neginf=0) for lane in traced.deviations]
        self.traced, self.borrowed = _is_traced(compared, traced), False
        # It was computed outside the trace, so its float64 reference only repeats its own value.
        self.foreign = bool((self.eager == self.reference).all())

    def borrow_reference(self, other: _Side) -> None:
        self.reference, self.traced, self.borrowed = other.reference, False, True
        self.eager = other.eager
        self.deviations = _between(self.deviations, other.deviations)


def _between(ours: list[Any], theirs: list[Any]) -> list[Any]:
    """Return the simulated deviations of the gap between two sides, from which shared rounding cancels out."""
    return [one - other for one, other in zip(ours, theirs)] or ours or theirs


class _PairMeasurer:
    def __init__(self, pair: ValuePair, left: TracedValue, right: TracedValue) -> None:
        import numpy

        finite = numpy.asarray(numpy.isfinite(pair.left.value.array) & numpy.isfinite(pair.right.value.array))
        self._pair, self._lineage = pair, left.lineage.merge(right.lineage)
        self._left, self._right = _Side(pair.left, left, finite), _Side(pair.right, right, finite)
        self._amplifiers = [side.lineage.amplifier for side in (left, right) if side.lineage.amplifier]
        self._stored = coarsest(self._left.dtype, self._right.dtype)
        self._dtype = coarsest(self._stored, self._lineage.dtype)
        # An overflow on both sides is no rounding either.
        self._overflowed = any(bool((numpy.isfinite(side.reference) != finite).any()) for side in (left, right))

    def measure(self) -> dict[str, Any]:
        left, right = self._left, self._right
        gaps, eager_gaps = abs(left.value - right.value), abs(left.eager - right.eager)
        between = _between(left.deviations, right.deviations)
        drift = self._drift(float(gaps.max()))
        if drift > 1 and (left.foreign or right.foreign) and not self._overflowed:
            borrower, lender = (right, left) if right.foreign else (left, right)
            borrower.borrow_reference(lender)
            drift, eager_gaps = 0.0, abs(lender.eager - lender.reference)
        steps = {"amplifier": max(self._amplifiers, key=_weight, default=None), "tf32": self._lineage.tf32}
        return {
            "line": self._pair.line,
            "agree": self._pair.agree,
            "dtype": self._dtype,
            "gap": _bounded(gaps.max()),
            "drift": drift,
            "excess": self._excess(gaps, between, eager_gaps, left.reference),
            "left": self._side(left),
            "right": self._side(right),
            **{name: step._asdict() for name, step in steps.items() if step is not None},
        }

    def _drift(self, gap: float) -> float:
        left, right = self._left.reference, self._right.reference
        # A constant that one side keeps in a tensor was rounded to float32 before any operator saw it.
        room = _RESIDUE * gap + 2 * min(UNIT[self._dtype], UNIT["float32"]) * abs(left) + TINY["float64"]
        return HUGE if self._overflowed else _bounded((abs(left - right) / room).max())

    def _side(self, side: _Side) -> dict[str, Any]:
        errors, eager_errors = abs(side.value - side.reference), abs(side.eager - side.reference)
        return {
            "name": side.name,
            "traced": side.traced,
            "borrowed": side.borrowed,
            "error": _relative(side.value, side.reference),
            "eager_error": _relative(side.eager, side.reference),
            "excess": self._excess(errors, side.deviations, eager_errors, side.reference),
        }

    def _excess(self, errors: Any, deviations: list[Any], audited: Any, reference: Any) -> float:
        """Return the errors' size relative to what rounding explains. `audited` errors are known to be rounding."""
        import numpy

        simulated = numpy.sqrt(sum(abs(lane) ** 2 for lane in deviations) / max(1, len(deviations)))
        least = UNIT[self._stored] / 2 * abs(reference) + TINY[self._stored]
        return excess(errors / numpy.maximum(numpy.maximum(simulated, least), audited / 2))


def _weight(amplifier: OperatorStep) -> tuple[bool, float]:
    return bool(amplifier.inside or amplifier.overflows), amplifier.error


def _relative(value: Any, reference: Any) -> float:
    import numpy

    apart = numpy.linalg.norm(value - reference)
    return _bounded(apart / max(numpy.linalg.norm(value), numpy.linalg.norm(reference))) if apart else 0.0


def _bounded(number: Any) -> float:
    """Return the number, capped at `HUGE`, since JSON carries neither NaN nor infinity."""
    return float(number) if number < HUGE else HUGE
