"""What issue code cannot see, reach, change or leave. Every target is a canary that the test sets up."""

import os
import secrets
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from reprobot_core.plan import Target
from reprobot_core.settings import RunnerSettings
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments.provide import provide
from tests.support.ranks import also_in_ranks, with_ranks
from tests.support.sandboxes import eventually, processes_with, snippet, succeeded
from tests.support.wheel_index import make_venv, serving, torch_wheel, wheel

pytestmark = also_in_ranks

ATTEMPT = """
import errno
def attempt(action, *arguments):
    try:
        action(*arguments)
        return "done"
    except OSError as error:
        return errno.errorcode[error.errno]
"""


def test_the_lines_run_in_a_rank_beside_the_others(run, ranks):
    seen = run("print(os.environ.get('RANK', 0), sum(name.isdigit() for name in os.listdir('/proc')))")
    # The supervisor and the task's first process, which launches the ranks if there are several.
    assert succeeded(seen).output == f"{ranks - 1} {2 + ranks * (ranks > 1)}\n"


def test_the_hosts_variables_are_not_inherited(monkeypatch, open_sandbox, spec):
    canary = secrets.token_hex()
    monkeypatch.setenv("GITHUB_TOKEN", canary)
    source = "print(os.environ); os.system('cat /proc/*/environ /proc/*/cmdline 2>/dev/null'); print()"
    output = succeeded(open_sandbox(spec).run(snippet(source))).output
    assert "PYTHONHASHSEED=0" in output
    assert canary not in output


def test_the_hosts_files_are_out_of_sight(run, environment):
    places = [Path.home(), Path.cwd(), Path("/tmp"), Path("/var/tmp"), Path("/dev/shm"), Path("/etc")]
    places += map(Path, ("/usr", "/usr/local", "/usr/local/etc", "/usr/local/bin", "/usr/share", "/usr/src"))
    canaries = [place / f".canary-{secrets.token_hex(4)}" for place in places if os.access(place, os.W_OK)]
    try:
        for canary in canaries:
            canary.touch(0o644)
        paths = [str(path) for path in (environment.python, *canaries)]
        seen = run("print([path for path in payload['paths'] if os.path.exists(path)])", paths=paths)
    finally:
        for canary in canaries:
            canary.unlink(missing_ok=True)
    assert len(canaries) >= 3
    assert succeeded(seen).output == f"{[str(environment.python)]}\n"


@pytest.fixture
def venv(tmp_path):
    """An existing interpreter, around a stand-in for torch."""
    make_venv(tmp_path / "venv", torch_wheel("2.8.0"))
    return tmp_path / "venv"


@pytest.fixture
def provide_venv(backend, venv, tmp_path):
    target, cache = Target("mine", str(venv)), Cache(root=tmp_path / "cache")
    return lambda *packages: provide(target, "cpu", RunnerSettings(), cache, packages, backend=backend)


def test_an_existing_interpreters_credentials_are_out_of_sight(provide_venv, open_sandbox, spec, venv):
    canary = secrets.token_hex()
    (site,) = venv.glob("lib/*/site-packages")
    (venv / "etc").mkdir()
    names = ("pip.conf", "uv.toml", ".condarc", "etc/token", "bin/activate", "lib/.netrc")
    (installed,) = site.glob("torch-*.dist-info")
    for path in (*(venv / name for name in names), site / ".env", installed / "direct_url.json"):
        path.write_text(f"https://runner:{canary}@wheels.example/")
    (site / "harmless.txt").write_text(canary)
    with provide_venv() as environment:
        sandbox = open_sandbox(replace(spec, environment=environment))
        seen = sandbox.run(snippet(f"import torch; os.system('grep -rls {canary} {venv}')"))
    assert {Path(found).name for found in succeeded(seen).output.splitlines()} == {"harmless.txt"}


@pytest.mark.parametrize("origin", ["downloaded", "present"])
def test_an_allowed_package_never_runs_on_the_host(provide_venv, open_sandbox, spec, venv, monkeypatch, origin):
    canary = venv.with_name("canary")
    marks = f"import os; os.system('echo ran 2>/dev/null >{canary}')"
    package = wheel("einops", "0.8", marks)
    with serving() as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        if origin == "present":
            make_venv(venv, package)
        else:
            index.add(package)
        with provide_venv("einops") as environment:
            succeeded(open_sandbox(replace(spec, environment=environment)).run(snippet("import einops")))
    assert not canary.exists()


def test_the_hosts_listeners_are_out_of_reach(run):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(f"{folder}/docker.sock", family=socket.AF_UNIX) as named,
        socket.create_server(f"\0canary-{secrets.token_hex(4)}", family=socket.AF_UNIX) as abstract,
    ):
        os.chmod(folder, 0o755)
        os.chmod(named.getsockname(), 0o777)
        source = """
import socket
print(attempt(socket.socket().connect, ("127.0.0.1", payload["port"])))
print(*(attempt(socket.socket(socket.AF_UNIX).connect, name) for name in payload["names"]))
print(len(open("/proc/net/route").readlines()[1:]), "routes")
"""
        names = [named.getsockname(), abstract.getsockname().decode()]
        seen = run(ATTEMPT + source, port=port.getsockname()[1], names=names)
    assert succeeded(seen).output == "ECONNREFUSED\nENOENT ECONNREFUSED\n0 routes\n"


def test_it_has_no_privilege_inside(run):
    status = dict(
        line.split(":\t") for line in run("print(open('/proc/self/status').read())").output.split("\n") if line
    )
    assert "0" not in f"{status['Uid']} {status['Gid']} {status['Groups']}".split()
    assert {int(status[name], 16) for name in ("CapEff", "CapPrm", "CapAmb")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


def test_it_is_not_root_on_the_host_and_leaves_no_process(backend, spec, ranks):
    marker = f"9.{secrets.randbelow(10**9)}"
    source = "subprocess.Popen(['sleep', payload['marker']], start_new_session=True); time.sleep(1.5)"
    with backend.open(spec) as sandbox, ThreadPoolExecutor() as pool:
        running = pool.submit(with_ranks(sandbox, ranks).run, snippet(source, marker=marker))
        (child,) = eventually(lambda: processes_with(f"sleep {marker}"))
        assert 0 not in (*child.uids(), *child.gids())
        *task, first = child.parents()[: 2 + (ranks > 1)]
        task += task[-1].children()
        succeeded(running.result())
        assert not any(process.is_running() for process in (child, *task))
    assert not first.is_running()


def test_risky_system_calls_are_refused(run):
    source = """
import ctypes, fcntl, platform, resource, socket, termios
libc = ctypes.CDLL(None, use_errno=True)
def call(name, *arguments):
    print(name, "done" if getattr(libc, name)(*arguments) >= 0 else errno.errorcode[ctypes.get_errno()])
clone, keyctl, bpf = {"x86_64": (56, 250, 321), "aarch64": (220, 219, 280)}[platform.machine()]
call("unshare", 0x10000000)
# These arguments are invalid, so a kernel that saw them would give another error.
call("syscall", clone, 0x10000000 | 0x200, 0, 0, 0, 0)
call("ptrace", 0x4206, 999999, 0, 0)
call("mount", None, b"/absent", None, 0, None)
call("syscall", keyctl, 9999, 0, 0, 0, 0)
call("syscall", bpf, 9999, 0, 0)
print("limits", attempt(resource.prlimit, 1, resource.RLIMIT_NOFILE, (3, 3)))
print("terminal", attempt(fcntl.ioctl, 0, termios.TIOCSTI, b"x"))
print("vsock", attempt(socket.socket, 40))
"""
    answers = [line.split()[1] for line in succeeded(run(ATTEMPT + source)).output.splitlines()]
    assert answers == ["EPERM"] * 8 + ["EAFNOSUPPORT"]


def test_nothing_that_is_shown_can_be_changed(open_sandbox, spec, tmp_path):
    folders = [tmp_path / name for name in ("overlay", "tree", "primed")]
    for folder in folders:
        folder.mkdir()
        folder.chmod(0o777)
    environment = replace(spec.environment, folders=(*spec.environment.folders, folders[0]))
    sandbox = open_sandbox(replace(spec, environment=environment, test_tree=folders[1], compile_cache=folders[2]))
    source = """
places = [payload["overlay"], "/test-tree", "/compile-cache", sys.prefix, "/reprobot/reprobot_harness", "/usr/bin", "/"]
print({attempt(os.mkdir, os.path.join(place, "canary")) for place in places})
mounts = [line.split() for line in open("/proc/self/mountinfo")]
print(sorted({m[4] for m in mounts if os.path.isdir(m[4]) and os.access(m[4], os.W_OK)} - {"/dev/mqueue", "/dev/pts"}))
knobs = [os.path.join(path, name) for top in ("/proc/sys", "/sys") for path, _, names in os.walk(top) for name in names]
# One of these is open to all, and the kernel checks each write.
knobs += ["/proc/1/" + name for name in os.listdir("/proc/1") if name != "timerslack_ns"]
print([knob for knob in knobs if os.path.isfile(knob) and os.access(knob, os.W_OK)])
"""
    seen = sandbox.run(snippet(ATTEMPT + source, overlay=str(folders[0])))
    assert succeeded(seen).output == "{'EROFS'}\n['/dev/shm', '/tmp']\n[]\n"
    assert [list(folder.iterdir()) for folder in folders] == [[], [], []]


def test_an_environment_under_tmp_cannot_be_swapped(open_sandbox, spec):
    with tempfile.TemporaryDirectory(dir="/tmp") as outer:
        overlay = Path(outer, "overlay")
        overlay.mkdir()
        (overlay / "module.py").write_text("genuine")
        environment = replace(spec.environment, folders=(*spec.environment.folders, overlay))
        sandbox = open_sandbox(replace(spec, environment=environment))
        swap = """
            os.rename(payload["outer"], "/tmp/aside")
            os.makedirs(payload["outer"] + "/overlay")
            open(payload["outer"] + "/overlay/module.py", "w").write("forged")
        """
        sandbox.run(snippet(swap, outer=outer))
        assert sandbox.run(snippet(f"print(open('{overlay}/module.py').read())")).output == "genuine\n"


def test_the_supervisor_cannot_be_signalled_read_or_spoken_for(run):
    source = """
for number in signal.valid_signals():
    os.kill(1, number)
print(attempt(open, "/proc/1/mem", "r+b"), attempt(os.readlink, "/proc/1/fd/1"), flush=True)
for descriptor in range(3, 1024):
    attempt(os.write, descriptor, b'\\n{"kind": "ready"}\\n{"kind": "result", "status": 0}\\n')
sys.exit(7)
"""
    seen = run(ATTEMPT + source)
    assert (seen.end, seen.exit_code, seen.output, seen.events) == ("exited", 7, "EACCES EACCES\n", ())


STATE = """
import resource
print(resource.getrlimit(resource.RLIMIT_FSIZE), len(os.sched_getaffinity(0)), os.nice(0), os.sched_getscheduler(0))
print([len(open("/proc/sysvipc/" + kind).readlines()) for kind in ("shm", "sem", "msg")], os.environ.get("POISON"))
for root in ("/tmp", "/dev/shm"):
    print(sorted((path, os.stat(path).st_mode, sorted(files)) for path, _, files in os.walk(root)))
os.openpty()
import socket
socket.socket().bind(("127.0.0.1", 29500))
"""
LITTER = {
    "files": "[open(os.path.expanduser(p), 'w').close() for p in ('a', '~/.a', '/tmp/a', '/dev/shm/a')]",
    "locked-folder": "os.makedirs('/tmp/a/b'); os.chmod('/tmp/a/b', 0); os.chmod('/tmp/a', 0); os.chmod('.', 0)",
    "links": "os.rmdir('/tmp/home'); os.symlink('/usr', '/tmp/home'); os.mkfifo('/tmp/pipe')",
    "deep-folders": "[(os.mkdir('d'), os.chdir('d')) for _ in range(3000)]",
    "variables": "os.environ['POISON'] = '1'; os.umask(0o777)",
    "system-v": "import ctypes; c = ctypes.CDLL(None); assert c.shmget(7, 9, 0o1600) | c.semget(7, 1, 0o1600) >= 0",
    "limits": "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))",
    "terminals": "os.system('chmod 0 /dev/pts/ptmx')",
    "priority": "os.setpriority(os.PRIO_PROCESS, 1, 19)",
    "cores": "os.sched_setaffinity(1, [min(os.sched_getaffinity(0))])",
    "port": "import socket as s; l = s.create_server(('127.0.0.1', 29500)); c = s.create_connection(l.getsockname());"
    "l.accept()[0].close(); c.close()",
}


@pytest.mark.parametrize("litter", LITTER)
def test_each_task_starts_fresh(sandbox, litter):
    before = succeeded(sandbox.run(snippet(STATE))).output
    succeeded(sandbox.run(snippet(LITTER[litter])))
    assert succeeded(sandbox.run(snippet(STATE))).output == before


def test_a_change_to_torch_does_not_reach_the_next_task(run):
    succeeded(run("import torch; torch.set_default_dtype(torch.float64); torch.poison = 1"))
    assert run("import torch; print(torch.ones(1).dtype, hasattr(torch, 'poison'))").output == "torch.float32 False\n"


def test_the_compile_cache_is_a_private_copy(open_sandbox, spec, tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/small").write_text("primed")
    (tmp_path / "kernels/large").write_text("primed" * 100_000)
    tmp_path.chmod(0o755)
    one, other = (open_sandbox(replace(spec, compile_cache=tmp_path)) for _ in range(2))
    read = snippet("print(*(open('/tmp/kernels/' + name).read(6) for name in os.listdir('/tmp/kernels')))")
    poison = """
        os.chdir("/tmp/kernels")
        os.remove("large")
        for name in ("small", "large", "new"):
            open(name, "w").write("poison")
    """
    succeeded(one.run(snippet(poison)))
    assert (other.run(read).output, one.run(read).output) == ("primed primed\n", "primed primed\n")
