"""Builds the calls by which a script reaches its meter."""

from __future__ import annotations

import ast

# The meter's name among the builtins. Python mangles no name of this form.
METER = "__reprobot_meter__"


def method_call(owner: str, method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(owner, ast.Load()), method, ast.Load()), list(arguments), [])
