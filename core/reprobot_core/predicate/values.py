"""Symptoms that lie in the values that a script prints or compares."""

import math
import re

from reprobot_core.observation import Printed, Run
from reprobot_core.predicate import changes, gaps, quotes
from reprobot_core.predicate.quotes import Line
from reprobot_core.predicate.sighting import Context, Sighting, cut_short, headline
from reprobot_core.report import Script
from reprobot_core.text import shorten

_LEAST_ADDRESS = 1 << 24


def output(script: Script, run: Run, context: Context) -> Sighting:
    symptom = script.symptom
    actual = quotes.lines(symptom.actual)
    has_sides = symptom.disagreement or _sides_tell(run, context) or (actual and _inverted(run))
    sides = gaps.sides(symptom, run) if has_sides else None
    agreeing = sides is not None and sides.outcome == "clean"
    if _holds_a_value(script, actual) and quotes.contains(actual, run) and not (agreeing and _is_fragment(actual)):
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
        or changes.against_quote(script, run, context)
        or _against_the_draws(script, actual, run)
        or _against_compile_off(script, run, context)
        or changes.against_witness(script, run, context)
        or own_checks(script, run, context)
    )


def _sides_tell(run: Run, context: Context) -> bool:
    """The report may never say so, but a script that prints eager beside compiled means them to agree."""
    return any(found.how == "printed" and not found.agree for found in (context.witness or run).comparisons)


def _holds_a_value(script: Script, quoted: list[Line]) -> bool:
    """A lone word does if the script computed it, as it may a class's name, and does not just say "done"."""
    words = [token for line in quoted for token in line]
    said = script.source.lower()
    return len(words) > 1 or any(
        word.is_value or not re.search(rf"['\"]{re.escape(word.text)}", said) for word in words
    )


def _is_fragment(quoted: list[Line]) -> bool:
    """So short that it may turn up anywhere."""
    return sum(map(len, quoted)) <= 1 and not any(token.is_fraction for line in quoted for token in line)


def _inverted(run: Run) -> bool:
    error = run.uncaught
    return (
        error is not None
        and error.own
        and any(found.line in error.lines and not re.fullmatch(r"[-+\d.e]+", found.right) for found in run.comparisons)
    )


def own_checks(script: Script, run: Run, context: Context) -> Sighting:
    """With nothing else to go by, a script's own assertion is the reporter's word on what is wrong."""
    error = run.uncaught
    if error is not None and error.own and "AssertionError" in error.names and (run.printed or run.comparisons):
        return Sighting("reproduced", headline(error))
    if not run.finished:
        return cut_short(run)
    if alarm := _own_alarm(script, run):
        return Sighting("reproduced", alarm)
    told = script.symptom.alarms or script.symptom.status
    if (
        told
        and not run.raised
        and not run.exit_code
        and (context.witness is None or _own_alarm(script, context.witness))
    ):
        return Sighting("clean", "its own check passes")
    failed = context.witness.uncaught if context.witness else None
    if failed is not None and failed.own and not run.raised:
        return Sighting("clean", "its own check passes")
    return Sighting("inconclusive", "nothing in its output tells whether the symptom showed")


def _own_alarm(script: Script, run: Run) -> str:
    symptom, lines = script.symptom, "\n".join(quotes.own_lines(run.output.splitlines()))
    if text := next((text for text in symptom.alarms if text in lines), None):
        return f"it printed {shorten(text, 60)}"
    return f"it exited with {run.exit_code}, as reported" if symptom.status and run.exit_code == symptom.status else ""


def _against_expected(script: Script, run: Run, context: Context) -> Sighting | None:
    expected = quotes.lines(script.symptom.expected)
    if not _holds_a_value(script, expected):
        return None
    if quotes.contains(expected, run):
        # The good value may be printed by a control, beside a bad one.
        before = quotes.count(expected, context.witness) if context.witness else None
        if before is None:
            # With no bad value to go by, any other of the same form may be it.
            rivals = not script.symptom.actual and quotes.has_rivals(expected, run)
            is_gained = not (script.symptom.disagreement or rivals)
        else:
            is_gained = quotes.count(expected, run) > before
        if is_gained:
            return Sighting("clean", "it printed the value that the report calls good")
        return None
    printed = quotes.printed_lines(run)
    comparable = not _is_fragment(expected) or sum(token.is_value for line in printed for token in line) == 1
    predictable = script.seeded or not script.random
    alone = not (script.symptom.actual or script.symptom.disagreement)
    if alone and comparable and predictable and quotes.is_far_from(expected, run):
        return Sighting("reproduced", "it printed another value than the one that the report calls good")
    return None


def _against_the_draws(script: Script, actual: list[Line], run: Run) -> Sighting | None:
    if (
        script.random
        and not script.seeded
        and _holds_a_value(script, actual)
        and quotes.matches_by_landmarks(actual, run)
    ):
        return Sighting("reproduced", "it printed values like the reported ones", exact=not quotes.holds_draws(actual))
    return None


def _tensors(run: Run) -> list[Printed]:
    """Without what differs between any two runs: addresses, and Python's own floats, which may be timings."""
    kept = (value for value in run.printed if not (value.layout == "int[]" and value.mass > _LEAST_ADDRESS))
    return [value for value in kept if not value.layout.startswith("float[") or ".item()" in value.expression]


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
        if context.witness_is_exact:
            return None  # what the symptom looks like is known, and this is not it
        return Sighting("reproduced", f"{shorten(differing.expression, 40)} is not what it is with compile off")
    # Only the first elements and a sum are known, so nearly equal large tensors prove nothing.
    agree = all(_close(one, two, 1e-5) for one, two in zip(ours, theirs, strict=True))
    differed = context.witness is not None and (script.symptom.disagreement or not context.witness_is_exact)
    if agree and (differed or (script.symptom.disagreement and not script.symptom.actual)):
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
