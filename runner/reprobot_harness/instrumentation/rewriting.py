"""Rewrites a script's driver code so that it hands what it prints and compares to the watcher."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from reprobot_harness.instrumentation.driver_code import driver_functions, finite_loops, last_name
from reprobot_harness.instrumentation.origins import Origin, Origins

# The watcher's name among the builtins. Python mangles no name of this form.
WATCHER = "__reprobot__"

_CHECKS = re.compile(r"allclose|isclose|equal|array_equal|same|assert_\w*(close|equal)|assert(Almost)?Equal")
_PRINTERS = ("print", "pprint")
_FINITE_TESTS = ("isnan", "isinf", "isfinite")
_GAP_MEASURES = ("abs", "max", "amax", "norm", "vector_norm", *_PRINTERS)
_GAP_NAME = re.compile(r"diff|err|delta|gap", re.IGNORECASE)


class Operand(NamedTuple):
    text: str
    origin: Origin


class CodeSite(NamedTuple):
    line: int
    # For two operands: "check", "subtract", "threshold", "equal", or "branch" for an `==` that only steers the script.
    kind: str
    operands: tuple[Operand, ...]


def instrument(tree: ast.Module, source: str) -> list[CodeSite]:
    rewriter = _Rewriter(source, driver_functions(tree), finite_loops(tree))
    last = tree.body[-1] if tree.body else None
    rewriter.visit(tree)
    # A script that ends by computing something often means it as its result.
    if isinstance(last, ast.Assign):
        last.value = rewriter.wrap("result", last.value)
    # An exact comparison of two values that the script also checks with a tolerance is a check too.
    checked = {_texts(site) for site in rewriter.sites if site.kind == "check"}
    return [
        site._replace(kind="equal") if site.kind == "branch" and _texts(site) in checked else site
        for site in rewriter.sites
    ]


def _texts(site: CodeSite) -> frozenset[str]:
    return frozenset(operand.text for operand in site.operands)


def _call(method: str, at: ast.AST, *arguments: ast.expr | int) -> ast.Call:
    values = [ast.Constant(argument) if isinstance(argument, int) else argument for argument in arguments]
    return ast.copy_location(ast.Call(ast.Attribute(ast.Name(WATCHER, ast.Load()), method, ast.Load()), values, []), at)


def watcher_statement(method: str, at: ast.AST, *arguments: ast.expr | int) -> ast.stmt:
    return ast.copy_location(ast.Expr(_call(method, at, *arguments)), at)


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _is_starred(arguments: list[ast.expr]) -> bool:
    return any(isinstance(argument, ast.Starred) for argument in arguments)


def _must_come_first(node: ast.stmt) -> bool:
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return docstring or (isinstance(node, ast.ImportFrom) and node.module == "__future__")


class _Rewriter(ast.NodeTransformer):
    def __init__(self, source: str, drivers: set[ast.FunctionDef], loops: set[ast.For]) -> None:
        self.sites: list[CodeSite] = []
        self._lines = source.encode().split(b"\n")
        self._drivers, self._loops = drivers, loops
        self._origins = Origins()
        # What the expression in hand is part of: the names of calls, of assigned variables, and "assert".
        self._within: list[str] = []

    def visit(self, node: ast.AST) -> ast.AST | list[ast.stmt]:
        rewritten: ast.AST = super().visit(node)
        if isinstance(rewritten, ast.stmt) and not _must_come_first(rewritten):
            return [watcher_statement("at", rewritten, rewritten.lineno), rewritten]
        return rewritten

    def _inside(self, context: str, node: ast.AST) -> None:
        self._within.append(context)
        self.generic_visit(node)
        self._within.pop()

    def _operand(self, node: ast.expr) -> Operand:
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        text = self._lines[node.lineno - 1][node.col_offset : end][:80].decode(errors="ignore")
        return Operand(text, self._origins.of(node))

    def _site(self, kind: str, at: ast.expr, *operands: ast.expr) -> int:
        self.sites.append(CodeSite(at.lineno, kind, tuple(map(self._operand, operands))))
        return len(self.sites) - 1

    def wrap(self, method: str, node: ast.expr) -> ast.expr:
        return _call(method, node, self._site(method, node, node), node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._origins.define(node)
        return self.generic_visit(node) if node in self._drivers else node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        for method in node.body:
            if method in self._drivers:
                self.generic_visit(method)
        return node

    def visit_Lambda(self, node: ast.AST) -> ast.AST:
        return node

    visit_AsyncFunctionDef = visit_Lambda

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        origin = self._origins.of(node.value)
        self._inside(last_name(node.targets[0]), node)
        for target in node.targets:
            self._origins.assign(target, origin)
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        self._inside("assert", node)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        if node in self._loops:
            node.body.insert(0, watcher_statement("round", node))
        return node

    def visit_Try(self, node: ast.Try) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(part, ast.Call) and last_name(part) != "at" for line in node.body for part in ast.walk(line)):
            for handler in node.handlers:
                handler.body.insert(0, watcher_statement("caught", handler))
            if node.handlers:
                node.body.insert(0, watcher_statement("trying", node))
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = last_name(node.func) if not isinstance(node.func, ast.Call) else ""
        if name in _PRINTERS:
            return self._print(node)
        receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        given = [*node.args, *(keyword.value for keyword in node.keywords if keyword.arg in ("actual", "expected"))]
        if _CHECKS.fullmatch(name) and len(receiver + given) >= 2:
            site = self._site("check", node, *(given[:2] if len(given) >= 2 else receiver + given))
            self._inside(name, node)
            node.func = _call("check", node.func, site, node.func)
        elif name == "eq" and "all" in self._within and receiver and node.args and not _is_starred(node.args):
            sides = (*receiver, *node.args)[-2:]
            left, node.args[-1] = self._pair(self._equality(*sides), node, *sides)
            if len(node.args) > 1:
                node.args[-2] = left
            elif isinstance(node.func, ast.Attribute):
                node.func.value = left
        elif name in _FINITE_TESTS and node.args and not _is_starred(node.args):
            node.args[0] = self._watched("tested", node.args[0])
        elif name in _FINITE_TESTS and isinstance(node.func, ast.Attribute):
            node.func.value = self._watched("tested", node.func.value)
        else:
            self._inside(name, node)
        return node

    def _watched(self, method: str, node: ast.expr) -> ast.expr:
        site = self._site(method, node, node)
        rewritten: ast.expr = super().visit(node)
        return _call(method, node, site, rewritten)

    def _print(self, node: ast.Call) -> ast.AST:
        self._within.append("print")
        node.args = [self._shown(argument) for argument in node.args]
        self._within.pop()
        node.func = _call("printing", node.func, node.func)
        return node

    def _shown(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Starred):
            return node
        if isinstance(node, ast.JoinedStr):
            node.values = [self._shown_field(part) for part in node.values]
            return node
        if isinstance(node, ast.Call) and last_name(node) in ("repr", "str", "format"):
            if isinstance(node.func, ast.Attribute):
                node.func.value = self._shown(node.func.value)
            node.args = [self._shown(argument) for argument in node.args]
            return node
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) and _is_text(node.left):
            node.left, node.right = self._shown(node.left), self._shown(node.right)
            return node
        return self._watched("shown", node)

    def _shown_field(self, part: ast.expr) -> ast.expr:
        if isinstance(part, ast.FormattedValue):
            part.value = self._watched("shown", part.value)
            return part
        return ast.copy_location(ast.FormattedValue(self._watched("shown", part), -1, None), part)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.Sub) and self._measures_a_gap():
            node.left, node.right = self._pair("subtract", node, node.left, node.right)
            return node
        return self.generic_visit(node)

    def _measures_a_gap(self) -> bool:
        if any("loss" in name or name == "backward" for name in self._within):
            return False
        return bool(self._within) and (self._within[-1] in _GAP_MEASURES or bool(_GAP_NAME.search(self._within[0])))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) != 1 or isinstance(node.ops[0], (ast.Is, ast.IsNot, ast.In, ast.NotIn)):
            return self.generic_visit(node)
        sides = node.left, node.comparators[0]
        kind = self._equality(*sides) if isinstance(node.ops[0], (ast.Eq, ast.NotEq)) else "threshold"
        node.left, node.comparators[0] = self._pair(kind, node, *sides)
        return node

    def _equality(self, left: ast.expr, right: ast.expr) -> str:
        literal = isinstance(left, ast.Constant) or isinstance(right, ast.Constant)
        told = not literal and any(name in ("all", *_PRINTERS) for name in self._within)
        return "equal" if told or "assert" in self._within else "branch"

    def _pair(self, kind: str, at: ast.expr, left: ast.expr, right: ast.expr) -> tuple[ast.expr, ast.expr]:
        site = self._site(kind, at, left, right)
        return _call("left", left, site, super().visit(left)), _call("right", right, site, super().visit(right))
