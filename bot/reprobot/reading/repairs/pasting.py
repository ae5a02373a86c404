"""Undoes what editors and web pages do to pasted code."""

import re

from reprobot.reading.characters import unescaped
from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.parsing import parses

_NUMBERED = re.compile(r" *+(\d{1,4})(?:[:|]| \|)?(?:[ \t]|$)")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2212\uff08\uff09\uff0c\uff1a", "''\"\"-(),:")
_BOLD_NAME = re.compile(r"\*\*(init|name|main|call|len|getitem|version)\*\*")
_BARE_INIT = re.compile(r"(def |super\([\w, ]{0,100}\)\.)init\(")


def without_line_numbers(text: str) -> tuple[str, tuple[str, ...]]:
    lines = [line for line in text.split("\n") if line.strip()]
    found = [number for line in lines if (number := _NUMBERED.match(line))]
    counts_up = all(int(number[1]) == int(found[0][1]) + at for at, number in enumerate(found))
    if len(found) < max(3, len(lines)) or not counts_up or "import " not in text:
        return text, ()
    return "\n".join(number.string[number.end() :] for number in found), ("removed the line numbers",)


def restore_characters(code: Code) -> tuple[Code, list[str]]:
    source = code.source
    if "super(" in source and "__init__" not in source and len(_BARE_INIT.findall(source)) > 1:
        source = _BARE_INIT.sub(r"\1__init__(", source)
    source = re.sub(r"(?m)^if name ?== ?(['\"])main\1", 'if __name__ == "__main__"', source)
    if not parses(source):
        restored = _BOLD_NAME.sub(r"__\1__", unescaped(source).translate(_TYPOGRAPHY)).replace("\u2026", "...")
        restored = restored.replace("\\_", "_").replace("\\*", "*").rstrip("`")
        source = restored if parses(restored) or "**init**" in source else source
    if source == code.source:
        return code, []
    return Code(source), ["restored characters that formatting had changed"]
