"""Ways around a syntax tree."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

# A pass yields edits of the tree that it is given, the boldest first. Only one of them is applied.
Edit = Callable[[], None]
Pass = Callable[[ast.Module], Iterator[Edit]]


def blocks(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    """Every list of statements, outermost first."""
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
