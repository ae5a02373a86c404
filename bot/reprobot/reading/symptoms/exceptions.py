"""Finds the exception that a report is about: in its output, in a code comment, or named in its prose."""

import re

from reprobot.reading.code import Code, bound_by
from reprobot.reading.repairs.failed_statements import failing_lines
from reprobot.reading.symptoms.errors import Raised
from reprobot.reading.symptoms.evidence import Evidence
from reprobot.reading.wording import affirmed, clauses, phrases, says_it_works

_NAMED = re.compile(
    r"(?<![\w.])((?:[a-z_]\w{0,30}\.){0,6}"
    r"(?:[A-Z]\w{1,50}(?:Error|Exception)|(?:(?<=\w )|(?<=\.))Unsupported(?=:)))\b(?:`?: ?`?([^`]+))?"
)
_QUOTED_MESSAGE = re.compile(
    r"(?i)\b(?:fails?|failed|failing|errors?|raises?|raised|throws?|exception|message|crashes|says|saying|complains)"
    r"(?>(?: (?:with|out|is|the|an?|that|error|message))*):? (?:`([^`]{12,400})`"
    r"|[\"\u201c]([^\"\u201d]{12,400})[\"\u201d])"
)
_WISHED_FOR = phrases(
    r"should|expected|expect|would|instead of|rather than|ought|prefer|could",
    r"(?:either|please|better to|or) (?:raise|throw|refuse|reject)|I(?:'d)? (?:want|like) an?",
)
_FAILS_HERE = phrases(
    r"fails?|^errors?|errors? (?:out|here)|raises?|throws?|crash(?:es)?|boom|segfaults?|hangs?"
    r"|should (?:raise|fail|error)"
)
_PRINTED_ERROR = re.compile(r"(?i)^(.{0,60}?\b(?:error|exception|failed|raised|caught)\b[^:]{0,30}): (.{12,})")
_GOES_THROUGH = phrases(r"success|succeeds|ok|works|passes|no error|runs")
_SLIPS = ("KeyboardInterrupt", "ChildFailedError", "CalledProcessError")


def quoted_exception(evidence: Evidence) -> Raised | None:
    raised = [one for one in evidence.actual.raised if not one.name.endswith(_SLIPS)]
    if not raised:
        return _printed_error(evidence)
    if failing_lines(evidence.code):
        return raised[min(len(raised), len(failing_lines(evidence.code))) - 1]
    title = evidence.title.lower()

    def fit(one: Raised) -> tuple[bool, bool, bool]:
        is_in_title = len(one.lines[0]) > 10 and one.lines[0][:30].lower() in title
        return bool(_line_of(one, evidence.code)), is_in_title, "eager" not in one.label.lower()

    return max(raised[:20], key=fit)


def _printed_error(evidence: Evidence) -> Raised | None:
    """`except Exception as e: print("failed:", e)` shows the message without its class."""
    if "except" not in evidence.code.source:
        return None
    found = (printed for line in evidence.actual.printed if (printed := _PRINTED_ERROR.match(line)))
    return next((Raised("", [one[2]], label=one[1]) for one in found if len(one[2].split()) > 2), None)


def commented_exception(code: Code) -> tuple[Raised, int] | None:
    for line, comment in code.comments.items():
        named = affirmed(_NAMED, comment[:1000]) or re.match(r"(Unsupported): (.+)", comment[:1000])
        if named and not _WISHED_FOR.search(comment[: named.start()]):
            return Raised(named[1], [named[2] or ""]), _statement_near(code, line)
    return None


def described_exception(evidence: Evidence, wished_for: bool = False) -> Raised | None:
    """With `wished_for`, the one that the reporter would like to see."""
    found: list[Raised] = []
    for clause in clauses(f"{evidence.prose}\n{evidence.title}"):
        named, message = affirmed(_NAMED, clause), _QUOTED_MESSAGE.search(clause)
        start = min((one.start() for one in (named, message) if one), default=None)
        if start is None or (not wished_for and (_WISHED_FOR.search(clause[:start]) or says_it_works(clause))):
            continue
        text = (named[2] if named else "") or (message[1] or message[2] if message else "")
        if not named and "except" not in evidence.code.source and text.startswith(evidence.printouts.labels):
            continue  # the script says so itself
        text = text if len(text.split()) > 1 else ""
        found.append(Raised(named[1] if named else "", [text.strip(' "\u201c\u201d')]))
    return max(found, key=lambda one: (bool(one.name and one.message), bool(one.message)), default=None)


def wanted_exception(evidence: Evidence, reported: str) -> str:
    """The class that the reporter would like in place of the reported one."""
    names = [one.name for one in evidence.expected.raised]
    for clause in clauses(evidence.said):
        if wish := _WISHED_FOR.search(clause):
            names += [named[1] for named in _NAMED.finditer(clause, wish.end())]
    return next((name for name in names if name and not reported.endswith(name)), "")


def only_eager_raises(evidence: Evidence) -> bool:
    """The script tries both ways, and its output or its comments show an error for the uncompiled one alone."""
    code, raised = evidence.code, evidence.actual.raised
    if raised:
        labels = [one.label.lower() for one in raised]
        shows_compiled = any(re.search(r"(?i)compil|inductor", line) for line in evidence.actual.printed)
        return shows_compiled and all("eager" in label and "aot" not in label for label in labels)
    compiled = {name for node in code.tree.body if "compile" in code.text_of(node) for name in bound_by(node)}
    is_compiled = {
        line: bool({"compile", *compiled} & set(re.findall(r"\w+", code.lines[line - 1].partition("#")[0])))
        for line in code.comments
    }
    errors = [line for line, comment in code.comments.items() if affirmed(_NAMED, comment[:1000])]
    passes = [line for line, comment in code.comments.items() if _GOES_THROUGH.match(comment)]
    inline = all(not code.lines[line - 1].lstrip().startswith("#") for line in errors)
    return bool(errors) and inline and not any(map(is_compiled.get, errors)) and any(map(is_compiled.get, passes))


def failing_line(raised: Raised | None, code: Code) -> int:
    if line := (raised and _line_of(raised, code)):
        return line
    if marked := failing_lines(code):
        return marked[-1]
    commented = [line for line, comment in code.comments.items() if affirmed(_FAILS_HERE, comment[:200])]
    return _statement_near(code, commented[0]) if len(commented) == 1 else 0


def _line_of(raised: Raised, code: Code) -> int:
    """The outermost frame that is one of the script's lines, and only one."""
    lines = [line.partition("  #")[0].strip() for line in code.lines]
    for frame in raised.frames[:40]:
        text = frame.partition("  #")[0].strip()
        if text and lines.count(text) == 1:
            return lines.index(text) + 1
    return 0


def _statement_near(code: Code, line: int) -> int:
    """The line that a comment is about, or 0 if it could be the one above or the one below."""
    if not code.lines[line - 1].lstrip().startswith("#"):
        return line
    above = line > 1 and code.lines[line - 2].strip() and not code.lines[line - 2].lstrip().startswith("#")
    below = line < len(code.lines) and code.lines[line].strip() and not code.lines[line].lstrip().startswith("#")
    return 0 if bool(above) == bool(below) else line - 1 if above else line + 1
