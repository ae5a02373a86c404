"""Works out from the source which values are the same computation, done on another device or by a compiler."""

from __future__ import annotations

import ast
from typing import NamedTuple

from reprobot_harness.instrumentation.driver_code import last_name

_COMPILERS = ("compile", "optimize", "script", "trace", "export", "freeze", "symbolic_trace")
_COMPILER_OWNERS = ("torch", "jit", "_dynamo", "dynamo", "export", "fx", "compiler", "")
_SAME_VALUE = ("cpu", "cuda", "clone", "detach", "numpy", "module", "eval", "requires_grad_", "contiguous")


class Origin(NamedTuple):
    # Equal for expressions that should give equal values.
    key: int
    compiled: bool


def _is_compiler(node: ast.AST) -> bool:
    while isinstance(node, ast.Call):
        node = node.func
    owner = last_name(node.value) if isinstance(node, ast.Attribute) else ""
    return last_name(node) in _COMPILERS and owner in _COMPILER_OWNERS


def _is_move(call: ast.Call) -> bool:
    """Return whether the call is a `.to(...)` that names no dtype."""
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    names = [last_name(argument) for argument in arguments]
    return last_name(call) == "to" and not any(word in name for name in names for word in ("float", "int", "dtype"))


class Origins:
    """Tracks the origin of each variable, by following assignments in source order."""

    def __init__(self) -> None:
        self._names: dict[str, Origin] = {}

    def assign(self, target: ast.expr, origin: Origin) -> None:
        if isinstance(target, ast.Name):
            self._names[target.id] = origin
        elif isinstance(target, (ast.Tuple, ast.List)):
            for position, element in enumerate(target.elts):
                self.assign(element, Origin(hash((origin.key, position)), origin.compiled))

    def define(self, function: ast.FunctionDef) -> None:
        self._names[function.name] = Origin(hash(function.name), any(map(_is_compiler, function.decorator_list)))

    def of(self, node: ast.AST) -> Origin:
        if isinstance(node, ast.Name):
            return self._names.get(node.id, Origin(hash(node.id), False))
        if isinstance(node, ast.Constant):
            return Origin(hash(repr(node.value)), False)
        if isinstance(node, ast.Call):
            if node.args and _is_compiler(node) and not _applies_compiled(node):
                return Origin(self.of(node.args[0]).key, True)
            if node.args and last_name(node) == "deepcopy":
                return self.of(node.args[0])
            if isinstance(node.func, ast.Attribute) and (node.func.attr in _SAME_VALUE or _is_move(node)):
                return self.of(node.func.value)
        children = [child for child in ast.iter_child_nodes(node) if getattr(child, "arg", "") != "device"]
        parts = [self.of(child) for child in children]
        # Two draws, or two layers with random weights, differ although they read alike.
        name = last_name(node) if isinstance(node, ast.Call) else ""
        draw = id(node) if "rand" in name or name[:1].isupper() else 0
        label = getattr(node, "attr", None) or getattr(node, "arg", None)
        key = hash((type(node).__name__, label, draw, *(part.key for part in parts)))
        return Origin(key, any(part.compiled for part in parts))


def _applies_compiled(call: ast.Call) -> bool:
    """Return True for `compile(f)(x)`, and False for `compile(f)` and for `compile(backend=...)(f)`."""
    inner = call.func
    return isinstance(inner, ast.Call) and (
        _applies_compiled(inner) or any(not isinstance(argument, ast.Constant) for argument in inner.args)
    )
