"""Claims that the graph breaks, or that a function is compiled again and again."""

import re
from collections.abc import Iterator

from reprobot.reading.claims.errors import quoted_errors
from reprobot.reading.claims.report_text import Mention, ReportText
from reprobot.reading.complaints import BREAKS, RECOMPILES
from reprobot.reading.syntax import traits
from reprobot.reading.wording import phrases
from reprobot_core.symptom import Symptom

_REPEATED = phrases(r"every|each|limit|unlimited|excessive\w*|keeps|always|constantly|repeated\w*|many|infinite\w*")
_WISH = phrases(r"(?:should|ought to|must|expected to)(?: \w+){0,3} $")
_LOGGED_BREAK = re.compile(r"(?i)graph[ _]break|WON'T CONVERT")
_LOGGED_RECOMPILE = re.compile(r"Recompiling function|(?:cache_size|recompile)_limit")


def graph_break(report: ReportText) -> Iterator[Symptom]:
    """Yield a graph break claim. A quoted `Unsupported` is one too, unless `fullgraph` makes torch raise it."""
    if not traits.compiles(report.code):
        return
    errors = [(mention, error.message) for mention, error, _ in quoted_errors(report) if "Unsupported" in error.name]
    if errors and traits.forbids_graph_breaks(report.code):
        return
    mention = errors[0][0] if errors else _logged(report, _LOGGED_BREAK) or _complaint(report, BREAKS)
    # Beside a pasted traceback, "it cannot be traced" is said of that error.
    if mention and (errors or not report.ended_badly or "break" in mention.words.lower()):
        reasons = [*(message for _, message in errors), *report.blocks.actual[:1] * (not errors)]
        yield mention.to_claim("graph-break", message="\n".join([report.title, *reasons])[:2000])


def recompile(report: ReportText) -> Iterator[Symptom]:
    mention = _logged(report, _LOGGED_RECOMPILE) or _complaint(report, RECOMPILES)
    if mention and traits.compiles(report.code):
        is_repeated = "_limit" in mention.words or any(_REPEATED.search(one.words) for one in report.saying(RECOMPILES))
        yield mention.to_claim("recompile", name="repeated" if is_repeated else "")


def _complaint(report: ReportText, pattern: re.Pattern[str]) -> Mention | None:
    """Return the words that say that this happens, and not that it should."""
    return next((one for one in report.saying(pattern) if not _WISH.search(pattern.split(one.words)[0])), None)


def _logged(report: ReportText, pattern: re.Pattern[str]) -> Mention | None:
    """Find the pattern in the pasted log. Many reports paste a log of everything, so the words must be about it too."""
    lines = [*report.pasted.logs, *(message for _, message in report.pasted.warnings), *report.pasted.printed]
    is_meant = report.says(BREAKS if pattern is _LOGGED_BREAK else RECOMPILES)
    found = next((line for line in lines if pattern.search(line)), None)
    return Mention("output" if is_meant else "prose", found) if found and not report.ended_badly else None
