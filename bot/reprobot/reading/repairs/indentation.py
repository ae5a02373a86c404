"""Mends indentation where only one reading makes sense."""

import re
import textwrap
from collections.abc import Callable

from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.parsing import parses, split_logically

_METHOD = re.compile(r"def \w+\(\s*+(?:self|ctx|cls)\b")


def mend_indentation(code: Code) -> tuple[Code, list[str]]:
    if parses(code.source):
        return code, []
    attempts: tuple[Callable[[str], str], ...] = (textwrap.dedent, _tabs_as_spaces, _realigned, _first_line_lost)
    for attempt in attempts:
        mended = attempt(code.source)
        if mended != code.source and parses(mended):
            return Code(mended), ["mended the indentation"]
    return code, []


def _tabs_as_spaces(source: str) -> str:
    return textwrap.dedent(re.sub(r"(?m)^[ \t]++", lambda indent: indent[0].expandtabs(4), source))


def _first_line_lost(source: str) -> str:
    """Dedent all lines but the first, whose own indentation is lost when a selection starts at its first word."""
    first, _, rest = source.partition("\n")
    return f"{first.lstrip()}\n{textwrap.dedent(rest)}"


def _realigned(source: str) -> str:
    """Move a method back among its class's methods, and a line that is a space off back to its block."""
    lines, levels = [], [0]
    method_level = None
    opens_block = False
    for line in split_logically(_tabs_as_spaces(source)):
        text = line.lstrip(" ")
        if not text or text.startswith("#"):
            lines.append(line)
            continue
        level = len(line) - len(text)
        if opens_block:
            levels.append(level)
        elif level not in levels:
            near = [known for known in levels if abs(known - level) == 1]
            level = method_level if _METHOD.match(text) and method_level else near[0] if len(near) == 1 else level
        while len(levels) > 1 and levels[-1] > level:
            levels.pop()
        levels = levels[:100]
        method_level = level if _METHOD.match(text) else None if text.startswith("class ") else method_level
        opens_block = text.partition(" #")[0].rstrip().endswith(":")
        lines.append(" " * level + text)
    return "\n".join(lines)
