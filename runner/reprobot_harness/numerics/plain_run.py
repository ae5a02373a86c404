"""Runs the script as its cell did, with nothing traced, and collects the values that disagree."""

from __future__ import annotations

from typing import Any, Callable, Hashable, NamedTuple, cast

from reprobot_harness.instrumentation.rewriting import CodeSite
from reprobot_harness.instrumentation.values import Difference, Value, compare
from reprobot_harness.numerics.child_process import Unmeasurable
from reprobot_harness.numerics.recording import KeyedValue, Recorder

MOST_PAIRS = 1000
MOST_ELEMENTS = 1 << 26
# Keys for a side whose value the plain run does not have.
COMPILE_OFF, EXPECTED = "with compile off", "expected"


class ComparedValue(NamedTuple):
    name: str
    key: Hashable
    value: Value


class ValuePair(NamedTuple):
    line: int
    left: ComparedValue
    right: ComparedValue
    # The script's own tolerance, or torch's default, passes them.
    agree: bool


class Disagreements(NamedTuple):
    pairs: list[ValuePair]
    mismatch: str


def find_disagreements(payload: dict[str, Any]) -> Disagreements:
    run = _PlainRun(payload["name"])
    run.run(payload)
    if not run.compared:
        run.pair_printed(payload["against"], payload["expected"])
    if run.failure:
        raise Unmeasurable(run.failure)
    return Disagreements(run.pairs, run.mismatch)


class _PlainRun(Recorder):
    def __init__(self, script: str) -> None:
        super().__init__(script)
        self.pairs: list[ValuePair] = []
        self.mismatch, self.failure, self.compared = "none", "", False
        self._elements = 0
        # For each line whose last comparison could make a check fail, the pairs that it came to.
        self._apart: dict[int, list[int]] = {}

    def on_failed_check(self, site: CodeSite, error: AssertionError) -> None:
        # `assert_close` looks at dtypes, devices and strides before it looks at any value.
        if "values for attribute" in str(error) or "dtype" in str(error).partition("\n")[0]:
            self.mismatch = "dtype"
        self.soft_assert(False, site.line)

    def soft_assert(self, holds: Any, *lines: int) -> None:
        if holds:
            return
        failed = [index for line in lines for index in self._apart.get(line, ())]
        for index in failed:
            self.pairs[index] = self.pairs[index]._replace(agree=False)
        if not failed and self.mismatch == "none":
            self.failure = f"the check on line {lines[-1]} fails on something else than its values"

    def _compared(
        self, site: CodeSite, how: str, left: list[Value], right: list[Value], agrees: Callable[[Difference], bool]
    ) -> None:
        # If these values cannot be measured, an earlier pair from this line must not answer for their failure.
        if site.kind == "check":
            self._apart.pop(site.line, None)
        super()._compared(site, how, left, right, agrees)

    def on_comparison(self, site: CodeSite, how: str, agree: bool, left: list[Value], right: list[Value]) -> None:
        self.compared = True
        first, second = (operand.text for operand in site.operands)
        added = []
        for one, other in zip(left, right):
            if how == "printed" and _differ_in_dtype(one, other):
                self.mismatch = "dtype"
            if self._add_pair(ValuePair(site.line, _compared_value(first, one), _compared_value(second, other), agree)):
                added.append(len(self.pairs) - 1)
        if how == "subtracted" or not agree:
            self._apart[site.line] = added
        self.soft_assert(agree, site.line)

    def _add_pair(self, pair: ValuePair) -> bool:
        """Keep the pair if its values differ, and return whether the last pair kept now represents it."""
        difference = compare(pair.left.value, pair.right.value)
        if difference.mismatch != "none":
            self.mismatch = difference.mismatch
        if difference.mismatch != "none" or difference.equal:
            return False
        if not (self.pairs and _restates(pair, self.pairs[-1])):
            self._keep_pair(pair)
        return bool(self.pairs)

    def _keep_pair(self, pair: ValuePair) -> None:
        self._elements += pair.left.value.array.size
        if len(self.pairs) < MOST_PAIRS and self._elements <= MOST_ELEMENTS:
            self.pairs.append(pair)
        else:
            self.failure = "it compares too many values"

    def pair_printed(self, against: str, expected: list[float]) -> None:
        """Pair the printed values of a script that compares nothing with what the report says they should equal."""
        import numpy

        if self._sent["dropped"]:
            self.failure = "it prints too many values"
        printed = [
            (shown.line, _compared_value(shown.operand.text, value)) for shown in self._shown for value in shown.values
        ]
        for line, one in printed:
            shape = one.value.array.shape
            if against == "compile-off":
                self._keep_pair(ValuePair(line, one, ComparedValue(COMPILE_OFF, COMPILE_OFF, one.value), False))
            elif against == "expected" and one.value.array.size == len(expected):
                stated = Value(numpy.array(expected).reshape(shape), "float")
                self._add_pair(ValuePair(line, one, ComparedValue(EXPECTED, EXPECTED, stated), False))
            elif against == "each-other":
                alike = [other for _, other in printed if other.value.array.shape == shape]
                if len(alike) == 1:
                    self.failure = f"nothing tells what line {line} should print"
                self._add_pair(ValuePair(line, alike[0], one, False))


def _compared_value(name: str, value: Value) -> ComparedValue:
    return ComparedValue(name, cast(KeyedValue, value).key, Value(*value))


def _differ_in_dtype(one: Value, other: Value) -> bool:
    """Return whether two tensors differ in dtype. A float64 one is the script's own reference, and does not count."""
    dtypes = {one.dtype, other.dtype}
    return bool(one.device and other.device) and len(dtypes) == 2 and not dtypes & {"float64", "complex128"}


def _restates(pair: ValuePair, earlier: ValuePair) -> bool:
    """Return whether a pair repeats an earlier one: the same values, a few of their elements, or their gap and zero."""
    import numpy

    new = [pair.left.value.array, pair.right.value.array]
    old = [earlier.left.value.array, earlier.right.value.array]
    if all(side.size == 1 for side in new) and pair.right.value.dtype in ("int", "float") and new[1] == 0:
        return bool(0 < new[0] <= 1.01 * numpy.abs(old[0].astype("complex128") - old[1]).sum())

    def is_part(part: Any, whole: Any) -> bool:
        few = part.size <= 64 < whole.size
        return bool(numpy.isin(part, whole).all() if few else numpy.array_equal(part, whole))

    # Elements from other places of the same two tensors can be much further apart than the tensors are.
    if compare(pair.left.value, pair.right.value).gap > compare(earlier.left.value, earlier.right.value).gap:
        return False
    return all(map(is_part, new, old)) or all(map(is_part, new, old[::-1]))
