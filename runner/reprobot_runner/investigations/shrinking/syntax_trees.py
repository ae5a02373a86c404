"""Searches and edits syntax trees, and tidies them after an edit."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

# A pass yields edits of the tree that it is given, the boldest first. Only one of them is applied.
Edit = Callable[[], None]
Pass = Callable[[ast.Module], Iterator[Edit]]


def blocks(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    """Yield every list of statements, outermost first."""
    for node in ast.walk(tree):
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if isinstance(block, list) and block:
                yield block


def reads(tree: ast.AST, name: str) -> list[ast.Name]:
    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)
    ]


def substitute(tree: ast.AST, old: ast.AST, new: ast.AST) -> None:
    for parent in ast.walk(tree):
        for field, value in ast.iter_fields(parent):
            if value is old:
                setattr(parent, field, new)
                return
            if isinstance(value, list) and any(item is old for item in value):
                value[:] = [new if item is old else item for item in value]
                return


def splice(items: list[Any], start: int, stop: int, replacement: list[Any]) -> None:
    items[start:stop] = replacement


def fill_empty_blocks(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        if node is not tree and getattr(node, "body", None) == []:
            node.body = [ast.Pass()]  # type: ignore[attr-defined]


def drop_unused(tree: ast.Module) -> None:
    """Remove unused definitions and imports. An assignment of a call's result stays, since the call may fail."""
    while True:
        used = {_name(node) for node in ast.walk(tree) if isinstance(getattr(node, "ctx", None), ast.Load)}
        unused = [(block, node) for block in blocks(tree) for node in block if _is_unused(node, used)]
        if not unused:
            return
        for block, node in unused:
            block.remove(node)
        fill_empty_blocks(tree)


def _name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _is_unused(node: ast.stmt, used: set[str]) -> bool:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        called_by_others = node.name.startswith(("__", "test")) or node.name in ("forward", "backward")
        return node.name not in used and not called_by_others
    if isinstance(node, ast.Import | ast.ImportFrom):
        return not any((alias.asname or alias.name).partition(".")[0] in (*used, "*") for alias in node.names)
    if isinstance(node, ast.Assign) and len(node.targets) == 1:
        target = node.targets[0]
        member = isinstance(target, ast.Attribute) and _name(target.value) == "self"
        inert = isinstance(target, ast.Name) and not any(isinstance(part, ast.Call) for part in ast.walk(node.value))
        return (member or inert) and _name(target) not in used
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
