"""Finds `...` where code should be. As an index, a type or the body of a stub it is ordinary Python."""

import ast
from collections.abc import Iterator

from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.trees import Function, dotted
from reprobot_core.report import Missing


def placeholders(code: Code) -> list[Missing]:
    typing = {id(node.slice) for node in code.nodes if isinstance(node, ast.Subscript)}
    typing |= {id(child) for node in code.nodes if id(node) in typing for child in ast.iter_child_nodes(node)}
    found = {(line, what) for node in code.nodes if id(node) not in typing for line, what in _in(node, code)}
    return [Missing("placeholder", what, line) for line, what in sorted(found)]


def _in(node: ast.AST, code: Code) -> Iterator[tuple[int, str]]:
    if isinstance(node, ast.Assign | ast.AnnAssign) and _is_dots(node.value):
        target = dotted(node.targets[0] if isinstance(node, ast.Assign) else node.target)
        if not any(word in target.lower() for word in ("idx", "index", "ellipsis")):
            yield node.lineno, f"{target} = ..." if target else "..."
    elif isinstance(node, ast.Call) and any(map(_is_dots, [*node.args, *(word.value for word in node.keywords)])):
        if not dotted(node.func).endswith(("__getitem__", "__setitem__", "slice")):
            yield node.lineno, f"{dotted(node.func).lstrip('.')}(...)"
    elif isinstance(node, ast.List) and any(map(_is_dots, node.elts)):
        yield node.lineno, "[...]"
    elif isinstance(node, ast.Return) and _is_dots(node.value):
        yield node.lineno, "return ..."
    elif isinstance(node, Function) and not node.decorator_list and (lines := _dotted_lines(node.body)):
        if node.name in ("forward", "__init__", "backward") or node.name in code.used:
            yield lines[0], f"... in {node.name}"
    elif isinstance(node, ast.Module):
        # Code that was left out between whole statements matters only if it defined a name that is now undefined.
        yield from ((line, "...") for line in _dotted_lines(node.body) if code.undefined)
    elif isinstance(node, ast.For | ast.While | ast.With) and len(node.body) == 1:
        yield from ((line, "...") for line in _dotted_lines(node.body) if code.undefined)


def _dotted_lines(body: list[ast.stmt]) -> list[int]:
    return [statement.lineno for statement in body if isinstance(statement, ast.Expr) and _is_dots(statement.value)]


def _is_dots(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is ...
