"""A task behaves as a Python process of its own, forked or not."""

from dataclasses import replace

import pytest

from reprobot_core.errors import Fault
from reprobot_core.settings import Limits
from reprobot_runner.sandboxes.interface import WORK
from reprobot_runner.sandboxes.layout import threads
from tests.support.sandboxes import FORKED, FRESH, LIGHT, snippet, succeeded


def test_it_gets_its_files_and_variables(run):
    source = "print(os.getcwd(), sorted(os.listdir()), open('a/b.txt').read(), os.environ['MODE'])"
    seen = run(source, files={"a/b.txt": "é", "json.py": "raise SystemExit(9)"}, variables={"MODE": "on"})
    assert succeeded(seen).output == f"{WORK} ['a', 'json.py'] é on\n"


def test_a_new_interpreter_has_its_variables_from_the_start(sandbox):
    assert sandbox.run(snippet("print(sys.flags.optimize)", FRESH, variables={"PYTHONOPTIMIZE": "2"})).output == "2\n"


@pytest.mark.parametrize("files", [{"../up": ""}, {"/tmp/x": ""}, {"a": "", "a/b": ""}, {"n" * 300: ""}])
def test_a_file_that_cannot_be_written_is_a_fault(sandbox, files):
    with pytest.raises(Fault):
        sandbox.run(snippet("", files=files))
    succeeded(sandbox.run(snippet("")))


def test_it_ends_as_python_does(run):
    source = """
        import atexit, ctypes, threading
        class Last:
            def __del__(self):
                print("finalized")
        last = Last()
        atexit.register(print, "atexit")
        threading.Timer(0.2, print, ["thread"]).start()
        threading.Thread(target=time.sleep, args=[30], daemon=True).start()
        libc = ctypes.CDLL(None)
        libc.fdopen.restype = ctypes.c_void_p
        libc.fputs(b"buffered in C", ctypes.c_void_p(libc.fdopen(1, b"w")))
        print("out", end=" "); print("err", file=sys.stderr); print("out")
        sys.exit(3)
    """
    seen = run(source)
    assert seen.exit_code == 3
    assert seen.output.startswith("out err\nout\nthread\natexit\n")
    assert "finalized" in seen.output
    assert "buffered in C" in seen.output


def test_an_uncaught_error_is_printed(run):
    seen = run("raise ValueError('why')")
    assert (seen.end, seen.exit_code, seen.output.splitlines()[-1]) == ("exited", 1, "ValueError: why")


def test_long_events_from_several_processes_arrive_whole(run):
    source = """
        for n in range(4):
            if not os.fork():
                emit({"n": n, "text": str(n) * 250_000})
                os._exit(0)
        [os.wait() for _ in range(4)]
    """
    events = sorted(succeeded(run(source)).events, key=lambda event: event["n"])
    assert events == [{"n": n, "text": str(n) * 250_000} for n in range(4)]


def test_only_what_was_asked_for_is_preloaded(sandbox):
    source = "print([name for name in ('torch', 'wave', 'xml.dom') if name in sys.modules])"
    asked = [("wave",), ("wave", "xml.dom", "xml.absent"), ("wave",), LIGHT, FRESH]
    seen = [sandbox.run(snippet(source, preload)).output.strip() for preload in asked]
    assert seen == ["['wave']", "['wave', 'xml.dom']", "['wave']", "[]", "[]"]


def test_a_missing_torch_is_a_fault(sandbox):
    with pytest.raises(Fault, match="No module named 'absent'"):
        sandbox.run(snippet("", ("absent",)))


def test_forked_runs_draw_their_own_seeds(sandbox):
    source = "import numpy, random, torch; print(torch.rand(2).sum().item(), numpy.random.rand(), random.random())"
    first, second = (succeeded(sandbox.run(snippet(source, FORKED))).output.split() for _ in range(2))
    assert not set(first) & set(second)


SURVEY = """
import gc, torch
facts = {
    "threads": torch.get_num_threads(),
    "hash": hash("text"),
    "signals": [str(signal.getsignal(number)) for number in range(1, 32)],
    "blocked": sorted(signal.pthread_sigmask(signal.SIG_BLOCK, ())),
    "stdin": [sys.stdin.isatty(), sys.stdin.read()],
    "descriptors": sorted(os.listdir("/proc/self/fd")),
    "inherited": subprocess.check_output(["ls", "/proc/self/fd"], close_fds=False, text=True).split(),
    "variables": dict(os.environ, **{name: "" for name in os.environ if name.startswith("__KMP")}),
    "path": sys.path,
    "gc": gc.isenabled(),
}
torch.manual_seed(0)
x = torch.randn(600, 600)
facts["sums"] = [(x @ x).sum().item(), x.exp().sum().item()]
facts["batches"] = [batch.tolist() for batch in torch.utils.data.DataLoader(range(4), batch_size=2, num_workers=2)]
torch.distributed.init_process_group("gloo", "tcp://localhost:29511", rank=0, world_size=1)
torch.distributed.all_reduce(x)
torch.distributed.destroy_process_group()
emit(facts)
"""


def test_forking_changes_no_result(open_sandbox, spec):
    sandbox = open_sandbox(replace(spec, limits=Limits()))
    (forked,), (fresh,) = (succeeded(sandbox.run(snippet(SURVEY, preload))).events for preload in (FORKED, FRESH))
    assert forked == fresh
    assert (forked["threads"], forked["batches"]) == (threads(), [[0, 1], [2, 3]])
    assert (forked["stdin"], forked["inherited"]) == ([False, ""], ["0", "1", "2", "3"])
