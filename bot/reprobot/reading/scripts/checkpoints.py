"""Finds the steps that a whole run of a script reaches, so that a run which skips its work is not called clean."""

import ast
from collections.abc import Iterator

from reprobot.reading.code import Code, Definition, calls_in, dotted, used_by

_NO_WORK = ("print", "exit", "quit", "SystemExit")
_MOST = 50


def checkpoints(code: Code) -> tuple[tuple[int, int], ...]:
    """Return pairs of lines: a run that reaches the first, or any run if that is 0, must reach the second."""
    functions = [node for node in code.tree.body if isinstance(node, ast.FunctionDef)]
    computed = code.defined - code.imported
    found = [(0, line) for line in _last_steps(code.tree.body, computed)]
    # Only a function that can end the script matters: its caller's later steps cover the rest.
    for function in (
        node for node in functions if any(dotted(call.func).endswith(_NO_WORK[1:]) for call in calls_in(node))
    ):
        found += [(function.body[0].lineno, line) for line in _last_steps(function.body, computed | used_by(function))]
    return tuple(found[:_MOST])


def _last_steps(body: list[ast.stmt], computed: set[str]) -> Iterator[int]:
    """Yield the last statement that does work, and that of its body unless a result decides whether it runs."""
    last = next((statement for statement in reversed(body) if _works(statement)), None)
    if last is None:
        return
    yield last.lineno
    if isinstance(last, ast.With) or (isinstance(last, ast.If) and _asks_the_machine(last, computed)):
        yield from _last_steps(last.body, computed)


def _works(statement: ast.stmt) -> bool:
    if isinstance(statement, Definition | ast.Raise):
        return False
    return any(not dotted(call.func).endswith(_NO_WORK) for call in calls_in(statement))


def _asks_the_machine(branch: ast.If, computed: set[str]) -> bool:
    """The reader has already chosen the device, so a question about CUDA is no reason for doubt."""
    about_cuda = any("cuda" in dotted(call.func) for call in calls_in(branch.test))
    return not (used_by(branch.test) & computed or about_cuda or any(map(_works, branch.orelse)))
