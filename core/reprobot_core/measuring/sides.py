"""Finds the two sides of "A is slower than B" among the labels of a script's times."""

import re
from collections.abc import Sequence
from itertools import permutations

from reprobot_core.symptom import CostClaim

_MOST_PAIRS = 6
_FILLERS = {"a", "the", "is", "in", "on", "for", "of", "it", "time"}
_ALIASES = {"@": "matmul", "np": "numpy", "pytorch": "torch"}


def words_of(text: str) -> set[str]:
    words = re.findall(r"[a-z][a-z0-9]*|\d+|@", re.sub(r"^line \d+: ", "", text).lower())
    return {_ALIASES.get(word, word) for word in words}


def pairs_of_sides(cost: CostClaim, labels: Sequence[str]) -> list[tuple[str, str, float]]:
    """Return the slow side's label, the fast side's, and the factor that is claimed for them, for each pair."""
    # A time that is quoted in a sentence has the sentence's first words before its label.
    pasted = {label: time for label in labels for quoted, time in cost.times if _ends_with(quoted, label)}
    pasted |= {label: time for label, time in cost.times if label in labels}
    named = _named_pairs(cost, labels)
    if pasted and all(label in pasted for pair in named for label in pair):
        # The reporter's own figures say which of the pairs they mean, or which way round.
        factors = [(slow, fast, pasted[slow] / pasted[fast]) for slow, fast in named or _like_for_like(list(pasted))]
        ranked = sorted((pair for pair in factors if pair[2] > 1.1), key=lambda pair: -pair[2])
        return ranked[: _MOST_PAIRS if named else 1]
    # Without figures, a side that the words do not name may be no part of the script, as in "slower than in Julia".
    both = [(slow, fast) for slow, fast in named if _names(cost.slow, slow, fast) and _names(cost.fast, fast, slow)]
    return [(slow, fast, cost.factor) for slow, fast in both[:_MOST_PAIRS]]


def _names(words: str, label: str, other: str) -> bool:
    """Whether the words tell the label from the other one, or it is the other one without some option."""
    own = words_of(label) - words_of(other)
    return not own or bool(own & words_of(words) - _FILLERS)


def _ends_with(quoted: str, label: str) -> bool:
    return quoted.endswith(label) and not quoted[: -len(label)][-1:].isalnum()


def _named_pairs(cost: CostClaim, labels: Sequence[str]) -> list[tuple[str, str]]:
    """Pair the labels that best match the report's words for the slow side with those that best match the other."""
    slow_words, fast_words = words_of(cost.slow), words_of(cost.fast)
    leaning = {label: len(words_of(label) & slow_words) - len(words_of(label) & fast_words) for label in labels}
    if len(set(leaning.values())) < 2:
        return []
    slow, fast = ([label for label in labels if leaning[label] == end(leaning.values())] for end in (max, min))
    # In "torch's norm is slower than numpy's norm", the word on both sides picks among each library's times.
    topic = slow_words & fast_words - _FILLERS
    on_topic = [[label for label in side if words_of(label) & topic] for side in (slow, fast)]
    slow, fast = on_topic if all(on_topic) else (slow, fast)
    return list(zip(slow, fast, strict=True)) if len(slow) == len(fast) else []


def _like_for_like(labels: list[str]) -> list[tuple[str, str]]:
    """Return every pair whose labels give the same sizes, since a larger input is slower anyway."""
    pairs = list(permutations(labels, 2))
    alike = [pair for pair in pairs if re.findall(r"\b\d+", pair[0]) == re.findall(r"\b\d+", pair[1])]
    return alike or pairs * (len(labels) == 2)
