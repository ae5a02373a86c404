"""The same report gives the same script and symptom, however it is wrapped."""

import html
import textwrap

import cmarkgfm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprobot.reading.blocks.fences import segments
from tests.support.reading import SCRIPT, fenced, script_of

STATEMENTS = (
    "shifted = counts + 1",
    "# the order matters",
    "def twice(values):\n    return values * 2\n\ntwice(counts).add_(1)",
    "for step in range(3):\n    counts.add_(step)",
    "table = torch.tensor([[1, 2],\n                      [3, 4]])",
    "is_small = (counts < 2) & (counts > 0)",
    'label = "it\'s *not* <b> text"',
    "with torch.no_grad():\n    if counts.sum() > 3:\n        counts.mul_(2)",
)
WRAPPERS = {
    "labelled": lambda code: fenced(code, "python"),
    "unlabelled": fenced,
    "mislabelled": lambda code: fenced(code, "bash"),
    "tildes": lambda code: f"~~~py\n{code}\n~~~",
    "four ticks": lambda code: f"````\n{code}\n````",
    "on the fence's lines": lambda code: f"```{code}```",
    "after words": lambda code: f"Run: ```python\n{code}\n```",
    "indented": lambda code: textwrap.indent(code, "    "),
    "indented in a fence": lambda code: fenced(textwrap.indent(code, "  ")),
    "bare": lambda code: code,
    "pre": lambda code: f"<pre><code>{html.escape(code)}</code></pre>",
    "details": lambda code: f"<details><summary>Script</summary>\n\n{fenced(code)}\n\n</details>",
    "quote": lambda code: textwrap.indent(fenced(code), "> ", lambda _: True),
    "list": lambda code: f"1. Run:\n{textwrap.indent(fenced(code), '   ')}",
    "list, code at the margin": lambda code: f"- ```python\n{code}\n  ```",
    "heredoc": lambda code: fenced(f"python - <<'END'\n{code}\nEND"),
    "cat": lambda code: fenced(f"$ cat bug.py\n{code}\n$ python bug.py"),
}
ENCODINGS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "bom": lambda text: f"\ufeff{text}",
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
}


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(STATEMENTS), unique=True, max_size=4),
    st.sampled_from(sorted(WRAPPERS)),
    st.sampled_from(sorted(ENCODINGS)),
)
def test_one_script_however_it_is_wrapped(statements, wrapper, encoding):
    code = "\n".join(["import torch", "counts = torch.arange(5)", *statements, "print(counts.flip(0))"])
    body = f"### Describe the bug\n\nLook at this.\n\n{WRAPPERS[wrapper](code)}\n\nIt says:\n\n{fenced('KeyError: 3')}"
    script = script_of(ENCODINGS[encoding](body))
    assert script.source == f"{code}\n"
    assert (script.symptom.kind, script.symptom.name) == ("exception", "KeyError")


@pytest.mark.parametrize("wrapper", ["labelled", "tildes", "four ticks", "details", "quote"])
def test_a_well_formed_block_is_what_github_renders(wrapper):
    body = WRAPPERS[wrapper](SCRIPT.strip())
    [block] = [segment.text for segment in segments(body) if segment.fenced]
    assert f">{block}\n</code>" in html.unescape(cmarkgfm.github_flavored_markdown_to_html(body))


@pytest.mark.parametrize("ending", ["", "\n### Versions\n\ntorch 2.6.0", "\n```text\ntensor([0])\n```"])
def test_a_fence_that_is_never_closed(ending):
    assert script_of(f"```python\n{SCRIPT}{ending}").source == SCRIPT


def test_the_template_s_hidden_example_is_not_read():
    assert script_of(f"<!-- Like so:\n{fenced('import torch; torch.ones(1)')}\n-->", fenced(SCRIPT)).source == SCRIPT


def test_text_copied_off_a_page():
    script = script_of(
        f"Describe the bug\nThe order is off.\n{SCRIPT}\nOutput:\n\ntensor([0, 1])\n\nExpected: tensor([1, 0])",
        "Versions\nPyTorch version: 2.3.0\nIs debug build: False",
    )
    assert (script.source, script.symptom.actual) == (SCRIPT, ("tensor([0, 1])",))
    assert script.symptom.expected == ("tensor([1, 0])",)


def test_each_line_between_backticks_of_its_own():
    script = script_of("`import torch`\n`print(torch.eye(1))`\n\nThe result is\n`tensor([[2.]])`.")
    assert (script.source, script.symptom.actual) == ("import torch\nprint(torch.eye(1))\n", ("tensor([[2.]])",))


def test_a_call_inside_a_sentence():
    assert (
        script_of("`torch.ones(0).flip(3)` segfaults.").source == "import torch\nprint(repr(torch.ones(0).flip(3)))\n"
    )


def test_python_dash_c():
    script = script_of(fenced("$ TORCH_LOGS=guards python -c 'import torch\nprint(torch.eye(1))'\ntensor([[2.]])"))
    assert script.source == "import torch\nprint(torch.eye(1))\n"
    assert (script.variables, script.symptom.actual) == ((("TORCH_LOGS", "guards"),), ("tensor([[2.]])",))


def test_output_and_a_traceback_inside_the_code_block():
    script = script_of(
        fenced(f'{SCRIPT}tensor([9])\nTraceback (most recent call last):\n  File "a", line 1\nKeyError: 1')
    )
    assert (script.source, script.symptom.name) == (SCRIPT, "KeyError")


def test_a_transcript_echoes_what_the_interpreter_did():
    script = script_of(
        fenced(">>> def up(x):\n...     return x + 1\n...\n>>> a = torch.ones(1)\n>>> up(a), 2\n(tensor([3.]), 2)")
    )
    assert script.source == "import torch\ndef up(x):\n    return x + 1\na = torch.ones(1)\nprint(repr((up(a), 2)))\n"
    assert script.symptom.actual == ("(tensor([3.]), 2)",)


def test_an_ipython_session():
    session = (
        "In [1]: import torch\n\nIn [2]: for n in (1, 2):\n   ...:     x = torch.ones(n)\n"
        "   ...:\n\nIn [3]: x\nOut[3]: tensor([7.])"
    )
    script = script_of(fenced(session))
    assert script.source == "import torch\nfor n in (1, 2):\n    x = torch.ones(n)\nprint(repr(x))\n"
    assert script.symptom.actual == ("tensor([7.])",)


def test_the_statement_that_matters_is_reached_after_earlier_errors():
    session = (
        ">>> import torch\n>>> torhc\nNameError: torhc\n>>> torch.eye(-1)\nValueError: first\n"
        ">>> torch.eye(0).max()\nKeyError: last"
    )
    script = script_of(fenced(session))
    assert "torhc" not in script.source
    assert script.source.count("except Exception") == 1
    assert [claim.name for claim in script.claims] == ["ValueError", "KeyError"]
    assert script.source.splitlines()[script.claims[1].line - 1] == "torch.eye(0).max()"


def test_a_prompt_in_a_docstring_is_no_transcript():
    code = 'import torch\ndef one():\n    """\n    >>> one()\n    """\n    return torch.ones(1)\nprint(one())\n'
    assert script_of(fenced(code)).source == code
