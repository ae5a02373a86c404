"""Lays a script's statements out as a test file, in PyTorch's style or for plain pytest."""

import ast

from reprobot_core.report import File

# Few environments have these packages, and a test needs only this much of them. PyTorch's TestCase imports one.
_STAND_INS = (
    File("expecttest.py", "from unittest import TestCase\n"),
    File("pytest.py", "import unittest\nraises = unittest.TestCase().assertRaises\n"),
)
# What each of TestCase's checks becomes in plain pytest.
_PLAIN = {
    "assertEqual": "torch.testing.assert_close({}, {})",
    "assertListEqual": "assert {} == {}",
    "assertLessEqual": "assert {} <= {}",
    "assertIn": "assert {} in {}",
    "assertNotIn": "assert {} not in {}",
    "assertTrue": "assert {}",
    "assertFalse": "assert not ({})",
}
_FILE = """{imports}
from torch.testing._internal.common_utils import TestCase, run_tests


{case}


if __name__ == "__main__":
    run_tests()
"""


class _Nested(ast.NodeTransformer):
    """Mends what changes when a script's top level becomes a method."""

    def visit_Global(self, node: ast.Global) -> ast.AST:
        return ast.Nonlocal(node.names)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        return node.body if ast.unparse(node.test) == "__name__ == '__main__'" else node


class _ForPytest(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        call = node.value
        if isinstance(call, ast.Call) and (form := _PLAIN.get(ast.unparse(call.func).removeprefix("self."))):
            return ast.parse(form.format(*(f"({ast.unparse(one)})" for one in call.args))).body[0]
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return ast.parse("pytest.raises", mode="eval").body if ast.unparse(node) == "self.assertRaises" else node


def as_test_file(statements: list[ast.stmt], seeds: bool, for_pytest: bool = False) -> str:
    """Return the file's source. `seeds` gives the test the random numbers that the first runs had."""
    tree = _Nested().visit(ast.Module(statements, []))
    statements = (_ForPytest().visit(tree) if for_pytest else tree).body
    imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
    opening = (
        "def test_reported_bug():" if for_pytest else "class TestRegression(TestCase):\n def test_reported_bug(self):"
    )
    test = ast.parse(f"{opening} torch.manual_seed(0)")
    function = next(node for node in ast.walk(test) if isinstance(node, ast.FunctionDef))
    function.body = [*function.body * seeds, *(node for node in statements if node not in imports)] or [ast.Pass()]
    text = ast.unparse(ast.fix_missing_locations(test)).replace(":\n\n", ":\n")
    lines = "\n".join(
        dict.fromkeys([*map(ast.unparse, imports), *["import pytest"] * ("pytest.raises" in text), "import torch"])
    )
    return f"{lines}\n\n\n{text}\n" if for_pytest else _FILE.format(imports=lines, case=text)


def as_script(test_file: str, for_pytest: bool) -> tuple[str, tuple[File, ...]]:
    """Return a script that runs the test and lets its failure through, and the files that it needs beside it."""
    if for_pytest:
        return f"{test_file}test_reported_bug()\n", _STAND_INS[1:] * ("import pytest" in test_file)
    return test_file.rpartition("if __name__")[0] + 'TestRegression("test_reported_bug").debug()\n', _STAND_INS[:1]
