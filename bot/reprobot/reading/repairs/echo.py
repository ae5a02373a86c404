"""Prints the bare expressions whose value an interpreter or a notebook would have shown."""

import ast
import re
from collections.abc import Sequence

from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.parsing import SyntaxProblem, parse
from reprobot.reading.syntax.trees import Function, dotted, last_name, walk

ECHO_REPAIR = "printed the value that the interpreter would echo"
_PURE = re.compile(r"(?:torch|np|numpy|F)(?:\.(?:linalg|special|fft|nn\.functional))?\.(?!use_|_|compile)\w*[^\W_]")
_GIVES_A_VALUE = re.compile(r"(?i)tensor\(|\b(?:result|output|return|give|yield)s?(?: is|:)? (?:[-\[\d]|nan|inf)")
_SHOW_NOTHING = {
    *("print", "pprint", "display", "backward", "step", "zero_grad", "save", "manual_seed", "seed", "synchronize"),
    *("append", "main", "exit", "show", "print_readable", "print_tabular", "reset", "run_tests", "warn", "write"),
}


def echo_last(source: str) -> str:
    """Return the source with its last statement printed, if that is an expression."""
    tree = parse(source)
    if isinstance(tree, SyntaxProblem) or not tree.body or not _has_value(tree.body[-1], set()):
        return source
    return _printed(source, tree.body[-1:])


def echo_bare_expressions(code: Code) -> tuple[Code, list[str]]:
    """Print the expressions that have no effect, that end the script, or whose value a comment gives."""
    silent = {node.name for node in code.nodes if isinstance(node, Function) and not _returns(node)}
    prints = any(name == "print" for name, _ in code.calls)
    chosen = [
        statement
        for statement in code.tree.body
        if isinstance(statement, ast.Expr)
        and _has_value(statement, silent)
        and (
            not isinstance(statement.value, ast.Call)
            or (statement is code.tree.body[-1] and (not prints or _is_commented(code, statement)))
            or (not prints and (_is_commented(code, statement) or _is_pure(statement.value)))
        )
    ]
    source = _printed(code.source, chosen if prints else [*chosen, *_quoted_results(code)])
    return (Code(source), [ECHO_REPAIR]) if source != code.source else (code, [])


def _quoted_results(code: Code) -> list[ast.Assign]:
    """Return the assignments that nothing reads, and whose value a comment gives: `out = f(x)  # tensor(1.)`."""
    return [
        statement
        for statement in code.tree.body
        if isinstance(statement, ast.Assign)
        and isinstance(statement.targets[0], ast.Name)
        and statement.targets[0].id not in code.used
        and _GIVES_A_VALUE.search(code.comments.get(statement.end_lineno or 0, ""))
    ]


def _is_pure(call: ast.Call) -> bool:
    """Whether it calls a tensor function of torch or numpy, which is only ever called for its value."""
    return _PURE.fullmatch(dotted(call.func)) is not None and not any(word.arg == "out" for word in call.keywords)


def _is_commented(code: Code, statement: ast.stmt) -> bool:
    end = statement.end_lineno or 0
    return end in code.comments or (end + 1 in code.comments and code.lines[end].lstrip().startswith("#"))


def _returns(function: Function) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in walk(function))


def _has_value(statement: ast.stmt, silent: set[str]) -> bool:
    if not isinstance(statement, ast.Expr) or isinstance(statement.value, ast.Constant | ast.Yield | ast.Await):
        return False
    if not isinstance(statement.value, ast.Call):
        return True
    name = last_name(statement.value.func)
    is_silent = name in _SHOW_NOTHING or dotted(statement.value.func) in silent
    return not is_silent and not name.startswith(("assert", "set_", "test"))


def _printed(source: str, statements: Sequence[ast.stmt]) -> str:
    # The columns of `ast` count bytes, not characters.
    lines = [line.encode() for line in source.split("\n")]
    for statement in sorted(statements, key=lambda one: (one.lineno, one.col_offset), reverse=True):
        is_tuple = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Tuple)
        opening, closing = (b"print(repr((", b")))") if is_tuple else (b"print(repr(", b"))")
        if isinstance(statement, ast.Assign):
            opening, closing = b"", f"; print(repr({ast.unparse(statement.targets[0])}))".encode()
        first, last = statement.lineno - 1, (statement.end_lineno or 0) - 1
        start, end = statement.col_offset, statement.end_col_offset
        lines[last] = lines[last][:end] + closing + lines[last][end:]
        lines[first] = lines[first][:start] + opening + lines[first][start:]
    return b"\n".join(lines).decode()
