"""Since Python 3.12 an f-string may reuse its quotes inside braces. In the older ones that old torch needs, not."""

import re

from reprobot.reading.code import Code, parses

_F_STRING = re.compile(r"""\bf(["'])((?>(?:\{[^{}\n]{0,200}\}|(?!\1)[^{\n]){0,400}))\1""")
_FIELD = re.compile(r"\{[^{}]*+\}")


def swap_inner_quotes(code: Code) -> tuple[Code, list[str]]:
    if parses(code.source):
        return code, []
    swapped = _F_STRING.sub(_swapped, code.source)
    return (Code(swapped), ["swapped the quotes inside an f-string"]) if parses(swapped) else (code, [])


def _swapped(literal: re.Match[str]) -> str:
    quote, other = literal[1], "'" if literal[1] == '"' else '"'
    inside = _FIELD.sub(lambda field: field[0] if other in field[0] else field[0].replace(quote, other), literal[2])
    return f"f{quote}{inside}{quote}"
