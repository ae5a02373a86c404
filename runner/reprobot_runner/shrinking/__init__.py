"""Shrinks Python source against one question: is this still interesting? Nothing here runs the source."""

import ast
from collections.abc import Callable
from itertools import islice

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from reprobot_runner.shrinking.passes import PASSES, Pass
from reprobot_runner.shrinking.tidying import drop_unused, fill_empty_blocks


class Shrinker:
    """`best` is always the smallest interesting source so far, so the question may end the search by raising."""

    def __init__(self, source: str, interesting: Callable[[str], bool]) -> None:
        self.best = source
        self._interesting = interesting
        self._asked = {source}
        self._undefined = _undefined_names(ast.parse(source))

    def shrink(self) -> None:
        before = ""
        while before != self.best:
            before = self.best
            for shrink in PASSES:
                self._exhaust(shrink)

    def _exhaust(self, shrink: Pass) -> None:
        index = 0
        while True:
            tree = ast.parse(self.best)
            edit = next(islice(shrink(tree), index, None), None)
            if edit is None:
                return
            edit()
            fill_empty_blocks(tree)
            plain = _text(tree)
            drop_unused(tree)
            # Taking along what the edit left unused saves a run for each such line.
            if not (self._try(_text(tree)) or self._try(plain)):
                index += 1

    def _try(self, source: str) -> bool:
        if source in self._asked or _size(source) >= _size(self.best):
            return False
        self._asked.add(source)
        try:
            tree = ast.parse(source)
        except SyntaxError:
            return False
        if not _undefined_names(tree) <= self._undefined or not self._interesting(source):
            return False
        self.best = source
        return True


def _text(tree: ast.Module) -> str:
    return ast.unparse(ast.fix_missing_locations(tree)) + "\n"


def _size(source: str) -> tuple[int, int, str]:
    """The text itself breaks ties, so that 8 can become 1."""
    return sum(bool(line.strip()) for line in source.splitlines()), len(source), source


def _undefined_names(tree: ast.Module) -> set[str]:
    return {message.message_args[0] for message in Checker(tree).messages if isinstance(message, UndefinedName)}
