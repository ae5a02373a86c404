"""The meters on real torch. Nothing here depends on how fast the machine is."""

import sys
from dataclasses import replace

import pytest

from reprobot_core.measuring.growth import judge_growth
from reprobot_core.plan import Cell
from reprobot_core.symptom import CostClaim, Symptom
from reprobot_runner.sandboxes.gpus import gpus
from tests.support.pipeline import NEW, issue, outcomes, reprobot, runner, script, triage

CELL = Cell(0, NEW, "cpu")
SLOWDOWN, LEAK, PEAK = (Symptom(kind, cost=CostClaim()) for kind in ("slowdown", "leak", "peak-memory"))
LOOP = """
    import torch
    inputs, kept = [], []
    for _ in range(20):
        inputs.append(torch.ones(1 << 18, device="{device}"))
    for step in range(5):
        result = torch.ones(1 << 16, device="{device}") * 2
        {then}
"""
SIDES = """
    import time, torch
    x = torch.rand({size}, {size}, device="{device}")
    x @ x
    for label, count in (("lean", {lean}), ("padded", {padded})):
        began = time.perf_counter()
        for _ in range(count):
            x @ x
        print(f"{{label}}: {{(time.perf_counter() - began) * 1000:.4f}} ms")
"""


@pytest.fixture(scope="module")
def cells():
    with runner([script("")], [NEW]) as opened:
        yield opened


@pytest.mark.parametrize(("then", "outcome"), [("kept.append(result)", "reproduced"), ("kept[:] = [result]", "clean")])
def test_a_short_loop_is_followed_until_it_tells(then, outcome):
    text = issue("", LOOP.format(device="cpu", then=then)).replace("# A bug", "# Memory leak in mul")
    answer = triage(text, NEW)
    assert outcomes(answer) == {NEW: outcome}
    assert ("| 256 KB |" in answer["comment"]) == (outcome == "reproduced")


@pytest.mark.parametrize(
    ("step", "afterwards", "outcome"),
    [
        ("kept[:] = [*kept[-99:], torch.ones(1 << 16)]", "for _ in range(9): print(len(kept))", "clean"),
        ("kept.append(torch.ones(1 << 16))", "for _ in range(9): print(len(kept))", "reproduced"),
        ("kept.append(torch.ones(1 << 16))", "del kept", "inconclusive"),
    ],
    ids=["a-cache-fills-after-the-loops-end", "a-leak", "the-script-gets-it-back"],
)
def test_growth_is_a_leak_only_if_it_goes_on_and_stays(cells, step, afterwards, outcome):
    source = f"import torch\nkept = []\nfor _ in range(40):\n    {step}\n{afterwards}"
    assert judge_growth(LEAK, CELL, [cells.attempt(CELL, script(source, symptom=LEAK))]).outcome == outcome


def test_an_endless_loop_is_ended_before_it_meets_the_memory_limit(cells):
    source = "import torch\nkept = []\nwhile True:\n    kept.append(torch.empty(1 << 23))\nprint('after')"
    run = cells.attempt(CELL, script(source, symptom=LEAK))
    assert (run.finished, run.output, run.readings.traces[0].line) == (True, "after\n", 3)


def test_a_timed_run_has_no_instrumentation_and_repeats_only_what_is_safe_to(cells):
    source = """
        import builtins, torch
        calls = []
        def work(number):
            calls.append(number)
        x = torch.ones(3, requires_grad=True)
        loss = (x * x).sum()
        loss.backward()
        work(1)
        print(x.grad.tolist(), len(calls) > 1, hasattr(builtins, "__reprobot__"))
    """
    run = cells.attempt(CELL, script(source, symptom=SLOWDOWN))
    assert (run.output, run.reached) == ("[2.0, 2.0, 2.0] True False\n", ())
    assert [one.label for one in run.readings.statement_times][:3] == [
        "line 6: loss = (x * x).sum()",
        "line 7: loss.backward()",
        "line 8: work(1)",
    ]


def test_the_scripts_clock_stands_still_while_dynamo_compiles(cells):
    source = """
        import time, timeit, torch
        def slow_backend(graph, inputs):
            time.sleep(3)
            return graph
        f = torch.compile(torch.sin, backend=slow_backend)
        read, began = time.perf_counter, time.clock_gettime(time.CLOCK_MONOTONIC)
        shown = timeit.timeit(lambda: f(torch.ones(2)), number=1)
        print(time.clock_gettime(time.CLOCK_MONOTONIC) - began - shown > 2)
    """
    assert cells.attempt(CELL, script(source, symptom=SLOWDOWN, compiles=True)).output.endswith("True\n")


@pytest.mark.parametrize(
    ("timed", "is_warm"),
    [
        ("began = time.time()\ny = work()\ntaken = time.time() - began", True),
        ("began = time.time()\nfor _ in range(3):\n    work()\nend = time.time()\ntaken = end - began", True),
        ("taken = timeit.timeit(work, number=3)", True),
        ("y = 0\nbegan = time.time()\ny = work(y)\ntaken = time.time() - began", False),
    ],
)
def test_what_the_script_times_is_warmed_up_if_that_is_safe(cells, timed, is_warm):
    work = "calls = []\ndef work(*_):\n    time.sleep(0 if calls else 0.6)\n    calls.append(1)"
    run = cells.attempt(CELL, script(f"import time, timeit\n{work}\n{timed}\nprint(taken < 0.4)", symptom=SLOWDOWN))
    assert run.output == f"{is_warm}\n"
    assert not [one.label for one in run.readings.statement_times if "print" in one.label or "time.time" in one.label]


def test_a_warm_up_that_changed_nothing_is_left_out_of_the_next_run(cells):
    source = """
        import time
        calls = []
        def work():
            calls.append(time.sleep(0.4))
        began = time.time()
        work()
        print(time.time() - began < 0.8, len(calls))
    """
    assert [cells.attempt(CELL, script(source, symptom=SLOWDOWN)).output for _ in range(2)] == ["True 3\n", "True 1\n"]


def test_a_timed_cell_gets_its_kernels_back_unless_the_report_is_about_compile_time(cells):
    source = """
        import getpass, pathlib
        kernel = pathlib.Path(f"/tmp/torchinductor_{getpass.getuser()}/ab/kernel.so")
        print(kernel.exists())
        kernel.parent.mkdir(parents=True, exist_ok=True)
        kernel.write_bytes(b"code")
    """
    cold = Symptom("slowdown", cost=CostClaim(is_cold=True))
    runs = [cells.attempt(CELL, script(source, symptom=claim)) for claim in (SLOWDOWN, SLOWDOWN, SLOWDOWN, cold, cold)]
    assert [run.output.strip() for run in runs] == ["False", "True", "True", "False", "False"]


def test_the_clock_runs_while_a_function_is_compiled_again_and_again(cells):
    source = """
        import time, torch
        def slow_backend(graph, inputs):
            time.sleep(0.3)
            return graph
        f = torch.compile(lambda x: x.sin(), backend=slow_backend, dynamic=False)
        began = time.perf_counter()
        for size in range(2, 6):
            f(torch.ones(size))
        print(time.perf_counter() - began > 1.1)
    """
    assert cells.attempt(CELL, script(source, symptom=SLOWDOWN, compiles=True)).output.endswith("True\n")


def test_the_peak_is_the_scripts_own(cells):
    source = "import torch\ntorch.ones({} << 20, dtype=torch.int8)"
    small, large = (cells.attempt(CELL, script(source.format(size), symptom=PEAK)) for size in (1, 200))
    assert small.readings.peaks[0].value < 32 << 20 < 190 << 20 < large.readings.peaks[0].value < 240 << 20


def test_the_profiler_names_the_operator(cells):
    source = script(SIDES.format(size=64, device="cpu", lean=1, padded=2))
    readings = cells.attempt(CELL, replace(source, symptom=SLOWDOWN), meter="operators").readings
    assert "aten::mm" in [one.label for one in readings.operators]
    assert [one.label for one in readings.printed_times] == ["lean", "padded"]


def on_a_gpu(title, source):
    text = issue("", source).replace("# A bug", f"# {title}")
    return reprobot("triage", text, "--python", sys.executable, "--device", "cuda")


@pytest.mark.gpu
@pytest.mark.skipif(not gpus(), reason="there is no CUDA device")
@pytest.mark.parametrize(("padded", "verdict"), [(80, "reproduced"), (20, "not-reproduced")])
def test_a_slowdown_on_a_gpu_shows_although_the_script_does_not_synchronise(padded, verdict):
    answer = on_a_gpu("padded is 4x slower than lean", SIDES.format(size=4096, device="cuda", lean=20, padded=padded))
    assert answer["verdict"] == verdict, answer["comment"]
    assert ("`aten::mm`" in answer["comment"]) == (verdict == "reproduced")


@pytest.mark.gpu
@pytest.mark.skipif(not gpus(), reason="there is no CUDA device")
@pytest.mark.parametrize(("then", "verdict"), [("kept.append(result)", "reproduced"), ("pass", "not-reproduced")])
def test_a_leak_of_cuda_memory(then, verdict):
    answer = on_a_gpu("GPU memory leak in mul", LOOP.format(device="cuda", then=then))
    assert answer["verdict"] == verdict, answer["comment"]
    assert "the CUDA memory in the loop at line 5" in answer["comment"]
