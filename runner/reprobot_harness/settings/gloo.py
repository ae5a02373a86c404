"""Moves a script that has a GPU for each rank, and NCCL between them, to the CPU and gloo."""

from __future__ import annotations

import ast
import re

_GPU_KEYWORDS = ("device_ids", "output_device", "device_id")


def port_to_gloo(tree: ast.Module, ranks: int) -> None:
    """Replace what picks a rank's GPU. Plain "cuda" is left to the port that every script gets."""
    _ToGloo(ranks).visit(tree)


def _name_of(node: ast.expr) -> str:
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _constant(value: str | int, like: ast.AST) -> ast.expr:
    return ast.copy_location(ast.Constant(value), like)


def _cpu_if_an_index(node: ast.expr) -> ast.expr:
    """Return an expression that gives "cpu" where this one gives a number, which names a GPU."""
    if isinstance(node, ast.Starred):
        return node
    chooser = ast.parse("lambda device: 'cpu' if isinstance(device, int) else device", mode="eval").body
    for part in ast.walk(chooser):
        ast.copy_location(part, node)
    return ast.copy_location(ast.Call(chooser, [node], []), node)


class _ToGloo(ast.NodeTransformer):
    def __init__(self, ranks: int) -> None:
        self._ranks = ranks

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        is_backend = isinstance(node.value, str) and re.fullmatch(r"(?:cpu:gloo,)?(?:cuda:)?nccl", node.value)
        return _constant("gloo", node) if is_backend else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        is_device = len(node.values) == 2 and getattr(node.values[0], "value", None) == "cuda:"
        return _constant("cpu", node) if is_device else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = _name_of(node.func)
        if name in ("device_count", "current_device"):
            return _constant(self._ranks if name == "device_count" else "cpu", node)
        if name in ("to", "device") and node.args:
            node.args = [_cpu_if_an_index(node.args[0]), *(node.args[1:] if name == "to" else ())]
        node.keywords = [keyword for keyword in node.keywords if keyword.arg not in _GPU_KEYWORDS]
        for keyword in node.keywords:
            keyword.value = _cpu_if_an_index(keyword.value) if keyword.arg == "device" else keyword.value
        return self.generic_visit(node)
