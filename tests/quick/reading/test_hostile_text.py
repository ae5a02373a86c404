"""No text crashes or stalls the reader, and past a limit it says which."""

import time
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprobot.reading import limits, read
from reprobot.reading.syntax.parsing import parses
from reprobot.thread import Thread
from tests.support.reading import SCRIPT, environment, fenced, report_of, traceback

FRAGMENTS = (
    *("```", "```python", "~~~", "`", "<pre>", "</pre>", "<!--", "-->", "> ", ">>> ", "... ", "In [1]: ", "Out[1]: "),
    *("\n", "\n", "\n", "\r", "    ", "\t", "\x00", "\x0c", "\x85", "\ud800", "\xe9", "\\", "'", '"', '"""', "#", ";"),
    *(
        "(",
        ")",
        "[",
        "]",
        "{",
        ":",
        "=",
        "...",
        "&#0;",
        "&#xD800;",
        "9" * 5000,
        "$ ",
        "python ",
        "-c ",
        "<<E",
        "%time ",
    ),
    *("import torch\n", "x", "x = f(1)", "print(x)", "def test_a(self):\n    ", "class A:\n ", "return ", "@", "'\\d'"),
    *(SCRIPT, traceback("KeyError: 1"), environment(), "pytest test/test_a.py -k ", "A=1 ", "# a.py\n", "import a\n"),
    *("should ", "returns ", "works ", "not ", "2.4", "nan", "UserWarning: ", "### Expected behavior\n", "Output:\n"),
)
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=40).map("".join)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(texts, texts, st.booleans())
def test_any_text_gets_one_consistent_answer(body, reply, in_a_fence):
    thread = Thread("flip fails", fenced(f"import torch\n{body}") if in_a_fence else body, (reply,))
    report = read(thread)
    assert report == read(thread)
    assert bool(report.missing) == (report.status == "needs-repro")
    if report.status == "runnable":
        assert all(parses(script.source) for script in report.scripts)
        assert all(0 <= script.symptom.line <= script.source.count("\n") for script in report.scripts)


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("a" * (limits.MOST_CHARACTERS + 1), "500,000 characters"),
        ("a\n" * (limits.MOST_LINES + 1), "20,000 lines"),
        (f"{fenced('1')}\n" * (limits.MOST_BLOCKS + 1), "200 blocks"),
        (fenced("import torch\n" + f"x = '{'a' * 1000}'\n" * 101), "100,000 characters"),
        (fenced(f"import torch\nx = {'[' * 5000}{']' * 5000}"), "nesting"),
        (fenced(f"import torch\nx = {'-' * 50_000}1"), "nesting"),
        (fenced(f"import torch\nx = {'1+' * 20_000}1"), "nesting"),
        (fenced(f"import torch\nx = torch{'.a()' * 200}"), "nesting"),
        (fenced("import torch\nx = f'" + "{x}" * 20_000 + "'"), "braces"),
    ],
    ids=["report", "lines", "blocks", "script", "brackets", "signs", "sums", "calls", "fields"],
)
def test_past_a_limit(body, limit):
    report = report_of(body)
    assert (report.status, [missing.kind for missing in report.missing]) == ("needs-repro", ["size"])
    assert limit in report.missing[0].what


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("line", ["x = '\\d'", "x = 1if 1else 2", "x: \"'\\\\d'\" = 1", "x = 9**9**9**9", "x = 1\x00"])
def test_odd_python_is_read_quietly_and_never_evaluated(line, capfd):
    assert report_of(fenced(f"{SCRIPT}{line}")).status == "runnable"
    assert capfd.readouterr() == ("", "")


def test_an_integer_too_long_for_python_is_a_syntax_error():
    assert report_of(fenced(f"{SCRIPT}x = int({'9' * 20_000})")).missing[0].kind == "syntax"


def seconds_to_read(body):
    def once():
        start = time.process_time()
        report_of(body)
        return time.process_time() - start

    return min(once(), once())


@pytest.mark.parametrize(
    ("frame", "unit"),
    [
        *(("{}", unit) for unit in ("`", "> ", "(", "a.", " ", "<!--\n", "# 1\n", "It returns [1. ", "x = f(1)\n")),
        *((fenced(SCRIPT + "{}"), unit) for unit in ("print(counts)  # 1\n", '\\"""', "(\n", "if 1:\n import a\n")),
        *((fenced(">>> import torch\n{}"), unit) for unit in (">>> f(\n", ">>> x\n1\n", "... \n")),
        *((fenced(SCRIPT) + fenced("\n\n1\n{}"), unit) for unit in ("KeyError: 1\n", '  File "a", line 1\n', "A=1 ")),
    ],
    ids=lambda text: ascii(text[-12:]),
)
def test_ten_times_the_text_takes_about_ten_times_as_long(frame, unit):
    small, large = (seconds_to_read(frame.replace("{}", unit * (size // len(unit)))) for size in (1_200, 12_000))
    # Quadratic growth would give a hundred.
    assert large < 30 * small + 0.02


def test_memory_grows_linearly():
    def peak(lines):
        tracemalloc.start()
        report_of(fenced(SCRIPT + "print(counts)\n" * lines), fenced("tensor([1])\n" * lines))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(400) < 15 * peak(40)


def test_a_usual_report_takes_under_100_ms():
    body = "\n".join(["It fails. " * 40, fenced(SCRIPT * 10), fenced(traceback("KeyError: 1") * 20), environment()])
    assert seconds_to_read(body) < 0.1
