"""Floods end within the limits, with the right outcome. Each is bounded, so that a broken limit harms nothing."""

import time
from dataclasses import replace

import pytest

from reprobot_core.errors import Fault
from tests.support.ranks import also_in_ranks
from tests.support.sandboxes import FORKED, snippet, succeeded

pytestmark = also_in_ranks


def test_a_task_that_ignores_signals_times_out(run):
    succeeded(run(""))
    began = time.monotonic()
    source = """
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_IGN)
        emit({"before": "the hang"})
        print("started")
        time.sleep(30)
    """
    seen = run(source, timeout=1.5)
    assert (seen.end, seen.signal, seen.output, seen.events) == ("timeout", "", "started\n", ({"before": "the hang"},))
    assert 1.5 <= seen.seconds <= time.monotonic() - began < 5


def test_a_task_that_stops_itself_times_out(run):
    assert run("os.killpg(0, signal.SIGSTOP)", timeout=0.7).end == "timeout"


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("os.abort()", "SIGABRT"),
        ("import ctypes; ctypes.string_at(0)", "SIGSEGV"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "SIGKILL"),
    ],
)
def test_a_signal_is_named_and_is_no_limit(run, ranks, source, name):
    seen = run(f"emit({{'n': 1}}); {source}")
    # A launcher outlives its rank. The cell's events say how that ended.
    assert (seen.end, seen.signal) == (("signalled", name) if ranks == 1 else ("exited", ""))
    assert seen.events == ({"n": 1},)


def test_exit_code_137_is_only_an_exit_code(run):
    seen = run("os._exit(137)")
    assert (seen.end, seen.exit_code) == ("exited", 137)


HOGS = {
    "one-process": "held = [b'x' * 2**26 for _ in range(24)]",
    "spread": """
for _ in range(6):
    if not os.fork():
        held = b"x" * 2**28
        break
""",
    "hidden-maps": "import ctypes; ctypes.CDLL(None).prctl(4, 0); held = [b'x' * 2**26 for _ in range(24)]",
    "shared": """
with open("/dev/shm/hog", "wb") as file:
    for _ in range(1200):
        file.write(bytes(2**20))
""",
}


@pytest.mark.parametrize("hog", HOGS)
def test_a_memory_hog_is_out_of_memory(sandbox, hog):
    assert sandbox.run(snippet(f"{HOGS[hog]}\ntime.sleep(20)")).end == "out-of-memory"
    succeeded(sandbox.run(snippet("")))


@pytest.mark.parametrize("score", ["1000", "0"], ids=["the-task-dies", "the-supervisor-dies"])
def test_memory_that_no_process_maps_is_limited_or_else_admitted(backend, sandbox, score):
    source = """
        with open("/proc/self/oom_score_adj", "w") as file:
            file.write(payload["score"])
        hog = "import ctypes, os; [os.write(ctypes.CDLL(None).memfd_create(b'', 0), bytes(2**22)) for _ in range(400)]"
        os.execv(sys.executable, [sys.executable, "-c", hog])
    """
    seen = sandbox.run(snippet(source, FORKED, score=score))
    assert seen.end == "out-of-memory" or "memory" in " ".join(backend.caveats())
    succeeded(sandbox.run(snippet("", FORKED)))
    # That kill is not held against a later task, whose sandbox ends for another reason.
    with pytest.raises(Fault):
        sandbox.run(snippet("", FORKED, files={"a": "", "a/b": ""}))


def test_a_large_tensor_is_out_of_memory(run):
    assert run("import torch; held = torch.ones(2**30, dtype=torch.int8); time.sleep(20)").end == "out-of-memory"


def test_pages_that_workers_share_count_once(sandbox):
    source = """
        held = b"x" * 2**28
        for _ in range(8):
            if not os.fork():
                break
        time.sleep(2)
    """
    assert 256 <= succeeded(sandbox.run(snippet(source))).peak_mb < 400


@pytest.mark.parametrize("start", ["os.fork() or (time.sleep(20), os._exit(0))", "thread(time.sleep, (20,))"])
def test_a_flood_of_processes_meets_the_limit(run, spec, start):
    source = f"""
        from _thread import start_new_thread as thread
        try:
            for count in range(300):
                {start}
        except (OSError, RuntimeError):
            pass
        print(count)
        os._exit(0)
    """
    assert spec.limits.processes // 2 < int(succeeded(run(source)).output) < spec.limits.processes


def test_a_fork_bomb_ends_at_the_timeout(sandbox, shared_sandbox):
    source = """
        for _ in range(8):
            try:
                os.fork() or os.setsid()
            except OSError:
                pass
        time.sleep(20)
    """
    seen = sandbox.run(snippet(source, timeout=1, in_every_rank=True))
    assert (seen.end, seen.seconds < 4) == ("timeout", True)
    assert shared_sandbox.run(snippet("print(sum(name.isdigit() for name in os.listdir('/proc')))")).output == "2\n"


@pytest.mark.parametrize(
    ("share", "failure"),
    [
        ("held = b'x' * (300 << 20); time.sleep(20 * ('RANK' in os.environ))", "out-of-memory"),
        ("open(str(os.getpid()), 'wb').write(bytes(20 << 20))", "No space left on device"),
        ("[os.fork() or (time.sleep(20), os._exit(0)) for _ in range(40)]", "BlockingIOError"),
    ],
    ids=["memory", "disk", "processes"],
)
def test_a_share_that_one_process_may_have_is_too_much_for_each_of_three_ranks(sandbox, ranks, share, failure):
    seen = sandbox.run(snippet(share, in_every_rank=True))
    assert (failure in f"{seen.end} {seen.output}") == (ranks > 1), seen


def test_a_detached_child_does_not_hold_the_task_open(run):
    assert succeeded(run("os.fork() or (os.setsid(), os.fork() or time.sleep(30), os._exit(0))")).seconds < 10


def test_the_disk_fills_for_one_task_only(run):
    source = """
        for folder in (".", os.environ["HOME"], "/tmp"):
            with open(folder + "/ballast", "wb") as file:
                file.write(bytes(payload["mb"] << 20))
    """
    assert "No space left on device" in run(source, mb=20).output
    succeeded(run(source, mb=15))


def test_endless_output_keeps_its_start_and_end(run, spec):
    seen = succeeded(run("print('first'); [os.write(1, b'y' * 2**20) for _ in range(100)]; print('last')"))
    assert seen.output.startswith("first\n")
    assert seen.output.endswith("ylast\n")
    assert "bytes cut" in seen.output
    assert len(seen.output) < spec.limits.output_kb * 1024 + 100


def test_output_does_not_put_off_the_timeout(run):
    seen = run("end = time.time() + 20\nwhile time.time() < end: os.write(2, b'\\xff' * 4096)", timeout=0.7)
    assert (seen.end, seen.seconds < 3) == ("timeout", True)


def test_a_flood_of_events_keeps_the_first_and_the_last(sandbox):
    task = snippet("[emit({'n': n, 'ballast': 'x' * 5000}) for n in range(2000)]")
    numbers = [event["n"] for event in succeeded(sandbox.run(replace(task, events_kb=100))).events]
    assert (numbers[0], numbers[-1]) == (0, 1999)
    assert 15 < len(numbers) <= 20
