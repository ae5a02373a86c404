"""Passes that put a definition where it is used."""

import ast
from collections.abc import Iterator
from functools import partial

from reprobot_runner.investigations.shrinking.syntax_trees import Edit, blocks, reads, substitute


def inline_functions(tree: ast.Module) -> Iterator[Edit]:
    """Yield edits that replace the only call of a function by the function's body."""
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef) and not node.decorator_list}
    for block in blocks(tree):
        for index, node in enumerate(block):
            call = node.value if isinstance(node, ast.Expr | ast.Assign | ast.Return) else None
            function = functions.get(getattr(call.func, "id", "")) if isinstance(call, ast.Call) else None
            if function and isinstance(call, ast.Call) and len(reads(tree, function.name)) == 1:
                yield partial(_inline, tree, block, index, function, call)


def _inline(tree: ast.Module, block: list[ast.stmt], index: int, function: ast.FunctionDef, call: ast.Call) -> None:
    *body, last = function.body
    statement = block[index]
    if isinstance(last, ast.Return) and last.value:
        substitute(statement, call, last.value)
        last = statement
    block[index : index + 1] = [*_arguments(function, call), *body, last]
    tree.body.remove(function)


def _arguments(function: ast.FunctionDef, call: ast.Call) -> list[ast.stmt]:
    """Return assignments that give a function's body the arguments of this call."""
    names = [argument.arg for argument in function.args.args if argument.arg != "self"]
    values = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))
    values |= dict(zip(names, call.args, strict=False)) | {word.arg or "": word.value for word in call.keywords}
    return [
        ast.Assign([ast.Name(name, ast.Store())], value)
        for name, value in values.items()
        if getattr(value, "id", "") != name and reads(function, name)
    ]


def inline_modules(tree: ast.Module) -> Iterator[Edit]:
    """Yield edits that turn a module which is built once into variables for its layers and a function."""
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    for statement in tree.body:
        for call in ast.walk(statement):
            built = classes.get(getattr(call.func, "id", "")) if isinstance(call, ast.Call) else None
            methods = {node.name: node for node in built.body if isinstance(node, ast.FunctionDef)} if built else {}
            if built and isinstance(call, ast.Call) and built is not statement and "forward" in methods:
                yield partial(_flatten, tree, statement, call, built, methods)


def _flatten(
    tree: ast.Module, statement: ast.stmt, call: ast.Call, built: ast.ClassDef, methods: dict[str, ast.FunctionDef]
) -> None:
    for node in list(ast.walk(built)):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
            substitute(built, node, ast.Name(node.attr, node.ctx))
    set_up = methods.pop("__init__", None)
    layers = [*_arguments(set_up, call), *(line for line in set_up.body if not reads(line, "super"))] if set_up else []
    for method in methods.values():
        del method.args.args[:1]
    methods["forward"].name = built.name.lower()
    substitute(statement, call, ast.Name(built.name.lower(), ast.Load()))
    at = tree.body.index(statement)
    tree.body[at:at] = [*layers, *methods.values()]
    tree.body.remove(built)


def inline_variables(tree: ast.Module) -> Iterator[Edit]:
    """Yield edits that inline a constant everywhere, and any other short value into its only reader."""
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
    """Yield edits that replace `config.width` or `config["width"]` by the constant that the script gives that name."""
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
