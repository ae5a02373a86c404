"""Where a run stopped, what it warned of, and how the sandbox got in its way. All in a real sandbox."""

from dataclasses import replace

import pytest

from reprobot_core.plan import Cell
from reprobot_core.settings import Limits
from tests.support.environments import CONDA_FORGE
from tests.support.pipeline import NEW, runner, script

HEADER = "import contextlib, multiprocessing, os, sys, threading, time, torch, warnings\n"
LIMITS = Limits(memory_mb=1500, processes=96, disk_mb=200, output_kb=16)


@pytest.fixture(scope="module")
def run():
    with runner([script("")], [NEW], settings=replace(CONDA_FORGE, limits=LIMITS)) as opened:

        def run(source, compiles=False, **options):
            """The source's first line is line 2."""
            whole = script(HEADER + script(source).source, compiles=compiles)
            return opened.attempt(Cell(0, NEW, "cpu"), whole, **options)

        yield run


def test_an_ordinary_run_has_nothing_to_report(run):
    seen = run("print(torch.ones(2), sys.stdin.isatty())\nthreading.Timer(0.1, print, ['late']).start()")
    assert (seen.interference, seen.stopped_at, seen.complete, seen.warnings) == ((), 0, True, ())
    assert seen.output == "tensor([1., 1.]) False\nlate\n"


def test_warnings_that_are_shown_are_recorded_once(run):
    seen = run("""
        def f():
            torch.tensor(torch.ones(1))
        for _ in range(3):
            f()
        with warnings.catch_warnings(record=True):
            warnings.warn("recorded")
        warnings.filterwarnings("ignore", "ignored")
        warnings.warn("ignored")
        warnings.showwarning = lambda message, *rest: print("own", message)
        warnings.warn("old", FutureWarning)
    """)
    assert [(found.category, found.message[:7], found.line) for found in seen.warnings] == [
        ("UserWarning", "To copy", 3),
        ("FutureWarning", "old", 11),
    ]
    assert "repro.py:3: UserWarning: To copy" in seen.output
    assert seen.output.endswith("own old\n")


def test_an_error_has_the_frames_of_its_innermost_cause(run):
    seen = run("""
        try:
            torch.nn.Sequential(torch.nn.Linear(2, 2))(torch.ones(3))
        except RuntimeError as error:
            with contextlib.suppress(ValueError):
                try:
                    int("unrelated")
                except ValueError:
                    raise
            raise KeyError("wrapped") from error
    """)
    assert len(seen.uncaught.frames) == 6
    assert seen.uncaught.frames[-1] == "torch/nn/modules/linear.py:forward"
    assert seen.raised[1].frames == ()


@pytest.mark.parametrize(
    ("source", "line", "complete"),
    [
        ("if os.cpu_count() < 6400:\n    sys.exit('needs more cores')\nos.abort()", 3, True),
        ("def main():\n    exit()\n    os.abort()\nmain()", 3, True),
        ("for n in range(2):\n    raise SystemExit", 3, True),
        ("os._exit(0)\nos.abort()", 2, False),
        ("def main():\n    return 1\nif __name__ == '__main__':\n    sys.exit(main())", 0, True),
        ("print(1)\nos._exit(0)", 0, True),
        ("1 / 0\nprint(1)", 0, True),
    ],
)
def test_an_exit_before_the_last_statement_has_its_line(run, source, line, complete):
    seen = run(source)
    assert (seen.end, seen.stopped_at, seen.complete) == ("exited", line, complete)
    assert ("needs more cores\n" in seen.output) == ("needs" in source)


@pytest.mark.parametrize(
    ("stop", "end", "fork"),
    [
        ("libc.strlen(None)", "SIGSEGV", True),
        ("os.abort()", "SIGABRT", False),
        ("import faulthandler; faulthandler.enable(); os.abort()", "SIGABRT", True),
        ("sum(range(10**13))", "", True),
    ],
)
def test_a_crash_or_a_timeout_has_its_line_and_all_that_was_printed(run, stop, end, fork):
    source = f"""
        class Net(torch.nn.Module):
            def forward(self):
                print("python", end=" "); libc.printf(b"and C")
                {stop}
        # A script that names this module is never forked.
        libc = __import__("c" + "types").CDLL(None)
        Net()()
    """
    seen = run(source, fork=fork, timeout=0 if end else 2)
    assert (seen.end, seen.signal) == ("signalled" if end else "timeout", end)
    assert (seen.stopped_at, seen.interference, seen.complete) == (5, (), False)
    assert seen.output == "python and C" or ("faulthandler" in stop and seen.output.startswith("python and CFatal"))


FILL = "with open('big', 'wb') as file: [file.write(bytes(2**20)) for _ in range(300)]"
INTERFERENCES = [
    ("stdin", "for line in sys.stdin:\n    os.abort()"),
    ("stdin", "os.system('cat')"),
    ("stdin", "with contextlib.suppress(EOFError): input()"),
    ("output-cap", "print('x' * 50_000)"),
    ("output-cap", "print(1.0)\n" * 201),
    ("disk-cap", f"with contextlib.suppress(OSError):\n    {FILL}"),
    ("disk-cap", f"try:\n    {FILL}\nexcept OSError:\n    os.remove('big')"),
    (
        "disk-cap",
        "try:\n    os.posix_fallocate(os.open('big', os.O_RDWR | os.O_CREAT), 0, 2**30)\nexcept OSError: pass",
    ),
    ("memory-cap", "try:\n    torch.empty(2**50)\nexcept RuntimeError:\n    pass"),
    (
        "process-cap",
        "with contextlib.suppress(OSError):\n    [os.fork() or (time.sleep(20), os._exit(0)) for _ in range(200)]",
    ),
    (
        "process-cap",
        "stop = threading.Event()\ntry:\n    [threading.Thread(target=stop.wait).start() for _ in range(200)]\n"
        "except RuntimeError:\n    pass\nstop.set()",
    ),
]


@pytest.mark.parametrize(("name", "source"), INTERFERENCES, ids=[name for name, _ in INTERFERENCES])
def test_a_run_that_finishes_says_how_the_sandbox_got_in_its_way(run, name, source):
    seen = run(source)
    assert (seen.interference, seen.finished, seen.complete) == ((name,), True, True), seen.output


def test_input_that_was_read_is_known_after_a_crash_in_a_new_interpreter(run):
    assert run("sys.stdin.read()\nos.abort()", fork=False).interference == ("stdin",)


def test_our_memory_limit_is_named(run):
    seen = run("held = torch.ones(2**31, dtype=torch.int8); time.sleep(20)")
    assert (seen.end, seen.interference, seen.stopped_at) == ("out-of-memory", ("memory-cap",), 2)


@pytest.mark.parametrize("kind", ["threading.Thread", "multiprocessing.Process"])
def test_an_idle_leftover_does_not_hold_the_run_until_the_time_limit(run, kind):
    seen = run(f"{kind}(target=time.sleep, args=[500]).start()\nsys.exit(4)", timeout=60)
    assert (seen.finished, seen.exit_code, seen.interference) == (True, 4, ("leftover-thread",))
    assert seen.seconds < 15


def test_a_leftover_that_works_gets_its_time(run):
    source = """
        def work(seconds):
            end = time.monotonic() + seconds
            while time.monotonic() < end: pass
            os.abort()
        threading.Thread(target=work, args=[{}]).start()
    """
    crashed, late = run(source.format(4)), run(source.format(500), timeout=1)
    assert (crashed.signal, crashed.stopped_at, crashed.interference) == ("SIGABRT", 5, ())
    assert (late.end, late.complete, late.interference) == ("timeout", True, ("leftover-thread",))


def test_a_hang_at_exit_is_no_leftover(run):
    seen = run("import atexit\natexit.register(time.sleep, 500)", timeout=1)
    assert (seen.end, seen.stopped_at, seen.interference) == ("timeout", 0, ())


def test_a_time_limit_during_an_import_says_so(run):
    source = """
        open("/tmp/slow.py", "w").write("import time; time.sleep(500)")
        __import__("site").addsitedir("/tmp")
        import slow
    """
    seen = run(source, timeout=1)
    assert (seen.end, seen.stopped_at, seen.interference) == ("timeout", 4, ("busy-compiling",))


@pytest.mark.parametrize(("pause", "limit", "expected"), [(2, 3, ("busy-compiling",)), (500, 15, ())])
def test_a_compile_is_busy_only_while_it_gets_on(run, pause, limit, expected):
    source = f"""
        def slow(graph, inputs):
            time.sleep({pause})
            return graph
        while True:
            torch.compile(lambda x: x + 1, backend=slow)(torch.ones(1))
            torch._dynamo.reset()
    """
    seen = run(source, compiles=True, timeout=limit)
    assert (seen.end, seen.interference) == ("timeout", expected)


def test_the_widest_gap_of_a_loop_is_kept_with_its_scale(run):
    seen = run("""
        a = torch.full((2,), 8.0)
        for gap in [2**-10] * 20 + [1, 1.5, 2**-10]:
            torch.allclose(a.half(), (a + gap).half()); torch.allclose(a, a + gap, atol=0, rtol=0)
    """)
    widest = [
        max((found for found in seen.comparisons if found.dtype == dtype), key=lambda found: found.gap)
        for dtype in ("float16", "float32")
    ]
    assert [(found.gap, found.scale) for found in widest] == [(1.5, 9.5), (1.5, 9.5)]
    assert len(seen.comparisons) < 20


@pytest.mark.parametrize(("pause", "expected"), [("0.01", ("busy-looping",)), ("500 * n", ())])
def test_a_loop_is_busy_only_while_it_begins_new_rounds(run, pause, expected):
    seen = run(f"for n in range(10**6):\n    time.sleep({pause})", timeout=3)
    assert (seen.end, seen.interference) == ("timeout", expected)
