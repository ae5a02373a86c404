"""Reads the claims that a report may be making about a script. `claim_choice` later picks one by the runs."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from reprobot.reading.claims import compiler, errors, missing_errors, termination, values, warnings
from reprobot.reading.claims.report_text import ReportText
from reprobot.reading.limits import MOST_CLAIMS
from reprobot_core.symptom import Symptom

# Among claims of one strength, an earlier one is named first.
_EXTRACTORS: tuple[Callable[[ReportText], Iterable[Symptom]], ...] = (
    termination.crash,
    termination.hang,
    termination.out_of_memory,
    compiler.graph_break,
    compiler.recompile,
    missing_errors.missing_error,
    errors.exception,
    warnings.warning,
    values.varying_output,
    values.output,
    values.non_finite,
    warnings.log,
    errors.unnamed_failure,
)


def claims_in(report: ReportText) -> tuple[Symptom, ...]:
    """Return at least one claim, the strongest first."""
    claims = [claim for extractor in _EXTRACTORS for claim in extractor(report)]
    if enough := missing_errors.warnings_wanted(report):
        about_values = ("missing-error", "output", "non-finite")
        claims = [replace(one, enough_warnings=enough) if one.kind in about_values else one for one in claims]
    # A failure with no name comes last, since it says least about what to look for.
    claims.sort(key=lambda claim: (claim.kind == "exception" and claim.is_vague, claim.rank))
    return tuple(dict.fromkeys(claims))[:MOST_CLAIMS] or (Symptom(),)
