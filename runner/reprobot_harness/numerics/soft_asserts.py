"""Keeps an `assert` or `raise` that rests on a comparison from ending the run. Any other still does."""

from __future__ import annotations

import ast
from typing import Any

from reprobot_harness.instrumentation.driver_code import last_name
from reprobot_harness.instrumentation.rewriting import WATCHER, CodeSite, watcher_statement


def soften_asserts(tree: ast.Module, sites: list[CodeSite]) -> None:
    """Rewrite an instrumented tree so that a failed comparison is recorded and does not raise."""
    _AssertSoftener(tree, sites).visit(tree)


class _AssertSoftener(ast.NodeTransformer):
    def __init__(self, tree: ast.Module, sites: list[CodeSite]) -> None:
        self._sites = sites
        self._names: dict[str, set[int]] = {}
        assignments = [node for node in ast.walk(tree) if isinstance(node, ast.Assign)]
        for node in sorted(assignments, key=lambda node: node.lineno):
            for target in node.targets:
                if isinstance(target, ast.Name):
                    self._names.setdefault(target.id, set()).update(self._comparison_lines(node.value))

    def _comparison_lines(self, node: Any) -> set[int]:
        """Return the lines of the comparisons that an expression depends on. Each part of `and` or `or` needs one."""
        if isinstance(node, ast.Name):
            return self._names.get(node.id, set())
        parts = [self._comparison_lines(child) for child in getattr(node, "values", None) or ast.iter_child_nodes(node)]
        if isinstance(node, ast.BoolOp) and not all(parts):
            return set()
        ours = isinstance(node, ast.Call) and last_name(getattr(node.func, "value", node)) == WATCHER
        site = self._sites[node.args[0].value] if ours and node.func.attr in ("check", "left") else None
        own = {site.line} if site is not None and site.kind in ("check", "subtract", "equal") else set()
        return own.union(*parts)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        lines = self._comparison_lines(node.test)
        return watcher_statement("soft_assert", node, node.test, *sorted(lines)) if lines else node

    def visit_If(self, node: ast.If) -> ast.AST:
        lines = self._comparison_lines(node.test)
        for branch in (node.body, node.orelse) if lines else ():
            branch[:] = [
                watcher_statement("soft_assert", step, False, *sorted(lines)) if isinstance(step, ast.Raise) else step
                for step in branch
            ]
        return self.generic_visit(node)
