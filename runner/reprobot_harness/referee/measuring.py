"""Turns the plain run's values and the traced run's shadows into the numbers that the host judges by."""

from __future__ import annotations

from typing import Any, Hashable, NamedTuple

from reprobot_harness.referee.accusing import STATED, TWIN, Accused, Charge, Charges
from reprobot_harness.referee.lineage import Lineage, Step
from reprobot_harness.referee.rounding import HUGE, TINY, UNIT, coarsest, excess, precision
from reprobot_harness.watching.values import Value, compare

# What may be left of a gap in float64, whose rounding is half a billion times finer than float32's.
_RESIDUE = 1e-5


def _wide(array: Any) -> Any:
    return array.astype("complex128" if array.dtype.kind == "c" else "float64")


class Testimony(NamedTuple):
    """One value of the traced run."""

    value: Value
    # Of the tensor that it came from.
    dtype: str
    reference: Any
    # How far each simulation of rounding lands from the reference.
    deviations: list[Any]
    lineage: Lineage

    @classmethod
    def bare(cls, value: Value) -> Testimony:
        """For a value with no shadow, such as a constant or a result of numpy's."""
        return cls(value, value.dtype, value.array if value.dtype == "text" else _wide(value.array), [], Lineage())

    def is_of(self, value: Value) -> bool:
        ours, theirs = self.value.array.ravel(), value.array.ravel()
        return bool(ours.size == theirs.size and ((ours == theirs) | (ours != ours)).all())

    def reshaped(self, value: Value) -> Testimony:
        shape = value.array.shape
        deviations = [deviation.reshape(shape) for deviation in self.deviations]
        return self._replace(value=value, reference=self.reference.reshape(shape), deviations=deviations)


def measure(charges: Charges, heard: dict[Hashable, Testimony], wrong: Step | None, lacking: str) -> dict[str, Any]:
    import numpy

    pairs, survived = [], False
    for charge in charges.pairs:
        left = heard.get(charge.left.key)
        right = Testimony.bare(charge.right.value) if charge.right.key == STATED else heard.get(charge.right.key)
        if left is not None and charge.right.key == TWIN:
            right = left._replace(deviations=left.deviations[1:] + left.deviations[:1])
            charge = charge._replace(right=charge.right._replace(value=left.value))  # noqa: PLW2901
        if left is None or right is None:
            return {"failure": f"the traced run never came to the values on line {charge.line}"}
        if mismatch := _mismatch(charge, left, right):
            return {"mismatch": mismatch}
        if not compare(charge.left.value, charge.right.value).equal:
            survived = survived or _is_traced(charge.left, left) or _is_traced(charge.right, right)
            with numpy.errstate(all="ignore"):
                pairs.append(_Pair(charge, left, right).measure())
    # A wrong operator in a trace that went its own way proves nothing, but it leaves no reference either.
    if wrong is not None and not survived:
        return {"failure": "the difference does not survive tracing"}
    if wrong is None and lacking and any(pair["drift"] > 1 or pair["dtype"] == "float64" for pair in pairs):
        return {"failure": f"{lacking} cannot be replayed in float64"}
    return {"pairs": pairs, "wrong": wrong and wrong._asdict()}


def _mismatch(charge: Charge, left: Testimony, right: Testimony) -> str:
    """Compiled code must give the dtype and the shape that eager code does."""
    for accused, heard in ((charge.left, left), (charge.right, right)):
        if accused.value.layout != heard.value.layout:
            return "dtype" if accused.value.dtype != heard.value.dtype else "shape"
    found = compare(charge.left.value, charge.right.value).mismatch
    return "" if found == "none" else found


def _is_traced(accused: Accused, heard: Testimony) -> bool:
    return compare(accused.value, heard.value).equal


class _Side:
    """One side's numbers, flat, at the elements where the pair is finite."""

    def __init__(self, accused: Accused, heard: Testimony, finite: Any) -> None:
        import numpy

        def flat(array: Any) -> Any:
            return _wide(numpy.broadcast_to(array, finite.shape)[finite])

        self.name, self.dtype = accused.name, precision(heard.dtype)
        self.value, self.eager, self.reference = (
            flat(accused.value.array),
            flat(heard.value.array),
            flat(heard.reference),
        )
        self.deviations = [numpy.nan_to_num(flat(lane), posinf=0, neginf=0) for lane in heard.deviations]
        self.traced, self.borrowed = _is_traced(accused, heard), False
        # Promotion did not reach it, so its "reference" is merely itself.
        self.foreign = bool((self.eager == self.reference).all())

    def borrow_reference(self, other: _Side) -> None:
        self.reference, self.traced, self.borrowed = other.reference, False, True
        self.eager = other.eager
        self.deviations = _between(self.deviations, other.deviations)


def _between(ours: list[Any], theirs: list[Any]) -> list[Any]:
    """Rounding that both sides share cancels out of their gap."""
    return [one - other for one, other in zip(ours, theirs)] or ours or theirs


class _Pair:
    def __init__(self, charge: Charge, left: Testimony, right: Testimony) -> None:
        import numpy

        finite = numpy.asarray(numpy.isfinite(charge.left.value.array) & numpy.isfinite(charge.right.value.array))
        self._charge, self._lineage = charge, left.lineage.merge(right.lineage)
        self._left, self._right = _Side(charge.left, left, finite), _Side(charge.right, right, finite)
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
            "line": self._charge.line,
            "agree": self._charge.agree,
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
        """`audited` are the traced run's errors, which are known to be rounding."""
        import numpy

        simulated = numpy.sqrt(sum(abs(lane) ** 2 for lane in deviations) / max(1, len(deviations)))
        least = UNIT[self._stored] / 2 * abs(reference) + TINY[self._stored]
        return excess(errors / numpy.maximum(numpy.maximum(simulated, least), audited / 2))


def _weight(amplifier: Step) -> tuple[bool, float]:
    return bool(amplifier.inside or amplifier.overflows), amplifier.error


def _relative(value: Any, reference: Any) -> float:
    import numpy

    apart = numpy.linalg.norm(value - reference)
    return _bounded(apart / max(numpy.linalg.norm(value), numpy.linalg.norm(reference))) if apart else 0.0


def _bounded(number: Any) -> float:
    """JSON carries neither NaN nor infinity."""
    return float(number) if number < HUGE else HUGE
