"""Claims that an error or a warning is due and does not come."""

import ast
import re
from collections.abc import Iterator

from reprobot.reading.claims.errors import is_never_right, is_the_right_error, quoted_errors
from reprobot.reading.claims.report_text import Mention, ReportText
from reprobot.reading.complaints import CRASHES, DISAGREES, DOES_NOT_RAISE, SHOULD_RAISE
from reprobot.reading.syntax import traits
from reprobot.reading.wording import phrases, says_it_works
from reprobot_core.output import parse_output
from reprobot_core.symptom import Symptom

# Apart from DOES_NOT_RAISE, because a report of a missing check may also complain of an error that comes later.
_UNCHECKED = phrases(
    r"(?:no|without(?: any| an?)?|missing|lacks?(?: of)?|skips?|bypass(?:es)?)(?: \S+){0,3}"
    r" (?:check|validation)(?:s|ing)?",
    r"(?:not|n't|never|fails? to) (?:\w+ )?(?:check|validat|verif|detect|enforc)\w*|un(?:checked|validated)",
    r"(?:accepts?|allows?|takes|tolerates|works with)(?: an?)? (?:invalid|negative|illegal|out-of-\w+|mismatched)",
    r"(?:works?(?: with(?: \S++){1,9})?|accepted|allowed),? (?:against|contrary to|despite) the doc\w*",
)
_SHOULD_WARN = phrases(
    r"(?:should|ought to|expected(?: it| this)? to|or|at least)(?: (?:also|always|at least|\w+ly)){0,2}"
    r" (?:warn|(?:emit|give|issue|print|raise|show|throw) an? `?\w*warning)",
    r"(?:expected|expect|or(?: at least)?) an? `?\w*warning|(?:does(?: not|n't)|never|no longer|fails to) warns?",
    r"missing \w*warning",
)


def missing_error(report: ReportText) -> Iterator[Symptom]:
    yield from _assert_that_passes(report)
    quoted = quoted_errors(report)
    checks_itself = report.code.asserts and any(error.name == "AssertionError" for _, error, _ in quoted)
    if report.pasted.crashes or checks_itself or any(is_never_right(error) for _, error, _ in quoted):
        return
    if not quoted:
        said = [*filter(None, map(report.says, (SHOULD_RAISE, _UNCHECKED, _SHOULD_WARN, DOES_NOT_RAISE)))]
        # In the prose, "no error" is far more often said of the case that works.
        said = [one for one in said if one.basis == "title" or not DOES_NOT_RAISE.search(one.words) or len(said) > 1]
        mention = min(said, key=lambda one: one.basis != "title", default=None)
    else:
        # In a script that compiles, the run with compile off shows whether the quoted error is eager mode's.
        may_be_eager = traits.compiles(report.code) and any(map(report.says, (DOES_NOT_RAISE, SHOULD_RAISE, DISAGREES)))
        mention = Mention("title", report.title) if may_be_eager or is_the_right_error(report, quoted[0][1]) else None
    wished = parse_output(*report.blocks.expected).errors
    if wished and not quoted:
        mention = Mention("title", wished[0].lines[0])
    if mention is None:
        return
    # In "it crashes instead of raising" and in "it is wrong, with no error", the first part is the complaint.
    is_aside = report.says(CRASHES) or (
        re.search(r"(?i)wrong|incorrect", report.title) and not quoted and not report.title_says(_UNCHECKED)
    )
    # A script that expects the error swallows it, so there a quiet run is no evidence by itself.
    expects_it = re.search(r"assertRaises|pytest\.raises", report.code.mentions)
    mention = Mention("prose", mention.words) if is_aside or expects_it else mention
    code, right = report.code, next(iter([*(error for _, error, _ in quoted), *wished]), None)
    marks = [line for line, comment in code.comments.items() if re.search(r"(?i)should|no error", comment)]
    line = marks[0] if len(marks) == 1 and not code.lines[marks[0] - 1].lstrip().startswith("#") else 0
    name, message = (right.name, right.message) if right else ("", "")
    yield mention.to_claim("missing-error", name=name, message=message, line=line, actual=tuple(report.pasted.printed))


def _assert_that_passes(report: ReportText) -> Iterator[Symptom]:
    """Yield a claim if the script ends in an assert of the buggy result, and a comment says that it passes."""
    last = report.code.tree.body[-1:]
    if last and isinstance(last[0], ast.Assert) and not report.pasted.errors:
        comment = report.code.comments.get(last[0].end_lineno or 0, "")
        is_a_fact = not re.search(r"(?i)should|\b(?:on|in|with|if|before)\b", comment)
        if says_it_works(comment) and is_a_fact:
            yield Mention("prose", comment).to_claim("missing-error", name="AssertionError", line=last[0].lineno)


def would_settle_for_an_error(report: ReportText) -> bool:
    return any(report.says(pattern) for pattern in (SHOULD_RAISE, DOES_NOT_RAISE, _UNCHECKED))


def warnings_wanted(report: ReportText) -> int:
    """Return how many warnings would answer the complaint, counting those that the reporter sees already; else 0."""
    wishes = (one for one in report.saying(_SHOULD_WARN) if not re.search(r"(?i)\b(?:only|once)\b", one.words))
    return len(report.pasted.warnings) + 1 if any(wishes) else 0
