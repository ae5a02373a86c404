"""Passes that take something out of a script."""

import ast
from collections.abc import Iterator
from functools import partial

from reprobot_runner.investigations.shrinking.syntax_trees import Edit, blocks, splice, substitute


def delete_statements(tree: ast.Module) -> Iterator[Edit]:
    """Yield deletions of runs of statements, from the end, since what follows the failure is never needed."""
    for block in blocks(tree):
        size = 1 << (len(block).bit_length() - 1)
        while size:
            for stop in range(len(block), 0, -size):
                yield partial(splice, block, max(0, stop - size), stop, [])
            size //= 2


def unwrap_blocks(tree: ast.Module) -> Iterator[Edit]:
    for block in blocks(tree):
        for index, node in enumerate(block):
            if isinstance(node, ast.If | ast.With | ast.For | ast.While | ast.Try):
                for inner in (node.body, getattr(node, "orelse", [])):
                    yield partial(splice, block, index, index + 1, inner)
            if isinstance(node, ast.For) and (first := _first_item(node.iter)):
                yield partial(splice, block, index, index + 1, [ast.Assign([node.target], first), *node.body])
            if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return) and node.value:
                yield partial(splice, block, index, index + 1, [ast.Expr(node.value)])


def _first_item(iterable: ast.expr) -> ast.expr | None:
    if isinstance(iterable, ast.List | ast.Tuple):
        return iterable.elts[0] if iterable.elts else None
    if isinstance(iterable, ast.Call) and getattr(iterable.func, "id", "") == "range":
        return ast.Constant(0)
    return ast.Call(ast.Name("next"), [ast.Call(ast.Name("iter"), [iterable], [])], [])


def bypass_operations(tree: ast.Module) -> Iterator[Edit]:
    """Yield edits that replace an operation by an operand: `relu(x)` by `x`, and `a + b` by either side."""
    for node in ast.walk(tree):
        parts: list[ast.expr] = []
        if isinstance(node, ast.Call):
            parts = [*node.args[:2], *([node.func.value] if isinstance(node.func, ast.Attribute) else [])]
        elif isinstance(node, ast.BinOp):
            parts = [node.left, node.right]
        elif isinstance(node, ast.IfExp):
            parts = [node.body, node.orelse]
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            parts = [node.value]
        for part in parts:
            if not isinstance(part, ast.Starred) and getattr(part, "id", "") not in ("torch", "nn", "F", "self"):
                yield partial(substitute, tree, node, part)


def drop_arguments(tree: ast.Module) -> Iterator[Edit]:
    """Yield edits that drop an argument, a layer of a `Sequential`, an item of a list or a decorator."""
    for node in ast.walk(tree):
        for field in ("decorator_list", "keywords", "args", "elts"):
            items = getattr(node, field, None)
            if isinstance(items, list) and not isinstance(node, ast.arguments):
                yield from (partial(splice, items, index, index + 1, []) for index in reversed(range(len(items))))


def shrink_sizes(tree: ast.Module) -> Iterator[Edit]:
    """Yield edits that lower an integer, first everywhere at once, since sizes must agree with one another."""
    sizes: dict[int, list[ast.Constant]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) is int and node.value > 1:
            sizes.setdefault(node.value, []).append(node)
    for size, places in sorted(sizes.items(), reverse=True):
        for group in [places, *([place] for place in places if len(places) > 1)]:
            for smaller in sorted({1, 2, size // 2} - {size}):
                yield partial(_set_all, group, smaller)


def _set_all(constants: list[ast.Constant], value: int) -> None:
    for constant in constants:
        constant.value = value
