"""Shrinks Python source while a given test still finds it interesting. Nothing here runs the source."""

import ast
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, islice

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from reprobot_core.errors import Fault
from reprobot_core.observation import Printed
from reprobot_runner.investigations.shrinking import cutting, inlining, tensors
from reprobot_runner.investigations.shrinking.syntax_trees import Pass, drop_unused, fill_empty_blocks

# First those that flatten the script, since a tensor can stand in only for a value at its top level.
_FLATTENING: tuple[Pass, ...] = (inlining.inline_functions, cutting.unwrap_blocks, inlining.inline_modules)
_TRIMMING: tuple[Pass, ...] = (
    cutting.bypass_operations,
    inlining.inline_settings,
    cutting.drop_arguments,
    inlining.inline_variables,
    cutting.shrink_sizes,
)
# A random tensor may take more text than the code that it replaces, until the code upstream is deleted too.
_MOST_DETOURS = 10


class Shrinker:
    """Searches for a smaller source. `best` is the smallest so far, so the test may end the search by raising."""

    def __init__(
        self, source: str, interesting: Callable[[str], bool], printed_by: Callable[[str], Iterable[Printed]]
    ) -> None:
        self.best = self._current = source
        self._interesting, self._printed_by = interesting, printed_by
        self._asked = {source}
        try:
            self._undefined = _undefined_names(ast.parse(source))
        except SyntaxError as error:
            raise Fault(
                f"Line {error.lineno} has syntax that the Python which runs reprobot does not know",
                "To shrink this script, run reprobot on a newer Python.",
            ) from None
        self._detours = 0

    def shrink(self) -> None:
        before = ""
        while before != self._current:
            before = self._current
            self._apply(_FLATTENING)
            if self._cut_off_upstream() or before != self._current:
                continue
            self._apply(_TRIMMING)

    def _apply(self, passes: Iterable[Pass]) -> None:
        # Every pass gains by having less to look at.
        while self._sweep(cutting.delete_statements):
            pass
        for shrink in passes:
            self._sweep(shrink)

    def _cut_off_upstream(self) -> bool:
        known = tensors.stand_ins(self._printed_by(tensors.showing_values(self._current)))
        for index in count():
            candidates = self._edited(partial(tensors.replace_with_tensors, known), index)
            if not candidates or self._detours >= _MOST_DETOURS:
                break
            if self._try(candidates[0], detour=True):
                self._detours += 1
                return True
        return False

    def _sweep(self, shrink: Pass) -> bool:
        """Try each of a pass's edits once. An edit that succeeds moves the others, so some may be missed."""
        before, index = self._current, 0
        while candidates := self._edited(shrink, index):
            if not any(map(self._try, candidates)):
                index += 1
        return self._current != before

    def _edited(self, shrink: Pass, index: int) -> tuple[str, ...]:
        """Return the source after one edit: first without what the edit left unused, then with it."""
        tree = ast.parse(self._current)
        edit = next(islice(shrink(tree), index, None), None)
        if edit is None:
            return ()
        edit()
        fill_empty_blocks(tree)
        plain = _text(tree)
        drop_unused(tree)
        return _text(tree), plain

    def _try(self, source: str, detour: bool = False) -> bool:
        if source in self._asked or (not detour and _size(source) >= _size(self._current)):
            return False
        self._asked.add(source)
        try:
            tree = ast.parse(source)
        except SyntaxError:
            return False
        if not _undefined_names(tree) <= self._undefined or not self._interesting(source):
            return False
        self._current, self.best = source, min(self.best, source, key=_size)
        return True


def _text(tree: ast.Module) -> str:
    return ast.unparse(ast.fix_missing_locations(tree)) + "\n"


def _size(source: str) -> tuple[int, int, str]:
    """Return a sort key: lines, then characters, then the text itself, so that 8 can become 1."""
    return sum(bool(line.strip()) for line in source.splitlines()), len(source), source


def _undefined_names(tree: ast.Module) -> set[str]:
    return {message.message_args[0] for message in Checker(tree).messages if isinstance(message, UndefinedName)}
