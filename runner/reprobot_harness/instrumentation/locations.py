"""Finds the script's lines in stacks, and says what a line is to the script."""

from __future__ import annotations

import ast
import os
import sys
import traceback
from types import FrameType
from typing import Iterator

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class ScriptLines:
    def __init__(self, name: str) -> None:
        self.path = os.path.abspath(name)
        self._definitions: dict[int, int] = {}
        self._final: set[int] = set()

    def index(self, tree: ast.Module) -> None:
        """Note where the functions start and end. Call it before the tree is instrumented."""
        functions = [node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS)]
        self._definitions = {node.decorator_list[0].lineno: node.lineno for node in functions if node.decorator_list}
        self._final = {line for scope in (tree, *functions) if scope.body for line in _final_lines(scope.body[-1])}

    def definition(self, first_line: int) -> int:
        """Return the line of a function's `def`. Its code object starts at the first decorator."""
        return self._definitions.get(first_line, first_line)

    def frames(self) -> Iterator[FrameType]:
        """Yield the script's frames on the calling thread's stack, innermost first."""
        return (frame for frame, _ in traceback.walk_stack(sys._getframe()) if frame.f_code.co_filename == self.path)

    def current(self) -> int:
        """Return the script's innermost line on the calling thread's stack, or 0."""
        return next((frame.f_lineno or 0 for frame in self.frames()), 0)

    def are_final(self, lines: list[int]) -> bool:
        """Return whether a stack with these lines has no statement left to run in any of its frames."""
        return self._final.issuperset(lines)


def _final_lines(statement: ast.stmt) -> range:
    """Return the lines of the last simple statement within this one. A loop has none, since it may go round again."""
    if isinstance(statement, (ast.For, ast.AsyncFor, ast.While, ast.ClassDef, *_FUNCTIONS)):
        return range(0)
    for part in ("finalbody", "orelse", "handlers", "body"):
        if getattr(statement, part, None):
            return _final_lines(getattr(statement, part)[-1])
    return range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
