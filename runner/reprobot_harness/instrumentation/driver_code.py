"""Finds a script's driver code: the part that no compiler or tracer can get hold of, and so is safe to instrument."""

from __future__ import annotations

import ast

_HARMLESS_DECORATORS = ("no_grad", "inference_mode", "enable_grad")


def last_name(node: ast.AST) -> str:
    """Return the last part of a dotted name: `allclose` for `torch.allclose`, and for a call of it."""
    while isinstance(node, ast.Call):
        node = node.func
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def driver_functions(tree: ast.Module) -> set[ast.FunctionDef]:
    """Return the test methods, and the top-level functions that only driver code calls or starts, by name."""
    drivers = {node for node in tree.body if isinstance(node, ast.FunctionDef) and _undecorated(node)}
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and any("Test" in last_name(base) for base in node.bases):
            methods = [method for method in node.body if isinstance(method, ast.FunctionDef)]
            drivers.update(method for method in methods if method.name.startswith("test") and _undecorated(method))
    while True:
        escaped = _escaping_names(tree, drivers)
        lost = {function for function in drivers if function.name in escaped}
        if not lost:
            return drivers
        drivers -= lost


def finite_loops(tree: ast.Module) -> set[ast.For]:
    """Return the outermost loops over a `range` that no endless loop can start again and again."""
    has_while = any(isinstance(node, ast.While) for node in ast.walk(tree))
    found, pending = set(), list(ast.iter_child_nodes(tree))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.For):
            if isinstance(node.iter, ast.Call) and last_name(node.iter) == "range":
                found.add(node)
        elif not isinstance(node, ast.While) and not (has_while and isinstance(node, ast.FunctionDef)):
            pending.extend(ast.iter_child_nodes(node))
    return found


def _undecorated(function: ast.FunctionDef) -> bool:
    return all(last_name(decorator) in _HARMLESS_DECORATORS for decorator in function.decorator_list)


def _escaping_names(tree: ast.Module, drivers: set[ast.FunctionDef]) -> set[str]:
    names = set()
    called: set[ast.AST] = set()
    stack: list[tuple[ast.AST, bool]] = [(tree, True)]
    while stack:
        node, driving = stack.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            driving = node in drivers
        if driving and isinstance(node, ast.Call):
            called.update(_called_by(node))
        stack.extend((child, driving) for child in ast.iter_child_nodes(node) if child not in called)
    return names


def _called_by(call: ast.Call) -> list[ast.Name]:
    """Return the names of the function that is called, and of the one that a new process is to call."""
    functions = [call.func]
    if last_name(call.func) in ("spawn", "start_processes", "Process"):
        functions += [*call.args[:1], *(keyword.value for keyword in call.keywords if keyword.arg in ("fn", "target"))]
    return [function for function in functions if isinstance(function, ast.Name)]
