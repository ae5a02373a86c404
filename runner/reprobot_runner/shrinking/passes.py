"""The ways of making a script smaller. Each yields edits of the tree, the boldest first; one edit is applied."""

import ast
from collections.abc import Callable, Iterator
from functools import partial

from reprobot_runner.shrinking.trees import blocks, reads, splice, substitute

Edit = Callable[[], None]
Pass = Callable[[ast.Module], Iterator[Edit]]


def delete_statements(tree: ast.Module) -> Iterator[Edit]:
    """From the end, since what follows the failure is never needed."""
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
    """`relu(x)` and `x.relu()` become `x`, and `a + b` either side: this takes layers out of a forward pass."""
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
    """Also the layers of a `Sequential`, the items of a list, and decorators."""
    for node in ast.walk(tree):
        for field in ("decorator_list", "keywords", "args", "elts"):
            items = getattr(node, field, None)
            if isinstance(items, list) and not isinstance(node, ast.arguments):
                yield from (partial(splice, items, index, index + 1, []) for index in reversed(range(len(items))))


def inline_functions(tree: ast.Module) -> Iterator[Edit]:
    """A function that one statement calls gives way to its body."""
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef) and not node.decorator_list}
    for block in blocks(tree):
        for index, node in enumerate(block):
            call = node.value if isinstance(node, ast.Expr | ast.Assign | ast.Return) else None
            function = functions.get(getattr(call.func, "id", "")) if isinstance(call, ast.Call) else None
            if function and isinstance(call, ast.Call) and len(reads(tree, function.name)) == 1:
                yield partial(_inline, tree, block, index, function, call)


def _inline(tree: ast.Module, block: list[ast.stmt], index: int, function: ast.FunctionDef, call: ast.Call) -> None:
    names = [argument.arg for argument in function.args.args]
    values = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))
    values |= dict(zip(names, call.args, strict=False)) | {word.arg or "": word.value for word in call.keywords}
    given = [
        (name, value) for name, value in values.items() if getattr(value, "id", "") != name and reads(function, name)
    ]
    *body, last = function.body
    statement = block[index]
    if isinstance(last, ast.Return) and last.value:
        substitute(statement, call, last.value)
        last = statement
    block[index : index + 1] = [
        *(ast.Assign([ast.Name(name, ast.Store())], value) for name, value in given),
        *body,
        last,
    ]
    tree.body.remove(function)


def inline_variables(tree: ast.Module) -> Iterator[Edit]:
    """A constant goes wherever it is read, and anything else only into its one reader, if the line stays short."""
    for block in blocks(tree):
        for index, node in enumerate(block):
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                name = node.targets[0].id
                readers = [reader for later in block[index + 1 :] for reader in reads(later, name)]
                simple = isinstance(node.value, ast.Constant | ast.Name)
                if simple or (len(readers) == 1 and len(ast.unparse(node.value)) <= 50):
                    yield partial(_forward, tree, block, node, readers)


def _forward(tree: ast.Module, block: list[ast.stmt], assignment: ast.Assign, readers: list[ast.Name]) -> None:
    block.remove(assignment)
    for reader in readers:
        substitute(tree, reader, assignment.value)


def inline_settings(tree: ast.Module) -> Iterator[Edit]:
    """`config.width` and `config["width"]` become the one constant that the script gives that name."""
    constants: dict[object, ast.expr] = {}
    for node in ast.walk(tree):
        pairs: list[tuple[object, ast.expr | None]] = []
        if isinstance(node, ast.AnnAssign):
            pairs = [(getattr(node.target, "id", None), node.value)]
        elif isinstance(node, ast.Assign):
            pairs = [(getattr(node.targets[0], "attr", getattr(node.targets[0], "id", None)), node.value)]
        elif isinstance(node, ast.Dict):
            pairs = [(getattr(key, "value", None), value) for key, value in zip(node.keys, node.values, strict=True)]
        elif isinstance(node, ast.keyword):
            pairs = [(node.arg, node.value)]
        constants |= {name: value for name, value in pairs if isinstance(name, str) and isinstance(value, ast.Constant)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Load):
            name = node.attr if isinstance(node, ast.Attribute) else getattr(node.slice, "value", None)
            if name in constants:
                yield partial(substitute, tree, node, constants[name])


def shrink_sizes(tree: ast.Module) -> Iterator[Edit]:
    """Sizes must agree with one another, so a number first changes everywhere at once."""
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


PASSES: tuple[Pass, ...] = (
    delete_statements,
    unwrap_blocks,
    inline_functions,
    inline_settings,
    drop_arguments,
    bypass_operations,
    inline_variables,
    shrink_sizes,
)
