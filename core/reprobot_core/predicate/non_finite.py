"""NaN and infinity as a symptom. Inputs may hold them on purpose, so it matters where they show."""

from reprobot_core.finiteness import non_finite_in
from reprobot_core.observation import Run
from reprobot_core.predicate import quotes
from reprobot_core.predicate.sighting import Context, Sighting, cut_short
from reprobot_core.predicate.values import own_checks
from reprobot_core.report import Script
from reprobot_core.text import plain


def _count(kinds: set[str], text: str) -> int:
    lines = quotes.own_lines(plain(text).splitlines())
    return sum(found in kinds for line in lines for found in non_finite_in(line))


def _places(kinds: set[str], run: Run) -> set[tuple[int, str]]:
    return {
        (value.line, value.expression)
        for value in run.printed
        if (value.nan and "nan" in kinds) or (value.inf and "inf" in kinds)
    }


def non_finite(script: Script, run: Run, context: Context) -> Sighting:
    symptom = script.symptom
    kinds = {symptom.name.lower()} if symptom.name else {"nan", "inf"}
    name = "NaN" if kinds == {"nan"} else "inf" if kinds == {"inf"} else "NaN or inf"
    quoted, counted = _count(kinds, "\n".join(symptom.actual)), _count(kinds, run.output)
    places = _places(kinds, run)
    if (counted or places) and quotes.matches(script, symptom.actual, run, any_floats=True):
        return Sighting("reproduced", f"{name}, as reported", exact=True)
    if any(found.mismatch == "non-finite" and not found.agree for found in run.comparisons):
        return Sighting("reproduced", f"{name} on one side only")
    planted = kinds & quotes.planted(script)
    if (counted or places) and (not planted or 0 < quoted <= counted):
        return Sighting("reproduced", f"it yields {name}")
    if not run.finished:
        return own_checks(script, run, context) if places else cut_short(run)
    if run.raised:
        return Sighting("other-error", "it caught an error")
    if counted or places:
        cured = context.witness is not None and (
            places < _places(kinds, context.witness) or counted < _count(kinds, context.witness.output)
        )
        if cured:
            return Sighting("clean", f"the reported {name} is gone")
        return Sighting("inconclusive", f"it yields {name}, but the script also puts that in")
    others = {"nan", "inf"} - kinds
    known = context.witness is not None and _places(others, run) <= _places(others, context.witness)
    if _places(others, run) and not known and not quotes.planted(script):
        return Sighting("inconclusive", f"no {name}, but its values are still not finite")
    if quotes.is_far_from(quotes.lines(symptom.expected), run):
        return Sighting("inconclusive", f"no {name}, but not the value that the report calls good either")
    if run.printed or any(token.number is not None for line in quotes.printed_lines(run) for token in line):
        return Sighting("clean", f"no {name} in its values")
    return Sighting("inconclusive", "it shows no value")
