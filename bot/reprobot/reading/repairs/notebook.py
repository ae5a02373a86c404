"""Removes notebook magics, such as `%time` and `!pip`."""

import re

from reprobot.reading.syntax.parsing import parses

_MAGIC = re.compile(r"([ \t]*+)(%%?|!)([a-z][\w.-]*+)(?![\w\s]{0,40}[:=] ?(?:Tensor|\[|Float|int\b)) *+(.*)")
_TIMING = ("time", "timeit", "prun", "memit")
_OPTIONS = re.compile(r"(?>(?:-[a-z] ?\d*+ ++)*)")


def without_magics(text: str) -> tuple[str, list[str], tuple[str, ...]]:
    """Return the code without magics, the shell commands that they stood for, and a note of the repair."""
    lines = text.split("\n")
    if not any(_MAGIC.match(line) for line in lines) or parses(text):
        return text, [], ()
    kept, commands = [], []
    for line in lines:
        magic = _MAGIC.match(line)
        if magic is None or re.match(r"[:=]", magic[4]):
            kept.append(line)
            continue
        indent, sign, name, rest = magic.groups()
        if sign == "!":
            commands.append(f"{name} {rest}")
        elif name in ("env", "set_env"):
            commands.append(f"export {rest if '=' in rest else rest.replace(' ', '=', 1)}")
        if name in ("writefile", "file"):
            kept.append(f"# {rest}")
        elif name in _TIMING and sign == "%":
            kept.append(indent + _OPTIONS.sub("", rest, count=1))
        elif indent:
            kept.append(f"{indent}pass")
    return "\n".join(kept), commands, ("removed notebook magics",) if kept != lines else ()
