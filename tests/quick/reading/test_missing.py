"""What a request names, and which issues get no answer."""

import pytest

from reprobot.reading import read
from reprobot.thread import Thread
from tests.support.reading import SCRIPT, environment, fenced, missing_of, report_of, traceback

MODEL = "class Gate(nn.Module):\n    def forward(self, x):\n        return x.relu()\n"


@pytest.mark.parametrize(
    ("code", "missing"),
    [
        ("encoder(tokens)", [("name", "encoder"), ("name", "tokens")]),
        ("dist.sample()", [("name", "dist")]),
        ("x = ...\ntorch.flip(x)", [("placeholder", "x = ...")]),
        ("torch.randn(...).flip(0)", [("placeholder", "torch.randn(...)")]),
        ("import torch\nx = <your tensor>", [("placeholder", "<your tensor>")]),
        (MODEL, [("call", "inputs for Gate")]),
        (f"{MODEL}gate = Gate().eval()\nx = torch.linspace(0, 1, 3)", [("call", "inputs for Gate")]),
        ("def step(x):\n    return x.flip(0)\ny = torch.ones(2).cumsum(0)", [("call", "inputs for step")]),
        ("path = 'w.pt'\nprint(torch.load(path))", [("file", "w.pt")]),
        ("from transformers import AutoModel\nAutoModel.from_pretrained('org/net')", [("download", "org/net")]),
        ("torchvision.models.vgg11(pretrained=True)", [("download", "the data or weights of vgg11")]),
        ("from my_layers import Gate\nGate()", [("module", "my_layers")]),
        ("import torch\nfor n in range(3)\n    torch.ones(n)", [("syntax", "syntax error on line 2: expected ':'")]),
        ("import torch\nx = 1 +\ntorch.eye(1)", [("syntax", "syntax error on line 2: invalid syntax")]),
        ("import torch\nreturn torch.ones(1)", [("syntax", "syntax error on line 2: 'return' outside function")]),
    ],
)
def test_the_request_names_what_is_missing(code, missing):
    assert missing_of(fenced(code)) == missing


def test_one_request_names_everything_with_its_line_and_shows_the_script():
    report = report_of(fenced("x = ...\nnet(x, torch.load('a.pt'))"))
    assert [(gap.what, gap.line) for gap in report.missing] == [("x = ...", 2), ("a.pt", 3), ("net", 3)]
    assert report.scripts[0].source.startswith("import torch\nx = ...")


@pytest.mark.parametrize(
    "code",
    [
        "print(torch.ones(2, 2)[..., 0], Tuple[int, ...])",
        "torch.save(1, 'a.pt')\ntorch.load('./a.pt')",
        "with open('a', 'w') as file:\n    file.write('1')\nopen('a').read()",
        f"{MODEL}Gate()(torch.ones(1))",
        f"{MODEL}scripted = torch.jit.script(Gate())",
        "def unused():\n    return elsewhere\nprint(torch.ones(1))",
        "torchvision.models.vgg11(weights=None)",
    ],
)
def test_nothing_is_missing(code):
    assert report_of(fenced(code)).status == "runnable"


def test_a_name_error_that_is_the_bug_is_not_asked_about():
    assert report_of(fenced("torch.ones(size)"), fenced("NameError: name 'size' is not defined")).status == "runnable"


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("The notebook is at https://example.org/a.ipynb", "link"),
        ("![code](https://example.org/a.png)", "screenshot"),
        ('<img src="https://example.org/a">', "screenshot"),
        ("See https://pytorch.org/docs for the code.", "script"),
        (fenced(traceback("KeyError: 1"), "python"), "script"),
    ],
)
def test_a_report_without_code(body, kind):
    assert [found for found, _ in missing_of(body)] == [kind]


def test_what_is_missing_outranks_a_second_gpu():
    assert missing_of(fenced("net.to('cuda:1')")) == [("name", "net")]


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("flip for sparse", f"### The feature, motivation and pitch\n{fenced(SCRIPT)}\n{fenced('KeyError: 1')}"),
        ("Wrong shape given for flip", f"### The doc issue\n{fenced(SCRIPT)}"),
        ("Typo in the docs of flip", "### Describe the bug\nIt says flop."),
        ("The flip example is broken", "### Describe the bug\nIt has a typo."),
        ("Feedback about flip", "There is the following issue on this page: https://example.org\nThe sum is wrong."),
        ("cuont -> count", "### Describe the bug\nLine 12 in flip.py has\n\ncuont = torch.flip(ramp)"),
        ("[RFC] A faster flip", fenced(SCRIPT)),
        ("Add a flop function", f"It would be nice to have.\n{fenced(SCRIPT)}"),
        ("How do I reverse a tensor?", f"### Describe the bug\n{fenced(SCRIPT)}\nIs this the usual way?"),
        ("Cannot build from source", "### Describe the bug\nIt fails."),
        ("gcc 15", f"### Describe the bug\n{fenced('a.cpp:1: error: no')}\n{fenced('ninja: build stopped')}"),
        ("Broken ops", "- [ ] flip #1\n- [x] roll #2\n- [ ] tile #3"),
    ],
)
def test_other_kinds_of_issue_get_no_answer(title, body):
    assert report_of(body, title=title).status == "not-applicable"


def test_a_label_tells_only_where_the_form_does_not():
    assert read(Thread("flip", fenced(SCRIPT), labels=("feature",))).status == "not-applicable"
    assert read(Thread("flip", f"### Describe the bug\n{fenced(SCRIPT)}", labels=("feature",))).status == "runnable"


@pytest.mark.parametrize(
    "title", ["Why does flip crash?", "Add with alpha gives a wrong sum", "flip contradicts its docs"]
)
def test_a_bug_with_a_misleading_title_is_still_one(title):
    assert report_of("### Describe the bug", "The result is wrong.", fenced(SCRIPT), title=title).status == "runnable"


@pytest.mark.parametrize(
    ("words", "version", "good"),
    [
        (environment("2.5.0a0+git12ab"), "2.5.0a0+git12ab", ()),
        ("### Environment\n - PyTorch Version (e.g., 1.0): 1.5.0", "1.5.0", ()),
        ("### Versions\n[pip3] numpy==1.26.4\n[pip3] torch==2.4.1+cpu", "2.4.1+cpu", ()),
        ("Works in 2.6.0, 2.7.1 and 2.8. Broken since 2.9.", "2.9", ("2.6.0", "2.7.1", "2.8")),
        (f"This is a regression from 2.4.\n{environment()}", "2.6.0", ("2.4",)),
        (f"It does not work on 2.4 either.\n{environment()}", "2.6.0", ()),
        (f"It works with numpy 1.13, and with a scale of 2.5.\n{environment()}", "2.6.0", ()),
        ("I see it on the nightly.", "nightly", ()),
    ],
)
def test_versions(words, version, good):
    report = report_of(fenced(SCRIPT), words)
    assert (report.version, report.good_versions) == (version, good)


def test_lines_out_of_the_reporter_s_own_function():
    body = "Here is my layer:", fenced("    rows = torch.flip(table)\n    return rows")
    assert [kind for kind, _ in missing_of(*body, title="flip loses rows")] == ["syntax", "name"]


def test_steps_told_in_words_are_a_bug_report():
    body = "**Steps to reproduce**\n1. Train our model.\n\n**Actual:** always class 0."
    assert [kind for kind, _ in missing_of(body, title="One class only")] == ["script"]


def test_a_number_too_long_to_write_out_is_refused():
    assert [kind for kind, _ in missing_of(fenced(f"print(torch.ones(0x{'f' * 5000}))"))] == ["size"]
