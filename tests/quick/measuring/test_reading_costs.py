"""What a report about time or memory is taken to claim."""

import textwrap

import pytest

from reprobot_core.measuring.printed_times import times_in
from reprobot_core.measuring.sides import pairs_of_sides
from tests.support.reading import environment, fenced, report_of, script_of, symptom_of, traceback

TIMED = fenced("import time, torch\nt = time.perf_counter()\ntorch.ones(9).sort()\nprint(time.perf_counter() - t)")
COMPILED = fenced("import torch\nf = torch.compile(torch.sin)\nf(torch.ones(9))")
LOOP = fenced("import torch\nfor _ in range(99):\n    torch.ones(9).sort()")


@pytest.mark.parametrize(
    ("title", "prose", "script", "wanted"),
    [
        ("sort is 3x slower in 2.8", "", TIMED, ("version", "2.8", "", 3)),
        ("sort is slower since 2.7", "It takes 40% longer.", TIMED, ("version", "2.7", "", 1.4)),
        ("sort is twice as slow as it was", "It is slower than torch 2.6.", TIMED, ("version", "2.8.0", "2.6", 2)),
        ("Performance regression in sort from 2.5.1 to 2.6.0", "", TIMED, ("version", "2.6.0", "2.5.1", 0)),
        ("sort is 2.5 times slower after upgrading", "", TIMED, ("version", "2.8.0", "", 2.5)),
        ("sort got slow", "| 2.4.1 | 12.5 ms |\n| 2.8.0 | 50.0 ms |", TIMED, ("version", "2.8.0", "2.4.1", 4)),
        ("torch.compile makes sin 4-6x slower than eager", "", COMPILED, ("eager", "", "", 4)),
        ("sin is slower with torch.compile", "", COMPILED, ("eager", "", "", 0)),
        ("sort is slower than topk on 64x64", "", TIMED, ("other-side", "sort is slower ", " topk on 64x64", 0)),
        ("Slow sort: topk is 5x faster than sort", "", TIMED, ("other-side", " sort", "topk is 5x faster ", 5)),
        ("Slow sort: 2.6 is 3x faster than 2.8", "", TIMED, ("version", "2.8.0", "2.6", 3)),
        ("sort is slower than in 2.10", "", TIMED, ("version", "2.8.0", "2.10", 0)),
        ("sort is slower since 2.7", "It went from 1.2 to 3.4 seconds.", TIMED, ("version", "2.7", "", 0)),
        ("Sorting 1000 times at 100% load is 3x slower in 2.8", "", TIMED, ("version", "2.8", "", 3)),
        ("sort of a double tensor slows down by about 50% in 2.8", "", TIMED, ("version", "2.8", "", 1.5)),
    ],
)
def test_a_slowdown_has_its_two_sides_and_its_factor(title, prose, script, wanted):
    symptom = symptom_of(prose, script, environment("2.8.0"), title=title)
    cost = symptom.cost
    assert (symptom.kind, cost.against, cost.slow, cost.fast, cost.factor) == ("slowdown", *wanted)


def test_the_version_that_is_called_fast_is_tested():
    assert "2.6" in report_of(TIMED, environment("2.8.0"), title="sort is slower than in 2.6").good_versions


@pytest.mark.parametrize(
    "parts", [[TIMED, "I get {'a': 0.52, 'b': 0.013}."], [TIMED.replace(")\n`", ")  # a: 0.52 b: 0.013\n`")]]
)
def test_times_in_a_sentence_or_a_comment_tell_the_sides(parts):
    cost = symptom_of(*parts, title="sort is very slow").cost
    assert pairs_of_sides(cost, ["b", "a"]) == [("a", "b", pytest.approx(40))]


@pytest.mark.parametrize("prompt", [">>>", "In [1]:"])
def test_a_session_that_uses_timeit_becomes_the_timed_statements(prompt):
    session = """
        $ import torch
        $ x = torch.rand(9, 9)
        $ %timeit -n 10 x @ x
        8.12 ms ± 11 µs per loop (mean ± std. dev. of 7 runs, 10 loops each)
        $ %timeit torch.mm(x, x)
        2.03 ms ± 12 µs per loop (mean ± std. dev. of 7 runs, 100 loops each)
    """
    script = script_of(fenced(textwrap.dedent(session).replace("$", prompt)), title="matmul is slower than mm")
    assert script.source == "import torch\nx = torch.rand(9, 9)\nx @ x\ntorch.mm(x, x)\n"
    pairs = pairs_of_sides(script.symptom.cost, ["line 3: x @ x", "line 4: torch.mm(x, x)"])
    assert pairs == [("line 3: x @ x", "line 4: torch.mm(x, x)", pytest.approx(4))]


def test_a_word_on_both_sides_picks_among_the_times_of_each():
    cost = symptom_of(TIMED, title="torch.sort is slower than numpy.sort").cost
    labels = ["np.sort(a)", "np.sum(a)", "torch.from_dlpack(a)", "torch.sum(t)", "torch.sort(t)"]
    assert pairs_of_sides(cost, labels) == [("torch.sort(t)", "np.sort(a)", 0)]


def test_pasted_figures_that_parse_as_python_are_no_part_of_the_script():
    script = script_of(LOOP.replace("sort()", "sort()\nstep: 0 = usage(rss=9)"), title="Memory leak in sort")
    assert script.source.endswith("\n# step: 0 = usage(rss=9)\n")


def test_compile_time_is_measured_cold():
    assert symptom_of(COMPILED, title="Compile time doubled since 2.7").cost.is_cold
    assert symptom_of(TIMED, title="`import torch` is slower since 2.7").cost.is_cold
    assert not symptom_of(COMPILED, title="The compiled function is slower since 2.7").cost.is_cold


@pytest.mark.parametrize(
    ("title", "prose", "kind", "rate"),
    [
        ("Memory leak in sort", "", "leak", 0),
        ("RAM keeps growing", "It gains about 2 MB per iteration.", "leak", 2 << 20),
        ("sort leaks 16 KB on every call", "", "leak", 16 << 10),
        ("Memory leak in sort", "It sorts 64 MB per iteration.", "leak", 0),
        ("A problem with sort", "Its RAM use steadily rises.", "leak", 0),
        ("RSS increases with every sort", "", "leak", 0),
        ("Increased memory usage in repeated calls of sort", "", "leak", 0),
        ("sort uses 3x more memory than in 2.6", "", "peak-memory", 0),
    ],
)
def test_a_leak_is_told_from_a_higher_peak(title, prose, kind, rate):
    symptom = symptom_of(prose, LOOP.replace("sort()", "sort(), torch.cuda.memory_allocated()"), title=title)
    assert (symptom.kind, symptom.cost.bytes_per_iteration) == (kind, rate)


@pytest.mark.parametrize(
    ("title", "parts", "kind"),
    [
        ("sort is slow", [TIMED], "unknown"),
        ("sort vs topk: slow", [TIMED], "unknown"),
        ("The memory of sort grows quadratically with the length", [LOOP], "unknown"),
        ("sort returns wrong values and is slow", [TIMED], "output"),
        ("sort raises", ["It is slow, too.", TIMED, fenced(traceback("ValueError: no such order"))], "exception"),
        ("Slow: sin recompiles on every call", [COMPILED], "recompile"),
        ("Memory leak in sort", [LOOP, fenced(traceback("torch.OutOfMemoryError: CUDA out of memory"))], "leak"),
    ],
)
def test_only_a_report_with_something_to_measure_is_measured(title, parts, kind):
    assert symptom_of(*parts, title=title).kind == kind


def test_a_measured_script_is_neither_made_to_print_nor_ported():
    script = script_of(fenced("import torch\nx = torch.ones(9)\nx.sort()"), title="sort is slower since 2.7")
    assert (script.repairs, script.portable) == ((), False)


@pytest.mark.parametrize(
    ("output", "wanted"),
    [
        ("best of 5: 16.5 ms", {"best of 5": 0.0165}),
        ("eager: 1.50 ms, compiled: 450 us (3.3x)", {"eager": 0.0015, "compiled": 0.00045}),
        ("{'half': 0.25, 'single': 1.5e-05}", {"half": 0.25, "single": 1.5e-05}),
        ("Dense:\n  time 2.0 s +- 0.11 s\nSparse:\n  time 4.0 s", {"Dense time": 2.0, "Sparse time": 4.0}),
        ("elapsed (ms): 12.0\nspeedup: 2.50\nloss 0.693\n2.8.0", {"elapsed (ms)": 0.012}),
        ("speedup over eager: 3.20\neager / compiled = 3.20\nRSS now: 312.5\ntime/call 0.25", {"time/call": 0.25}),
        ("torch 2.13\ntorch: 2.1304\nnumpy: 0.0086", {"torch": 2.1304, "numpy": 0.0086}),
        ("rate: 40.0 it/s", {"rate": 0.025}),
        ("took 0.01 s\ntensor(1.2345)", {}),
        ("\n".join(f"step {n}: {n + 10}.0 ms" for n in range(11)), {"step N": 0.015}),
    ],
)
def test_printed_times(output, wanted):
    assert {one.label: one.value for one in times_in(output.split("\n"))} == pytest.approx(wanted)


@pytest.mark.parametrize("step", ["x @ x", "x * 2"])
def test_a_bare_operator_is_the_work_of_a_timed_loop(step):
    source = f"import torch\nx = torch.ones(9)\n{step}\nfor _ in range(99):\n    {step}\nprint(x)\n"
    assert script_of(fenced(source, "python"), title="Slower since 2.7").source == source
