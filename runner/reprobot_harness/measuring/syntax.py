"""Reads a script's calls, and builds those by which it reaches its meter."""

from __future__ import annotations

import ast
import re

from reprobot_harness.instrumentation.driver_code import last_name

# The meter's name among the builtins. Python mangles no name of this form.
METER = "__reprobot_meter__"
# Calls that fail or do other work the second time.
ONLY_ONCE = re.compile(r"print|backward|grad|append|extend|pop|next|start|join|spawn|main|exit|init_\w+|destroy_\w+")


def calls_in(node: ast.AST) -> list[str]:
    """Return the names of the calls in it. An operator or an index is a call too, with an empty name."""
    parts = list(ast.walk(node))
    operators = (part for part in parts if isinstance(part, (ast.BinOp, ast.AugAssign, ast.Subscript)))
    uses_a_name = any(isinstance(side, ast.Name) for part in operators for side in ast.iter_child_nodes(part))
    return [last_name(part) for part in parts if isinstance(part, ast.Call)] + [""] * uses_a_name


def repeated(method: str, steps: list[ast.stmt], *arguments: str | int) -> ast.For:
    """Return a loop that runs the steps as often as that method of the meter yields."""
    executions = method_call(METER, method, *map(ast.Constant, arguments))
    return ast.For(ast.Name("__execution__", ast.Store()), executions, steps, [])


def method_call(owner: str, method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(owner, ast.Load()), method, ast.Load()), list(arguments), [])
