"""The tests that are drafted from a script and its two runs."""

import ast

import pytest

from reprobot_core.observation import Comparison, Printed, Warned
from reprobot_core.symptom import Symptom
from reprobot_runner.investigations.regression_test.assertions import RunPair, drafts
from reprobot_runner.investigations.regression_test.layout import as_test_file
from tests.support.runs import error, ran

CATCHING = "try:\n    y = fold()\nexcept Exception as e:\n    print(e)"


def value(*head, layout="float32[2]", **more):
    return ran(printed=(Printed(2, "y", layout, head, **more),))


def compared(agree):
    return ran(comparisons=(Comparison(2, "y", "x", "printed", agree),))


@pytest.mark.parametrize(
    ("source", "kind", "bad", "good", "body"),
    [
        ("x = 1\nprint(fold(x))", "exception", ran("", error()), ran(), "x = 1\nfold(x)"),
        (CATCHING, "exception", ran("", error(caught=True)), ran(), "y = fold()"),
        (
            "x = 1\nfold(x)\nlater()",
            "signal",
            ran(end="signalled"),
            ran("", error("ValueError")),
            "x = 1\nwith self.assertRaises(ValueError):\n    fold(x)",
        ),
        (
            CATCHING,
            "missing-error",
            ran(),
            ran("", error("IndexError", caught=True)),
            "with self.assertRaises(IndexError):\n    y = fold()",
        ),
        ("y = f()\nprint(y, x)\nexit(1)", "output", compared(False), compared(True), "y = f()\nself.assertEqual(y, x)"),
        (
            "y = f()\nprint(y)",
            "output",
            value(0.0, 0.0),
            value(0.5, 2.0),
            "y = f()\nself.assertEqual(y, torch.tensor([0.5, 2.0], dtype=torch.float32))",
        ),
        (
            "y = f()\nprint(y)",
            "non-finite",
            value(0.0, nan=True),
            value(1.0),
            "y = f()\nself.assertTrue(torch.as_tensor(y).isfinite().all())",
        ),
        (
            "y = f()\nassert y == 0",
            "output",
            ran(),
            ran("", error("AssertionError", own=True)),
            "y = f()\nself.assertFalse(y == 0)",
        ),
        (
            "@torch.compile\ndef f():\n    print(1)",
            "graph-break",
            ran(),
            ran(),
            "@torch.compile(fullgraph=True)\ndef f():\n    print(1)",
        ),
    ],
)
def test_the_first_draft(source, kind, bad, good, body):
    assert "\n".join(map(ast.unparse, next(drafts(RunPair(source, Symptom(kind), bad, good))))) == body


def test_a_warning_is_asserted_to_be_gone():
    pair = RunPair("fold()", Symptom("warning"), ran(warnings=(Warned("UserWarning", "fold is slow"),)), ran())
    assert "if 'fold is slow' in str(one.message)], [])" in as_test_file(next(drafts(pair)), seeds=False)


def test_an_expression_that_a_run_garbled_gives_no_draft():
    runs = (
        ran(comparisons=(Comparison(line, "y[", "x", "printed", agree),)) for line, agree in ((1, False), (1, True))
    )
    assert not list(drafts(RunPair("print(y, x)", Symptom("output"), *runs)))


def test_a_script_still_works_as_a_method():
    script = "import math\nn = 0\ndef up():\n    global n\n    n += 1\n"
    script += "if __name__ == '__main__':\n    up()\n    assert n == 1"
    source = as_test_file(ast.parse(script).body, seeds=False)
    assert source.startswith("import math\nimport torch\nfrom torch.testing._internal.common_utils import TestCase")
    scope = {"TestCase": object, "__name__": "test_fold"}
    exec(source[source.index("class ") :], scope)
    scope["TestRegression"]().test_reported_bug()
    assert "assert n == 1" in source and source.count("__main__") == 1


def test_a_library_gets_plain_pytest():
    body = (
        "import lib\nwith self.assertRaises(KeyError):\n    lib.f()\nself.assertEqual(a, b)\nself.assertFalse(a or b)"
    )
    assert as_test_file(ast.parse(body).body, seeds=True, for_pytest=True).splitlines() == [
        *("import lib", "import pytest", "import torch", "", ""),
        "def test_reported_bug():",
        "    torch.manual_seed(0)",
        "    with pytest.raises(KeyError):",
        "        lib.f()",
        "    torch.testing.assert_close(a, b)",
        "    assert not (a or b)",
    ]


@pytest.mark.parametrize("name", ["AttributeError", "RuntimeError"])
def test_an_error_that_the_script_catches_on_its_way_is_not_what_a_test_asserts(name):
    pair = RunPair(
        f"{CATCHING}\nlater()", Symptom("exception"), ran("", error(line=5)), ran("", error(name, caught=True))
    )
    assert ast.unparse(next(drafts(pair))).endswith("later()")
