"""Finds the blocks that a reporter meant, also where a Markdown parser would see none.

Code on a fence's own line, a fence that closes at the end of a line of code, and code that is indented less than its
list item are all lost under CommonMark's rules, and all are common in reports.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from reprobot.reading.characters import unescaped

_FENCE = re.compile(r"`{3,}+|~{3,}+|<pre\b[^<>]{0,200}>", re.IGNORECASE)
_QUOTE = re.compile(r" {0,8}(?:> ?){1,8}")
_MARGIN = re.compile(r"[ >]*+(?:(?:[-*+]|\d{1,3}[.)]) ++)?")
_LABEL = re.compile(r" *+(?:\{?\.?[\w+#-]{1,30}\}?(?:[: ]+(?:title=)?\"?[\w./-]{1,80}\"?)?)? *")
_LANGUAGE = re.compile(r"(?i) *(?:python3?|py|bash|sh|shell|console)\b ")
_CODE_TAG = re.compile(r"(?i)</?(?:code|span|b|i|div)\b[^<>]{0,200}>")


@dataclass(frozen=True)
class Segment:
    text: str
    fenced: bool


def segments(text: str) -> Iterator[Segment]:
    pending = text.split("\n")[::-1]
    outside: list[str] = []
    last_comment_end = max((len(pending) - at for at, line in enumerate(pending) if "-->" in line), default=0)
    total = len(pending)
    while pending:
        line = pending.pop()
        # In a line of HTML a comment may open anywhere, and GitHub hides all up to its end.
        if line.lstrip().startswith("<") and "<!--" in line and total - len(pending) <= last_comment_end:
            before, _, line = line.rpartition("<!--")
            outside += [before] if before.strip() and "<!--" not in before else []
            while "-->" not in line and pending:
                line = pending.pop()
            line = line.partition("-->")[2]
        fence = _opening(line)
        if fence is None:
            outside.append(line)
            continue
        yield Segment("\n".join([*outside, line[: fence.start()]]), fenced=False)
        inside, rest = _take_block(fence, pending)
        yield Segment(inside, fenced=True)
        outside = [rest]
    yield Segment("\n".join(outside), fenced=False)


def _opening(line: str) -> re.Match[str] | None:
    fence = _FENCE.search(line)
    if fence is None or fence[0].startswith("<"):
        return fence
    before, after = line[: fence.start()], line[fence.end() :]
    at_margin = _MARGIN.fullmatch(before) is not None
    if fence[0].startswith("~"):
        # Tracebacks underline code with tildes.
        return fence if at_margin and len(fence[0]) <= 5 and _LABEL.fullmatch(after) else None
    return fence if at_margin or fence[0] not in after else None


def _take_block(fence: re.Match[str], pending: list[str]) -> tuple[str, str]:
    """Consume a fenced block from `pending`. Return its text, and what follows its closing fence on that line."""
    mark, before, after = fence[0], fence.string[: fence.start()], fence.string[fence.end() :]
    is_html = mark.startswith("<")
    quoted = _QUOTE.match(before)
    lines: list[str] = []
    line = _first_line(after, is_html)
    rest = ""
    while True:
        if line is not None:
            if (end := _closing(mark, line, first=not lines and line in after)) is not None:
                lines += [line[: end.start()]] if line[: end.start()].strip() else []
                rest = line[end.end() :]
                break
            lines.append(line)
        if not pending or (not is_html and _starts_anew(mark, pending[-1], lines)):
            break
        line = _unquoted(pending.pop(), quoted[0].count(">")) if quoted else pending.pop()
    text = "\n".join(lines)
    return (unescaped(_CODE_TAG.sub("", text)) if is_html else text), rest


def _first_line(after: str, is_html: bool) -> str | None:
    if is_html:
        return after
    if _LABEL.fullmatch(after) and not after.lstrip().startswith(("import ", "pytest ")):
        return None
    language = _LANGUAGE.match(after)
    is_command = language and re.match(r"-|\S+\.py\b", after[language.end() :])
    return after[language.end() :] if language and not is_command else after.lstrip()


def _closing(mark: str, line: str, first: bool) -> re.Match[str] | None:
    if mark.startswith("<"):
        return re.search(r"(?i)</pre>", line)
    found = _FENCE.search(line)
    if found is None or found[0][0] != mark[0] or len(found[0]) < len(mark):
        return None
    alone_before, alone_after = not line[: found.start()].strip(), not line[found.end() :].strip()
    if mark.startswith("~"):
        return found if alone_before and alone_after and len(found[0]) <= len(mark) + 1 else None
    return found if alone_before or alone_after or first else None


def _starts_anew(mark: str, line: str, lines: list[str]) -> bool:
    """Whether a fence that was never closed ends here, at the next labelled fence or a heading of the bug form."""
    if line.startswith(mark) and line[len(mark) :].strip().isalpha():
        return True
    return line.strip() in ("### Versions", "### Error logs") and bool(lines)


def _unquoted(line: str, depth: int) -> str:
    for _ in range(depth):
        if line.lstrip(" ").startswith(">"):
            line = line.lstrip(" ")[1:].removeprefix(" ")
    return line
