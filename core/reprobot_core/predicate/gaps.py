"""Weighs the values that a script sets side by side against the gap that the reporter quoted."""

import re

from reprobot_core.observation import Comparison, Run
from reprobot_core.predicate.quotes import tokens
from reprobot_core.predicate.sighting import Sighting
from reprobot_core.symptom import Symptom
from reprobot_core.text import shorten

# Other hardware or other draws move a gap by less than the first factor. Beyond the second, it is another effect.
ALIKE, UNLIKE = 30, 1000
GAP_LABEL = re.compile(r"(?:diffs?|differences?|gap|err|error|distance|delta|deviation)\b", re.IGNORECASE)


def quoted_gap(symptom: Symptom) -> float:
    """The largest absolute difference that the reporter quoted, or 0."""
    figures = [0.0]
    for line in (*symptom.actual, *symptom.message.splitlines()):
        label = GAP_LABEL.search(line.replace("_", " "))
        if label and not re.search(
            r"rel|mismatched|%|count|num|index|indices", line[: label.end() + 10], re.IGNORECASE
        ):
            figure = next((token for token in tokens(line[label.end() :]) if token.number is not None), None)
            # A whole number written as one is more often a count.
            figures += [abs(figure.number or 0)] if figure and not figure.text.isdigit() else []
    return max(figures)


def deciding(run: Run) -> tuple[Comparison, ...]:
    """The script's own checks if it has any: they carry the reporter's tolerance."""
    return tuple(found for found in run.comparisons if found.how == "checked") or run.comparisons


def far_smaller(symptom: Symptom, run: Run) -> str:
    """A tight check can fail on mere rounding long after the gross error that was reported has gone."""
    quoted = quoted_gap(symptom)
    if not run.comparisons or any(found.mismatch != "none" for found in run.comparisons):
        return ""
    gap = max(found.gap for found in run.comparisons)
    if 0 < gap * UNLIKE < quoted and gap < 1e-2:
        return f"the values differ by {gap:.1g}, far less than the {quoted:.2g} that was reported"
    return ""


def _describe(found: Comparison) -> str:
    how = {
        "none": f"differ by {found.gap:.2g}" if found.gap else "do not pass its check",
        "shape": "differ in shape",
        "dtype": "differ in type",
        "integer": "differ",
        "non-finite": "differ in where they are finite",
    }[found.mismatch]
    return f"{shorten(found.left, 40)} and {shorten(found.right, 40)} {how}"


def _is_quoted_bare(symptom: Symptom, gap: float) -> bool:
    """A gap that is printed with no telling label is a line with one number in it."""
    lines = ([token.number for token in tokens(line) if token.number is not None] for line in symptom.actual)
    return any(len(numbers) == 1 and gap / ALIKE < abs(numbers[0]) < gap * ALIKE for numbers in lines)


def sides(symptom: Symptom, run: Run) -> Sighting | None:
    """None if the script sets nothing side by side."""
    compared = deciding(run)
    if not compared:
        return None
    quoted = quoted_gap(symptom)
    widest = max(run.comparisons, key=lambda found: found.gap)
    apart = [found for found in compared if not found.agree]
    if quoted and widest.gap * ALIKE >= quoted and (apart or widest.how != "checked"):
        return Sighting("reproduced", _describe(widest))
    if not quoted and widest.how == "subtracted" and _is_quoted_bare(symptom, widest.gap):
        return Sighting("reproduced", _describe(widest))
    if not apart:
        return Sighting("clean", "the values that it compares agree")
    if doubt := far_smaller(symptom, run):
        return Sighting("inconclusive" if compared[0].how == "checked" else "clean", doubt)
    return Sighting("reproduced", _describe(apart[0]))
