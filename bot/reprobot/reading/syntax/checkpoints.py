"""Finds the steps that a whole run of a script reaches, so that a run which skips its work is not called clean."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from reprobot.reading.syntax.code import Code, Definition, bound_by, calls_in, dotted, last_name, used_by, walk

_EXITS = ("exit", "_exit", "quit", "SystemExit")
_NO_WORK = ("print", *_EXITS)
_MOST = 50


def checkpoints(code: Code) -> tuple[tuple[int, int], ...]:
    """Return pairs of lines: a run that reaches the first, or any run if that is 0, must reach the second."""
    functions = [node for node in code.tree.body if isinstance(node, ast.FunctionDef)]
    computed = code.defined - code.imported
    found = [(0, line) for line in _last_steps(code.tree.body, computed)]
    exiting = _exiting_functions(functions)
    for function in functions:
        own = computed | _local_names(function)
        # A function may well return early on a result. An exit, or a question about the machine, skips its work.
        if function.name in exiting or any(_is_guard(statement, own) for statement in function.body):
            start = function.body[ast.get_docstring(function) is not None :]
            found += [(start[0].lineno, line) for line in _last_steps(function.body, own)]
    return tuple(found[:_MOST])


def _exiting_functions(functions: list[ast.FunctionDef]) -> set[str]:
    """Return the names of the functions that can end the script, themselves or through one another."""
    callers = defaultdict(list)
    for function in functions:
        for name in used_by(function) | {last_name(call.func) for call in calls_in(function)}:
            callers[name].append(function.name)
    found: set[str] = set()
    pending = list(_EXITS)
    while pending:
        new = set(callers[pending.pop()]) - found
        found |= new
        pending += new
    return found


def _local_names(function: ast.FunctionDef) -> set[str]:
    parameters = {node.arg for node in walk(function.args) if isinstance(node, ast.arg)}
    return parameters.union(
        *(bound_by(one) for one in function.body if not isinstance(one, ast.Import | ast.ImportFrom))
    )


def _is_guard(statement: ast.stmt, computed: set[str]) -> bool:
    return isinstance(statement, ast.If) and _asks_the_machine(statement, computed)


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
