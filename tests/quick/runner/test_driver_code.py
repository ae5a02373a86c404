import ast

import pytest

from reprobot_harness.instrumentation.driver_code import driver_functions, finite_loops
from reprobot_harness.instrumentation.origins import Origins
from reprobot_harness.instrumentation.rewriting import WATCHER, instrument

SCRIPT = """
def inner(x): print(x - x)
def passed(x): return inner(x)
@torch.jit.script
def decorated(x): print(x)
@torch.no_grad()
def report(x): print(x)
def main(): report(torch.compile(passed)(1))
class Net(Module):
    def forward(self, x): print(x)
class Case(TestCase):
    def test_it(self): print(1)
main()
"""


def test_only_code_that_no_compiler_can_reach_is_driver_code():
    assert {function.name for function in driver_functions(ast.parse(SCRIPT))} == {"report", "main", "test_it"}


def test_all_other_code_is_left_as_it_is():
    tree = ast.parse(SCRIPT)
    instrument(tree, SCRIPT)
    functions = [node for node in ast.walk(ast.fix_missing_locations(tree)) if isinstance(node, ast.FunctionDef)]
    assert {node.name for node in functions if WATCHER in ast.unparse(node)} == {"report", "main", "test_it"}


@pytest.mark.parametrize(
    ("other", "same", "compiled"),
    [
        ("torch.compile(f)(x.clone())", True, True),
        ("torch.compile(backend='eager')(f)(x)", True, True),
        ("torch.jit.trace(f, (x,))(x)", True, True),
        ("f.cuda()(x.to('cuda')).cpu()", True, False),
        ("f(x.to(torch.float16))", False, False),
        ("f(y)", False, False),
        ("re.compile(f)(x)", False, False),
    ],
)
def test_the_same_computation_has_the_same_origin(other, same, compiled):
    plain, found = (Origins().of(ast.parse(text, mode="eval").body) for text in ("f(x)", other))
    assert (found.key == plain.key, found.compiled) == (same, compiled)


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("for a in range(9):\n for b in range(9): f()", [1]),
        ("def main():\n for a in range(9): f()\nmain()", [2]),
        ("for batch in loader:\n for a in range(9): f()", []),
        ("while True:\n for a in range(9): f()", []),
        ("def step():\n for a in range(9): f()\nwhile True: step()", []),
    ],
)
def test_only_a_loop_that_must_end_counts_as_progress(source, lines):
    assert [loop.lineno for loop in finite_loops(ast.parse(source))] == lines
