"""Finds the steps that a whole run of a script reaches, so that a run which skips its work is not called clean."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.trees import Definition, bound_by, calls_in, dotted, last_name, used_by, walk

_EXITS = ("exit", "_exit", "quit", "SystemExit")
_NO_WORK = ("print", *_EXITS)
_MACHINE = re.compile(
    r"(?:os|sys|platform|glob|shutil|psutil|multiprocessing)\..+|.*\.(?:__version__|is_available|is_built|glob|iterdir)"
)
_MOST = 50


def checkpoints(code: Code) -> tuple[tuple[int, int], ...]:
    """Return pairs of lines: a run that reaches the first, or any run if that is 0, must reach the second."""
    functions = [node for node in code.tree.body if isinstance(node, ast.FunctionDef)]
    facts = _machine_facts(code)
    computed = code.defined - code.imported - facts
    found = [(0, line) for line in _last_steps(code.tree.body, computed)]
    exiting = _exiting_functions(functions)
    for function in functions:
        own = computed | _local_names(function) - facts
        # A function may well return early on a result. An exit, or a question about the machine, skips its work.
        if function.name in exiting or any(_is_guard(statement, own) for statement in function.body):
            start = function.body[ast.get_docstring(function) is not None :]
            found += [(start[0].lineno, line) for line in _last_steps(function.body, own)]
    return tuple(found[:_MOST])


def machine_checks(code: Code) -> tuple[int, ...]:
    """Return the lines of the asserts that ask about the machine or the build, and about nothing that is computed."""
    facts = _machine_facts(code)
    asserts = (node for node in code.nodes if isinstance(node, ast.Assert))
    about_it = (node for node in asserts if _is_about_the_machine(node.test) or used_by(node.test) & facts)
    return tuple(node.lineno for node in about_it if not used_by(node.test) & code.defined - code.imported - facts)[
        :_MOST
    ]


def _machine_facts(code: Code) -> set[str]:
    """Return the variables that are given an answer about the machine, such as its number of cores."""
    assignments = (node for node in code.nodes if isinstance(node, ast.Assign))
    return {dotted(node.targets[0]) for node in assignments if _is_about_the_machine(node.value)}


def _is_about_the_machine(value: ast.expr) -> bool:
    """The reader has already chosen the device, so a question about CUDA does not count."""
    names = (dotted(node) for node in walk(value) if isinstance(node, ast.Attribute))
    return any(_MACHINE.fullmatch(name) and "cuda" not in name for name in names)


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
    may_be_empty = isinstance(last, ast.For) and _is_about_the_machine(last.iter)
    if (isinstance(last, ast.With | ast.For) and (may_be_empty or isinstance(last, ast.With))) or (
        isinstance(last, ast.If) and _asks_the_machine(last, computed)
    ):
        yield from _last_steps(last.body, computed)


def _works(statement: ast.stmt) -> bool:
    if isinstance(statement, Definition | ast.Raise):
        return False
    return any(not dotted(call.func).endswith(_NO_WORK) for call in calls_in(statement))


def _asks_the_machine(branch: ast.If, computed: set[str]) -> bool:
    """The reader has already chosen the device, so a question about CUDA is no reason for doubt."""
    about_cuda = any("cuda" in dotted(call.func) for call in calls_in(branch.test))
    return not (used_by(branch.test) & computed or about_cuda or any(map(_works, branch.orelse)))
