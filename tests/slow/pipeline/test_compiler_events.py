"""What the harness records of Dynamo's work. One script gives the same kinds and lines on every torch."""

import pytest

from reprobot_core.plan import Cell
from tests.support.pipeline import MIDDLE, NEW, OLD, runner, script

HEADER = "import functools, os, torch; eager = functools.partial(torch.compile, backend='eager'); x = torch.ones(3)\n"
BREAK, SKIP = "graph-break", "skipped-frame"
# Each script's first line is line 2. An event is its kind, line and function.
SCRIPTS = {
    "whole": (
        """
        @eager
        def f(x):
            return x.sin() + 1
        f(x), f(x), eager(torch.nn.Linear(3, 2))(x), eager(torch.nn.ReLU())(x), eager(torch.cos)(x)
        """,
        [],
    ),
    "branch, start and end": (
        """
        @eager
        def f(x):
            print("start")
            if x.sum() > 0:
                x = x + 1
            print("end")
        f(x)
        """,
        [(BREAK, 4, "f"), (BREAK, 5, "f"), (BREAK, 7, "f")],
    ),
    "branch in a loop": (
        """
        @eager
        def f(x):
            for _ in range(3):
                if x.sum() > 0:
                    x = x + 1
            return x
        f(x)
        """,
        [(BREAK, 5, "f"), (SKIP, 3, "f")],
    ),
    "nested, and called from a loop": (
        """
        def inner(x):
            x = x * 2
            torch._dynamo.graph_break()
            return x + 1
        def middle(x):
            return inner(x.cos()) + 1
        @eager
        def outer(x):
            for _ in range(2):
                x = middle(x)
            return x
        outer(x)
        """,
        [(BREAK, 4, "inner"), (SKIP, 9, "outer")],
    ),
    "no way to resume": (
        """
        @eager
        def f(x):
            x = x + 1
            x = x * 2
            class Local:
                pass
            return x
        f(x)
        """,
        [(BREAK, 6, "f")],
    ),
    "inside torch's modules": (
        """
        class Noisy(torch.nn.Module):
            def forward(self, x):
                print("here")
                return x + 1
        eager(torch.nn.Sequential(torch.nn.ReLU(), Noisy()))(x)
        """,
        [(BREAK, 4, "forward")],
    ),
    "explain, reset and a crash": (
        """
        def f(x):
            print(1)
            return x + 1
        torch._dynamo.explain(f)(x)
        eager(f)(x)
        torch._dynamo.reset()
        os.abort()
        """,
        [(BREAK, 3, "f")],
    ),
    "fullgraph": (
        """
        @eager(fullgraph=True)
        def f(x):
            return x + 1 if x.sum() > 0 else x
        f(x)
        """,
        [(BREAK, 4, "f")],
    ),
    "a suppressed error": (
        """
        torch._dynamo.config.suppress_errors = True
        @torch.compile(backend=lambda graph, inputs: 1 / 0)
        def f(x):
            return x + 1
        f(x)
        """,
        [(SKIP, 4, "f")],
    ),
}


@pytest.fixture(scope="module", params=[OLD, MIDDLE, "2.8.0", "2.10.0", NEW])
def run(request):
    with runner([script("", compiles=True)], [request.param]) as opened:

        def run(source, **axes):
            whole = script(HEADER + script(source).source, compiles=True)
            return opened.attempt(Cell(0, request.param, "cpu", **axes), whole)

        yield run


@pytest.mark.parametrize("name", SCRIPTS)
def test_breaks_and_skipped_frames(run, name):
    source, expected = SCRIPTS[name]
    seen = run(source)
    assert [(event.kind, event.line, event.function) for event in seen.compiler_events] == expected, seen.output
    assert seen.compiled_frames > 0
    assert all(event.reason and event.reason != "step_unsupported" for event in seen.compiler_events)


def test_a_branch_is_explained_in_the_words_of_torchs_log(run):
    seen = run("torch._logging.set_logs(graph_breaks=True)\neager(lambda x: x + 1 if x.sum() > 0 else x)(x)")
    (event,) = seen.compiler_events
    assert ("Data-dependent" in event.reason) == ("Data-dependent" in seen.output)


def test_a_warning_that_torch_hides_is_not_recorded(run):
    seen = run("eager(lambda y: y + 1)(x.requires_grad_() * 2)")
    assert [warning for warning in seen.warnings if warning.message[:20] not in seen.output] == []


def test_recompiles_are_counted_for_the_function_up_to_the_limit(run):
    seen = run("""
        torch._dynamo.config.cache_size_limit = 3
        @eager(dynamic=False)
        def f(x):
            x = x + 1
            torch._dynamo.graph_break()
            return x * 2
        layer = eager(torch.nn.ReLU(), dynamic=False)
        layer(x), layer(x[:2])
        for size in range(2, 8):
            f(torch.ones(size))
    """)
    assert [(event.kind, event.line, event.function, event.count) for event in seen.compiler_events] == [
        ("recompile", 0, "ReLU", 1),
        (BREAK, 6, "f", 1),
        ("recompile", 4, "f", 2),
        ("recompile-limit", 4, "f", 1),
    ]
    assert all("size mismatch" in event.reason for event in seen.compiler_events[2:])


def test_recording_shows_in_no_counter_and_no_traceback(run):
    seen = run("""
        import traceback, warnings
        @eager
        def f(x):
            warnings.warn("careful")
            return x + 1
        f(x)
        print("ours:", [code for code in (ref() for ref in torch._dynamo.convert_frame.input_codes.seen)
                        if code and "harness" in code.co_filename])
        try:
            torch.compile(lambda x: x + 1, backend=lambda graph, inputs: 1 / 0)(x)
        except Exception:
            traceback.print_exc()
    """)
    assert "ours: []" in seen.output
    assert "ZeroDivisionError" in seen.output
    assert "harness" not in seen.output
    assert "careful" in [warning.message for warning in seen.warnings]


def test_a_torch_without_the_hooks_records_nothing():
    with runner([script("")], [OLD]) as opened:
        source = """
            import sys, types
            sys.modules["torch._dynamo"] = package = types.ModuleType("torch._dynamo")
            package.__path__ = ["."]
            open("convert_frame.py", "w").write("def _compile(): return 'untouched'")
            from torch._dynamo.convert_frame import _compile
            print(_compile())
        """
        seen = opened.attempt(Cell(0, OLD, "cpu"), script("import torch\n" + script(source).source))
    assert (seen.output, seen.compiled_frames, seen.compiler_events) == ("untouched\n", 0, ())


def test_compile_off_leaves_what_scripts_use_of_compiled_objects(run):
    source = """
        import copy, pickle
        net, other = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
        def f(x):
            "Adds one."
            return x + 1
        compiled, g = eager(net), torch._dynamo.optimize("eager", nopython=True)(f)
        print(compiled._orig_mod is net, list(compiled.state_dict()), compiled.in_features, type(compiled).__name__)
        print(g._torchdynamo_orig_callable is f, g.__wrapped__ is f, g is f, g.__name__, g.__doc__, g(x))
        print(torch.compile(f, options={"max_autotune": True}).get_compiler_config()["max_autotune"])
        print(compiled.get_compiler_config(), torch.compile(net, disable=True) is net)
        print(copy.deepcopy(compiled)(x).shape, pickle.loads(pickle.dumps(compiled))._orig_mod)
        other.compile(backend="eager")
        print(other(x).shape, list(other.state_dict()), compiled.eval()(x).equal(net(x)), net.training)
    """
    real, off = run(source), run(source, compile="off")
    assert (off.output, off.exit_code, off.compiled_frames) == (real.output, 0, 0)
    assert run("print(torch._dynamo.explain(eager(lambda x: x + 1))(x).graph_count)", compile="off").output == "1\n"
