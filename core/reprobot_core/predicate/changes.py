"""Reads output that is neither as reported nor as expected in the light of a run whose output is as reported."""

import math
from itertools import chain

from reprobot_core.observation import Run
from reprobot_core.predicate import failures, gaps, quotes
from reprobot_core.predicate.quotes import Line
from reprobot_core.predicate.sighting import Context, Sighting
from reprobot_core.report import Script

_NON_FINITE = ("nan", "inf", "-inf")


def against_witness(script: Script, run: Run, context: Context) -> Sighting | None:
    """A value that is just as reported elsewhere has changed here. That is a cure unless it looks worse."""
    if context.witness is None or not context.witness_is_exact:
        return None
    before, after = quotes.printed_lines(context.witness), quotes.printed_lines(run)
    if _takes_another_branch(context.witness, run):
        return (
            Sighting("clean", "it no longer takes the branch that prints the reported lines")
            if context.steady
            else None
        )
    if len(run.raised) < len(context.witness.raised) and not failures.unexpected(script, run, context):
        return Sighting("clean", "an error that it caught and printed is gone")
    if len(before) != len(after):
        return None
    changes = {change for old, new in zip(before, after, strict=True) for change in _changes(script, old, new)}
    expected = quotes.lines(script.symptom.expected)
    gained = quotes.count(expected, run, quotes.about) > quotes.count(expected, context.witness, quotes.about)
    if gained and context.steady and quotes.contains(expected, run, lambda line: quotes.about):
        return Sighting("clean", "it printed about the value that the report calls good")
    if changes <= {"noise"}:
        return Sighting("reproduced", "it printed the reported values, or nearly") if changes and not gained else None
    if "worse" in changes or any(not found.agree for found in gaps.deciding(run)):
        return Sighting("inconclusive", "its output differs from the reported one, and may be worse")
    if _converges(before, after) and context.steady:
        return Sighting("clean", "two results that differed are now the same")
    if "cured" not in changes or quotes.is_far_from(expected, run):
        return Sighting("inconclusive", "its output is neither the reported one nor one known to be good")
    if not context.steady:
        return Sighting("inconclusive", "its output differs from the reported one, but was not seen to be steady")
    if any(_goes_further(before, after, quotes.printed_lines(other)) for other in context.siblings if other.finished):
        return Sighting("inconclusive", "only a part of the reported output has changed; another version changes more")
    return Sighting("clean", "the reported value has changed, and steadily")


def _goes_further(before: list[Line], after: list[Line], other: list[Line]) -> bool:
    """`other` has all of this run's changes, and changes values that are still as reported here."""
    if len(other) != len(before):
        return False
    lines = list(zip(before, after, other, strict=True))
    shares = all(new == further for old, new, further in lines if old != new)
    kept = (pair for old, new, further in lines if old == new for pair in zip(old, further, strict=False))
    return shares and any(was.is_value and not quotes.about(was, now) for was, now in kept)


def against_quote(script: Script, run: Run, context: Context) -> Sighting | None:
    """With no such run to go by, the quoted output stands in for one, where the script prints just two results."""
    is_drawn = script.random and not script.seeded
    if (context.witness is not None and not is_drawn) or not script.symptom.disagreement:
        return None
    before, after = (
        [values for line in lines if (values := [token.text for token in line if token.is_value])]
        for lines in (quotes.lines(script.symptom.actual), quotes.printed_lines(run))
    )
    half = len(after) // 2
    # Two verdicts of the script's own may agree on "wrong", and so may two NaNs.
    if not half or after[:half] != after[half:] or {"true", "false", *_NON_FINITE} & {*chain(*after)}:
        return None
    is_one_of_them = is_drawn or after[:half] in (before[:half], before[half:])
    both_quoted = len(before) == len(after) and is_one_of_them and before[:half] != before[half:]
    one_quoted = [*map(len, before)] == [*map(len, after[:half])] and _mostly_same(before, after[:half])
    return Sighting("clean", "the two results that it prints are the same") if both_quoted or one_quoted else None


def _mostly_same(before: list[list[str]], after: list[list[str]]) -> bool:
    same = [was == now for was, now in zip(chain(*before), chain(*after), strict=True)]
    return 2 * sum(same) > len(same)


def _takes_another_branch(witness: Run, run: Run) -> bool:
    """As a script does that prints only when it finds something wrong."""
    skipped = set(witness.reached) - set(run.reached)
    return bool(skipped) and not run.raised and not witness.raised and all(found.agree for found in gaps.deciding(run))


def _converges(before: list[Line], after: list[Line]) -> bool:
    """Every line that changed now reads like one that did not, but for a label."""
    kept = {tuple(new[1:]) for old, new in zip(before, after, strict=True) if old == new}
    return all(len(new) > 1 and tuple(new[1:]) in kept for old, new in zip(before, after, strict=True) if old != new)


def _changes(script: Script, old: Line, new: Line) -> list[str]:
    old_values, new_values = ([token for token in line if token.is_value] for line in (old, new))
    if len(old_values) != len(new_values):
        # A shape, or a list, that has another length.
        same_frame = [token for token in old if not token.is_value] == [token for token in new if not token.is_value]
        return ["cured" if same_frame and not any(token.text in _NON_FINITE for token in new) else "other"]
    if old_values == new_values:
        # One word for another, such as a device or a class, is a value too. More than that is wording.
        swapped = sum(was != now for was, now in zip(old, new, strict=False))
        return [] if old == new else ["cured" if len(old) == len(new) and swapped == 1 else "other"]
    label = next((at for at, token in enumerate(old) if gaps.GAP_LABEL.search(token.text.replace("_", " "))), len(old))
    first_gap = sum(token.is_value for token in old[:label])
    scale = max((abs(token.number or 0) for token in old_values), default=0)
    pairs = enumerate(zip(old_values, new_values, strict=True))
    return [_change(script, was, now, at >= first_gap, scale) for at, (was, now) in pairs if not quotes.same(was, now)]


def _change(script: Script, was: quotes.Token, now: quotes.Token, is_gap: bool, scale: float) -> str:
    if now.text in _NON_FINITE:
        # A NaN that the script puts in and that comes out again has only stopped being swallowed.
        return "cured" if now.text == "nan" and "nan" in quotes.planted(script) else "worse"
    if was.number is None or now.number is None:
        return "cured"
    # A statistic of an unseeded script moves a little with every change to how numbers are drawn.
    if script.random and not script.seeded and math.isclose(was.number, now.number, rel_tol=0.25):
        if not (was.is_fraction or abs(was.number) >= 100):
            return "cured"
        return "noise" if quotes.near(was, now) or quotes.about(was, now) else "other"
    if was.is_fraction and now.is_fraction and math.isclose(was.number, now.number, rel_tol=1e-3):
        return "noise"
    if is_gap:
        return "cured" if abs(now.number) * gaps.ALIKE < abs(was.number) else "worse"
    return "worse" if abs(now.number) > 100 * max(scale, 1) else "cured"
