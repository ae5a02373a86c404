"""Pairs the values that a script prints side by side: CPU and CUDA, eager and compiled, expected and actual."""

from __future__ import annotations

import re
from typing import NamedTuple

from reprobot_harness.instrumentation.rewriting import Operand
from reprobot_harness.instrumentation.values import Value

_REFERENCE_WORDS = (
    "cpu eager uncompiled original orig ref reference expected expect want correct baseline numpy np scipy"
)
_UNDER_TEST_WORDS = (
    "cuda gpu compiled compile comp inductor dynamo aot jit traced trace scripted script torchscript opt optimized "
    "exported export actual got torch pytorch"
)
REFERENCE, UNDER_TEST = frozenset(_REFERENCE_WORDS.split()), frozenset(_UNDER_TEST_WORDS.split())
# Words that tell neither which value it is nor which side.
_FILLER = frozenset(
    {"out", "output", "outputs", "res", "result", "results", "mode", "on", "with", "the", "is", "backend"}
)
# Figures that differ between any two runs, or that are not results.
_NOT_A_RESULT = re.compile(r"time|elapsed|second|\bms\b|speed|memory|\bmem|latency|version|device", re.IGNORECASE)


class PrintedValue(NamedTuple):
    line: int
    operand: Operand
    # The text printed just before it.
    label: str
    values: list[Value]


def words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", text)]


def side_words(text: str) -> set[str]:
    return set(words(text)) & (REFERENCE | UNDER_TEST)


def side_of(operand: Operand, label: str = "", device: str = "") -> frozenset[str]:
    """Return the words that tie a value to one side, such as `cpu`. `torch.` and `np.` count only in a label."""
    code = re.sub(r"\b(torch|np|numpy)\.|\.(cpu|cuda|numpy)\(\)", " ", operand.text)
    marks = side_words(f"{code} {label}")
    marks.update(["compiled"] * operand.origin.compiled + ["cuda"] * (device == "cuda"))
    return frozenset(marks)


def _side(shown: PrintedValue) -> frozenset[str]:
    return side_of(shown.operand, shown.label, shown.values[0].device)


def _stem(text: str) -> tuple[str, ...]:
    return tuple(word for word in words(text) if word not in REFERENCE | UNDER_TEST | _FILLER)


def _counterparts(first: PrintedValue, second: PrintedValue) -> bool:
    if _side(first) == _side(second):
        return False
    if first.operand.origin.key == second.operand.origin.key:
        return True
    # Otherwise the script must say so, by names or labels that differ in nothing but the side.
    for one, other in ((first.operand.text, second.operand.text), (first.label, second.label)):
        marked = [side_words(one), side_words(other)]
        if marked[0] != marked[1] and _stem(one) == _stem(other) and (all(marked) or _stem(one)):
            return [value.array.ndim for value in first.values] == [value.array.ndim for value in second.values]
    return False


def pair_up(printed: list[PrintedValue]) -> tuple[list[tuple[PrintedValue, PrintedValue]], bool]:
    """Return the pairs of printed values, and whether every value of the side under test has a partner."""
    results = [shown for shown in printed if not _NOT_A_RESULT.search(f"{shown.label} {shown.operand.text}")]
    pairs = []
    taken: set[int] = set()
    for index, second in enumerate(results):
        candidates = [earlier for earlier in range(index) if _counterparts(results[earlier], second)]
        # A reference may serve several others, but one that is still free is the likelier partner.
        free = [earlier for earlier in candidates if earlier not in taken]
        same = [earlier for earlier in free if results[earlier].operand.origin.key == second.operand.origin.key]
        references = [earlier for earlier in candidates if not _side(results[earlier]) & UNDER_TEST]
        chosen = (same or free)[:1] or (references[-1:] if _side(second) & UNDER_TEST else [])
        for earlier in chosen:
            pairs.append((results[earlier], second))
            taken.update((earlier, index))
    complete = all(index in taken for index, shown in enumerate(results) if _side(shown) & UNDER_TEST)
    return pairs, complete
