"""Claims about what a script computes: wrong values, two results that disagree, NaN, or output that varies."""

import ast
import re
from collections.abc import Iterator

from reprobot.reading.claims import self_checks
from reprobot.reading.claims.account import Account, Mention
from reprobot.reading.claims.errors import quoted_errors
from reprobot.reading.claims.missing_errors import would_settle_for_an_error
from reprobot.reading.code import Code, walk
from reprobot.reading.complaints import (
    BREAKS,
    CRASHES,
    DISAGREES,
    HANGS,
    IS_WRONG,
    MEASURES,
    NOT_FINITE,
    RAISES,
    RECOMPILES,
    WARNS,
)
from reprobot.reading.limits import MOST_OUTPUT_LINES
from reprobot.reading.wording import phrases
from reprobot_core.output import parse_output
from reprobot_core.predicate.tokens import NON_FINITE, lines_of, values_of
from reprobot_core.symptom import Symptom

_COMPARES = re.compile(r"(?m)(?:allclose|assert_close|assertEqual|isclose|\.equal|\.same|assert_array_\w+)$")
_TAKES_MEASURES = re.compile(r"perf_counter|timeit|time\.time|Timer|elapsed_time|memory_(?!format)|\.rss|do_bench")
_OTHER_KINDS = (WARNS, BREAKS, RECOMPILES)
_VARIES = phrases(
    r"(?:each|every|between|across|different|two) (?:runs?|executions?|launch(?:es)?)|run[ -]to[ -]run",
    r"non-?determinis\w+|(?:ir|un|non-?)reproducib\w+",
)
_WANTS_NAN = phrases(r"(?:should|expected?|instead of|rather than|ignores|propagates?)(?: \w+){0,3} `?(?:nan|inf)")


def measurement(account: Account) -> Symptom | None:
    """Times and sizes are those of the reporter's machine, so nothing that such a script prints can be looked for."""
    mention = account.says(MEASURES)
    is_measured = mention and (mention.basis == "title" or _TAKES_MEASURES.search(account.code.mentions))
    is_the_subject = is_measured and not account.title_says(IS_WRONG) and not account.ended_badly
    return mention.claims("unknown") if mention and is_the_subject else None


def output(account: Account) -> Iterator[Symptom]:
    said = min(
        filter(None, map(account.says, (IS_WRONG, DISAGREES))), key=lambda one: one.basis != "title", default=None
    )
    if account.ended_badly and not (account.code.asserts and account.title_says(IS_WRONG)):
        return
    expected = _printed(*account.blocks.expected) or account.commented.expected or account.in_prose.expected
    pasted = () if account.ended_badly else _printed(*account.blocks.actual)
    pasted = pasted if lines_of(pasted) and account.code.prints else ()
    errors = [error for mention, error, _ in quoted_errors(account) if mention.basis == "output" and account.catches]
    facts = {
        "expected": () if expected == pasted else expected,
        "disagreement": _compares(account.code) or (said is not None and _may_disagree(account)),
        "wanted": "Exception" if would_settle_for_an_error(account) else "",
        "alarms": self_checks.alarms_in(account.code),
        "status": self_checks.status_in(account),
    }
    # Where no value is called wrong and the complaint is of another kind, what the script prints is beside the point.
    is_aside = not said and any([*map(account.says, (CRASHES, HANGS)), *map(account.title_says, _OTHER_KINDS)])
    is_stopped = not said and not account.catches and any(map(account.title_says, (CRASHES, HANGS, RAISES)))
    if pasted and not is_stopped:
        error = {"name": errors[-1].name, "message": errors[-1].message} if errors else {}
        lines = (*pasted, *(one.lines[0] for one in errors))
        yield Mention("prose" if is_aside else "output", pasted[0]).claims("output", actual=lines, **error, **facts)
    # Each of several blocks may be the whole output of one version or setting.
    blocks = account.blocks.actual if pasted and 1 < len(account.blocks.actual) <= 3 and not errors else ()
    told = [*map(_printed, blocks), account.commented.actual, account.in_prose.actual]
    told = [values for values in told if any(map(values_of, lines_of(values))) and values != expected]
    basis = said.basis if said else "prose"
    for values in told:
        yield Mention(basis, values[0]).claims("output", actual=values, **facts)
    if not pasted and not told and (said or expected or facts["alarms"] or facts["status"]):
        yield (said or Mention("prose", "".join(expected[:1]))).claims("output", **facts)


def _printed(*blocks: str) -> tuple[str, ...]:
    """Return the printed lines, without those about the reporter's machine, which no run of ours would print."""
    lines = parse_output(*blocks).printed
    return tuple(line for line in lines if "NVIDIA" not in line and "Tesla" not in line)[:MOST_OUTPUT_LINES]


def _compares(code: Code) -> bool:
    """Whether the script checks two results against each other, or prints how far they are apart."""
    printed = (node for name, call in code.calls if name == "print" for node in walk(call))
    return bool(_COMPARES.search(code.mentions)) or any(isinstance(node, ast.Sub) for node in printed)


def _may_disagree(account: Account) -> bool:
    """What differs from one version to the next does not differ within one run."""
    between_versions = all(account.versions.names_any(one.words) for one in account.saying(DISAGREES))
    return not between_versions or account.says(IS_WRONG) is not None


def non_finite(account: Account) -> Iterator[Symptom]:
    mention = next((one for one in account.saying(NOT_FINITE) if not _WANTS_NAN.search(one.words)), None)
    expected = _printed(*account.blocks.expected) or account.commented.expected or account.in_prose.expected
    is_expected = any(token.text in NON_FINITE for line in lines_of(expected) for token in line)
    if mention is None or account.ended_badly or is_expected or account.title_says(_WANTS_NAN):
        return
    names = [name for name in ("nan", "inf") if re.search(rf"(?i)\b{name}(?:s|init\w+)?\b", mention.words)]
    wanted = "Exception" if would_settle_for_an_error(account) else ""
    yield mention.claims("non-finite", name=names[0] if len(names) == 1 else "", expected=expected, wanted=wanted)


def varying_output(account: Account) -> Iterator[Symptom]:
    """A script that compares two of its own results needs no second run."""
    if (mention := account.says(_VARIES)) and mention.basis == "title" and not _compares(account.code):
        yield mention.claims("varying-output")
