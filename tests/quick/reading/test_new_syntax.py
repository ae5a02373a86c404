"""Scripts in the syntax of a newer Python than the bot's own."""

import ast
import subprocess
import sys

import pytest

from reprobot.reading.limits import MOST_SCRIPT_CHARACTERS
from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.parsing import parses
from tests.support.reading import fenced, report_of, script_of

NEW = [
    ("def first[T](items: list[T]) -> T:\n    return items[0]", "3.12"),
    ("async def run[\n    T: (int, str),  # either\n\n    *Ts,\n    **P,\n](item: T, *rest: *Ts): return item", "3.12"),
    ("class Box[T: torch.Tensor](torch.nn.Module):\n    held: T", "3.12"),
    ("class Box[\n    T\n]:\n    held: T", "3.12"),
    ("type Shape = tuple[int, ...]", "3.12"),
    ("type Tree[T] = T | list[Tree[T]] | Later\nclass Later: pass", "3.12"),
    ('print(f"caf\xe9 {dict(a=1)["a"]!r:>{len("abc")}} {{}}")', "3.12"),
    ('print(f"{"\\n".join(["a"])}", f"{\'\\\\\'.join([])}")', "3.12"),
    ('print("a" f"{f"{f"{1 + 1}"}"}" f\'{2=}\')', "3.12"),
    ('print(f"{\n    1 + 1  # two\n}")', "3.12"),
    ('print(f"""\n{"\\t".join([])}\n""")', "3.12"),
    ("class Box[T = int]:\n    held: T", "3.13"),
    ('greeting = t"hello {torch.pi:.2f}"', "3.14"),
    ("try:\n    pass\nexcept KeyError, TypeError:\n    pass", "3.14"),
    ("try:\n    pass\nexcept* KeyError, TypeError:\n    pass", "3.14"),
]


@pytest.mark.parametrize(("lines", "python"), NEW)
def test_a_script_is_read_and_left_as_written(lines, python):
    source = f"import torch\n\n{lines}\n\nprint(torch.arange(5).flip(0))\n"
    assert script_of(fenced(source, "python")).source == source
    code = Code(source)
    assert (code.oldest_python, code.undefined) == (python, set())
    assert code.tree.body[-1].lineno == source.count("\n")
    assert ast.unparse(code.tree).endswith("print(torch.arange(5).flip(0))")


@pytest.mark.parametrize(
    ("source", "python"),
    [
        ("print(f\"{d['#']:#x}\\n\")\ntype = 1", ""),
        ("# type X = int\nprint('def f[T]')", ""),
        ("match x:\n    case 1: pass", "3.10"),
        ("try: pass\nexcept* KeyError: pass", "3.11"),
        ("type X = = 1", ""),
    ],
)
def test_older_syntax_needs_no_new_python(source, python):
    assert Code(source).oldest_python == python


def test_a_new_f_string_has_the_tree_of_its_older_spelling():
    new = Code('print(f"a\\t{d["k"]!s:>{w}} {{b}} {d["k"]=}")')
    old = Code("print(f\"a\\t{d['k']!s:>{w}} {{b}} {d['k']=}\")")
    fields = [[ast.dump(node) for node in code.nodes if isinstance(node, ast.FormattedValue)] for code in (new, old)]
    assert fields[0] == fields[1] != []
    assert "a\t" in new.strings


def test_code_inside_new_syntax_is_seen_on_its_own_line():
    code = Code('def f[\n T\n](x):\n    return f"{x["a"]} {\n f"{model(x["b"])}" }"\ntype A = lost')
    assert code.undefined_uses == [(5, "model"), (6, "lost")]
    assert [(name, call.lineno) for name, call in code.calls] == [("model", 5)]


def test_a_repair_lands_in_the_right_columns():
    script = script_of(fenced('>>> d = {"\xe9": torch.ones(1)}\n>>> f"{d["\xe9"]}"\n\'tensor([2.])\''))
    assert script.source.endswith('print(repr(f"{d["\xe9"]}"))\n')


def test_a_mistake_after_new_syntax_is_asked_about_with_its_own_line():
    report = report_of(fenced("import torch\ntype Shape = list[int]\nx = torch.ones(2)\nprint(x.sum(dim=0, 1))"))
    assert [(missing.kind, missing.line) for missing in report.missing] == [("syntax", 4)]


@pytest.mark.parametrize("unit", ["-", "1+", "a.", "2**", "lambda:", "1 if 1 else "])
def test_the_deepest_script_does_not_overflow_the_stack(unit):
    assert not parses(f"type X = int\n{unit * ((MOST_SCRIPT_CHARACTERS - 20) // len(unit))}a")


def test_brackets_that_hide_in_an_f_string_do_not_overflow_the_stack():
    assert not parses('f"{' + "[" * 49_000 + '"a"' + "]" * 49_000 + '}"')


def test_libcst_is_loaded_only_for_new_syntax():
    program = (
        "import sys; from reprobot.reading.syntax.code import Code\n"
        "for source in sys.argv[1:]: Code(source).problem; print('libcst' in sys.modules)"
    )
    sources = ["print(f'{x}')", "It doesn't work: print(f'{x}'", "type X = int"]
    done = subprocess.run([sys.executable, "-c", program, *sources], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["False", "False", "True"]
