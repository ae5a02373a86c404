"""Reads output that is neither as reported nor as expected in the light of a run whose output is as reported."""

import math

from reprobot_core.observation import Run
from reprobot_core.predicate import gaps, quotes
from reprobot_core.predicate.quotes import Line
from reprobot_core.predicate.sighting import Context, Sighting
from reprobot_core.report import Script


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
    if len(before) != len(after):
        return None
    # A statistic of an unseeded script moves a little with every change to how numbers are drawn.
    noise = 0.25 if script.random and not script.seeded else 1e-3
    changes = [change for old, new in zip(before, after, strict=True) for change in _changes(old, new, noise)]
    if not changes:
        return None
    if set(changes) == {"noise"}:
        return Sighting("reproduced", "it printed the reported values, or nearly")
    expected = quotes.lines(script.symptom.expected)
    if context.steady and quotes.count(expected, run, quotes.about) > quotes.count(
        expected, context.witness, quotes.about
    ):
        return Sighting("clean", "it printed about the value that the report calls good")
    if "worse" in changes or any(not found.agree for found in gaps.deciding(run)):
        return Sighting("inconclusive", "its output differs from the reported one, and may be worse")
    if "cured" not in changes or quotes.contains(expected, run, lambda line: quotes.any_value):
        return Sighting("inconclusive", "its output is neither the reported one nor one known to be good")
    if not context.steady:
        return Sighting("inconclusive", "its output differs from the reported one, but was not seen to be steady")
    return Sighting("clean", "the reported value has changed, and steadily")


def _takes_another_branch(witness: Run, run: Run) -> bool:
    """As a script does that prints only when it finds something wrong."""
    skipped = set(witness.reached) - set(run.reached)
    return bool(skipped) and not run.raised and not witness.raised and all(found.agree for found in gaps.deciding(run))


def _changes(old: Line, new: Line, noise: float) -> list[str]:
    old_values, new_values = ([token for token in line if token.is_value] for line in (old, new))
    if len(old_values) != len(new_values):
        return ["cured" if any(token.text == "size" for token in old) else "other"]
    label = next((at for at, token in enumerate(old) if gaps.GAP_LABEL.search(token.text.replace("_", " "))), len(old))
    first_gap = sum(token.is_value for token in old[:label])
    scale = max((abs(token.number or 0) for token in old_values), default=0)
    pairs = enumerate(zip(old_values, new_values, strict=True))
    return [_change(was, now, at >= first_gap, scale, noise) for at, (was, now) in pairs if not quotes.same(was, now)]


def _change(was: quotes.Token, now: quotes.Token, is_gap: bool, scale: float, noise: float) -> str:
    if now.text in ("nan", "inf", "-inf"):
        return "worse"
    if was.number is None or now.number is None:
        return "cured"
    inexact = was.is_fraction and now.is_fraction
    if (inexact or noise > 1e-3) and math.isclose(was.number, now.number, rel_tol=noise):
        return "noise"
    if is_gap:
        return "cured" if abs(now.number) * gaps.ALIKE < abs(was.number) else "worse"
    return "worse" if abs(now.number) > 100 * max(scale, 1) else "cured"
