"""Symptoms that lie in the values that a script prints or compares."""

import math

from reprobot_core.observation import Printed, Run
from reprobot_core.predicate import gaps, quotes
from reprobot_core.predicate.quotes import Line
from reprobot_core.predicate.sighting import Context, Sighting, cut_short, headline
from reprobot_core.report import Script
from reprobot_core.text import shorten


def output(script: Script, run: Run, context: Context) -> Sighting:
    symptom = script.symptom
    actual = quotes.lines(symptom.actual)
    sides = gaps.sides(symptom, run) if symptom.disagreement else None
    agreeing = sides is not None and sides.outcome == "clean"
    if _holds_a_value(actual) and quotes.contains(actual, run) and not (agreeing and _is_fragment(actual)):
        return Sighting("reproduced", "it printed the reported values", exact=True)
    if sides is not None and not agreeing:
        return sides
    if not run.finished:
        # Some scripts assert that the bug is there, and so fail once it is gone.
        return sides if sides is not None and _inverted(run) else own_checks(script, run, context)
    if sides is not None and not run.raised:
        return sides
    if run.raised and not (context.witness and context.witness.raised):
        return Sighting("other-error", f"it caught {headline(run.raised[0])}")
    return (
        _against_expected(script, run, context)
        or _against_the_draws(script, actual, run)
        or _against_compile_off(script, run, context)
        or _against_witness(script, run, context)
        or own_checks(script, run, context)
    )


def _holds_a_value(quoted: list[Line]) -> bool:
    return any(token.is_value for line in quoted for token in line) or sum(map(len, quoted)) >= 2


def _is_fragment(quoted: list[Line]) -> bool:
    """So short that it may turn up anywhere."""
    return sum(map(len, quoted)) <= 1 and not any(token.is_fraction for line in quoted for token in line)


def _inverted(run: Run) -> bool:
    error = run.uncaught
    return error is not None and error.own and any(found.line in error.lines for found in run.comparisons)


def own_checks(script: Script, run: Run, context: Context) -> Sighting:
    """With nothing else to go by, a script's own assertion is the reporter's word on what is wrong."""
    error = run.uncaught
    if error is not None and error.own and "AssertionError" in error.names and (run.printed or run.comparisons):
        return Sighting("reproduced", headline(error))
    if not run.finished:
        return cut_short(run)
    failed = context.witness.uncaught if context.witness else None
    if failed is not None and failed.own and not run.raised:
        return Sighting("clean", "its own check passes")
    return Sighting("inconclusive", "nothing in its output tells whether the symptom showed")


def _against_expected(script: Script, run: Run, context: Context) -> Sighting | None:
    expected = quotes.lines(script.symptom.expected)
    if not _holds_a_value(expected):
        return None
    if quotes.contains(expected, run):
        # The good value may be printed by a control, beside a bad one.
        if context.witness is None or _count(expected, run) > _count(expected, context.witness):
            return Sighting("clean", "it printed the value that the report calls good")
        return None
    printed = quotes.printed_lines(run)
    comparable = not _is_fragment(expected) or sum(token.is_value for line in printed for token in line) == 1
    predictable = script.seeded or not script.random
    if not script.symptom.actual and comparable and predictable and _is_far_from(expected, run):
        return Sighting("reproduced", "it printed another value than the one that the report calls good")
    return None


def _count(quoted: list[Line], run: Run) -> int:
    stream = [token for line in quotes.printed_lines(run) for token in line]
    return sum(len(quotes.occurrences(line, stream)) for line in quoted[:50])


def _is_far_from(expected: list[Line], run: Run) -> bool:
    """Values of the same form were printed, and rounding by the reporter does not explain the difference."""

    def about(quoted: quotes.Token, seen: quotes.Token) -> bool:
        if quoted.number is None or seen.number is None:
            return quoted.text == seen.text
        return math.isclose(quoted.number, seen.number, rel_tol=0.02, abs_tol=1e-3)

    same_form = quotes.contains(expected, run, lambda line: quotes.any_value)
    return same_form and not quotes.contains(expected, run, lambda line: about)


def _against_the_draws(script: Script, actual: list[Line], run: Run) -> Sighting | None:
    if script.random and not script.seeded and _holds_a_value(actual) and quotes.matches_by_landmarks(actual, run):
        return Sighting("reproduced", "it printed values like the reported ones")
    return None


def _tensors(run: Run) -> list[Printed]:
    """Python's own floats are left out: they may be timings."""
    return [value for value in run.printed if not value.layout.startswith("float[") or ".item()" in value.expression]


def _against_compile_off(script: Script, run: Run, context: Context) -> Sighting | None:
    other = context.counterpart
    if other is None or not other.finished or other.conditions.generator != run.conditions.generator:
        return None
    ours, theirs = _tensors(run), _tensors(other)
    if not ours or [value.line for value in ours] != [value.line for value in theirs]:
        return None
    if differing := next((one for one, two in zip(ours, theirs, strict=True) if not _close(one, two, 1e-2)), None):
        if context.is_reference:
            return Sighting("clean", "this is the output that the compiled run differs from")
        return Sighting("reproduced", f"{shorten(differing.expression, 40)} is not what it is with compile off")
    # Only the first elements and a sum are known, so nearly equal large tensors prove nothing.
    agree = all(_close(one, two, 1e-5) for one, two in zip(ours, theirs, strict=True))
    if agree and script.symptom.disagreement and (context.witness is not None or not script.symptom.actual):
        return Sighting("clean", "it prints the same with compile on and off")
    return None


def _close(one: Printed, other: Printed, tolerance: float) -> bool:
    if (one.layout, one.nan, one.inf) != (other.layout, other.nan, other.inf):
        return False
    if "float" not in one.layout and "complex" not in one.layout:
        return (one.head, one.mass) == (other.head, other.mass)
    scale = max(map(abs, other.head), default=0.0)
    heads = all(abs(a - b) <= tolerance * scale + 1e-6 for a, b in zip(one.head, other.head, strict=False))
    return heads and math.isclose(one.mass, other.mass, rel_tol=tolerance, abs_tol=1e-6)


def _against_witness(script: Script, run: Run, context: Context) -> Sighting | None:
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
    changes = [change for old, new in zip(before, after, strict=True) for change in _changes(old, new)]
    if not changes:
        return None
    if set(changes) == {"rounding"}:
        return Sighting("reproduced", "it printed the reported values, but for rounding")
    if "worse" in changes or any(not found.agree for found in gaps.deciding(run)):
        return Sighting("inconclusive", "its output differs from the reported one, and may be worse")
    if "cured" not in changes or script.symptom.expected:
        return Sighting("inconclusive", "its output is neither the reported one nor one known to be good")
    if not context.steady:
        return Sighting("inconclusive", "its output differs from the reported one, but was not seen to be steady")
    return Sighting("clean", "the reported value has changed, and steadily")


def _takes_another_branch(witness: Run, run: Run) -> bool:
    """As a script does that prints only when it finds something wrong."""
    skipped = set(witness.reached) - set(run.reached)
    return bool(skipped) and not run.raised and not witness.raised and all(found.agree for found in gaps.deciding(run))


def _changes(old: Line, new: Line) -> list[str]:
    old_values, new_values = ([token for token in line if token.is_value] for line in (old, new))
    if len(old_values) != len(new_values):
        return ["cured" if any(token.text == "size" for token in old) else "other"]
    label = next((at for at, token in enumerate(old) if gaps.GAP_LABEL.search(token.text.replace("_", " "))), len(old))
    first_gap = sum(token.is_value for token in old[:label])
    scale = max((abs(token.number or 0) for token in old_values), default=0)
    pairs = enumerate(zip(old_values, new_values, strict=True))
    return [_change(was, now, at >= first_gap, scale) for at, (was, now) in pairs if not quotes.same(was, now)]


def _change(was: quotes.Token, now: quotes.Token, is_gap: bool, scale: float) -> str:
    if now.text in ("nan", "inf", "-inf"):
        return "worse"
    if was.number is None or now.number is None:
        return "cured"
    if was.is_fraction and now.is_fraction and math.isclose(was.number, now.number, rel_tol=1e-3):
        return "rounding"
    if is_gap:
        return "cured" if abs(now.number) * gaps.ALIKE < abs(was.number) else "worse"
    return "worse" if abs(now.number) > 100 * max(scale, 1) else "cured"
