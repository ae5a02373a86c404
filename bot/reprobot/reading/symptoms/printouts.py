"""Knows the lines that a script prints by their fixed words, wherever a report quotes them."""

import ast
import re
from dataclasses import dataclass

from reprobot.reading.code import Code, dotted

_MOST_PRINTS = 100
_FIELD = re.compile(r"%[-+ #\d.]{0,12}[a-z]|\{[^{}]{0,40}\}")
_SENTENCE = re.compile(r"[A-Za-z]{2} [a-z]+ [a-z]{2}")
# Stands for a value among the fixed words.
_VALUE = "\0"


@dataclass(frozen=True)
class Printouts:
    # For each `print`, the text before, between and after its values.
    frames: tuple[tuple[str, ...], ...]

    @property
    def labels(self) -> tuple[str, ...]:
        """The words that the prints start with."""
        openings = (frame[0] for frame in self.frames)
        return tuple(text for text in openings if len(text) > 3 or (len(text) > 1 and text[-1] in ":="))

    def holds(self, line: str) -> bool:
        line = " ".join(line[:400].split())
        return any(_fits(frame, line) for frame in self.frames)


def closing_printout(code: Code) -> Printouts:
    """Of the `print` that ends the script, if one does."""
    last = [step for step in code.tree.body[-2:] if not ast.unparse(step).startswith(("sys.exit", "exit"))][-1:]
    calls = [step.value for step in last if isinstance(step, ast.Expr) and isinstance(step.value, ast.Call)]
    return _printouts([call for call in calls if dotted(call.func) == "print"])


def printouts_of(code: Code) -> Printouts:
    return _printouts([call for name, call in code.calls if name == "print"][:_MOST_PRINTS])


def _printouts(calls: list[ast.Call]) -> Printouts:
    texts = (" ".join(map(_text_of, call.args)) for call in calls)
    return Printouts(tuple(tuple(" ".join(part.split()) for part in text.split(_VALUE)) for text in texts))


def _text_of(printed: ast.expr) -> str:
    if isinstance(printed, ast.Constant) and isinstance(printed.value, str):
        return printed.value
    if isinstance(printed, ast.JoinedStr):
        return "".join(map(_text_of, printed.values))
    if isinstance(printed, ast.BinOp) and isinstance(printed.op, ast.Add):
        return _text_of(printed.left) + _text_of(printed.right)
    if isinstance(printed, ast.BinOp) and isinstance(printed.op, ast.Mod):
        return _FIELD.sub(_VALUE, _text_of(printed.left))
    if isinstance(printed, ast.Call) and isinstance(printed.func, ast.Attribute) and printed.func.attr == "format":
        return _FIELD.sub(_VALUE, _text_of(printed.func.value))
    return _VALUE


def _fits(frame: tuple[str, ...], line: str) -> bool:
    """It has the fixed words in their places, and values, not prose, between them."""
    if len(frame) < 2 or sum(map(len, frame)) < 3 or not (line.startswith(frame[0]) and line.endswith(frame[-1])):
        return False
    rest, values = line[len(frame[0]) : len(line) - len(frame[-1])], []
    for words in filter(None, frame[1:-1]):
        value, found, rest = rest.partition(words)
        if not found:
            return False
        values.append(value)
    return all(
        re.search(r"\d|True|False|None|nan|inf|torch\.|\[", text) and not _SENTENCE.search(text)
        for text in (*values, rest)
    )
