"""Makes sandboxes from Linux namespaces, with bubblewrap."""

import json
import os
import platform
import re
import secrets
import select
import signal
import subprocess
import sys
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from reprobot_core.errors import Fault
from reprobot_core.results import Build
from reprobot_core.settings import Limits
from reprobot_runner.sandboxes import cgroups, layout, system
from reprobot_runner.sandboxes.interface import Environment, Sandbox, Spec, Task
from reprobot_runner.sandboxes.supervised import SupervisedSandbox

# Ids that no account or container range uses. Under root, each sandbox takes one of its own.
_SPARE_IDS = range(0x7000_0000, 0x7FFE_0000)
_INSIDE_ID = 1000
# bubblewrap run by root keeps root's identity, so the first thing inside gives it up.
_DROP_ROOT = (
    "import os, sys; n = int(sys.argv[1]); os.setgroups([]); os.setresgid(n, n, n); os.setresuid(n, n, n); "
    "os.execv(sys.argv[2], sys.argv[2:])"
)
_REMEDY = (
    "Use bubblewrap 0.7 or later, and allow user namespaces: `reprobot doctor` gives the command for this host. "
    "A container must be privileged to hold a sandbox."
)


def _counts_own_processes() -> bool:
    """Return whether RLIMIT_NPROC counts the sandbox alone. Before Linux 5.14 it counts all of a user's processes."""
    return os.geteuid() == 0 or [int(part) for part in re.findall(r"\d+", platform.release())[:2]] >= [5, 14]


@dataclass(frozen=True)
class Bubblewrap:
    program: Path
    # Whether a cgroup backs the supervisor's count of memory.
    hard_memory: bool
    name: str = "bubblewrap"

    def caveats(self) -> tuple[str, ...]:
        memory = (
            "No cgroup is delegated to this runner, so memory is limited by polling: a run can overshoot briefly, "
            "and memory that the kernel holds for it is not all counted."
        )
        processes = "This kernel is older than 5.14, so processes are limited by polling: a run can overshoot briefly."
        return (*([] if self.hard_memory else [memory]), *([] if _counts_own_processes() else [processes]))

    def toolchain(self) -> str:
        compilers = [Path(folder, name) for folder in layout.SYSTEM_PATH.split(":") for name in ("gcc", "g++")]
        return " ".join(f"{path.resolve()}@{path.stat().st_mtime_ns}" for path in compilers if path.exists())

    def open(self, spec: Spec) -> AbstractContextManager[Sandbox]:
        return closing(SupervisedSandbox(spec, lambda spec: _BubblewrapContainer(self, spec)))


def working(program: Path) -> Bubblewrap:
    """Return the backend after a trial task on the runner's own interpreter. Raises `Fault` if that fails."""
    limits = Limits()
    if cgroup := cgroups.create(limits.memory_mb):
        cgroup.remove()
    backend = Bubblewrap(program, hard_memory=cgroup is not None)
    python = Path(sys.executable).resolve()
    folders = (Path(sys.base_prefix).resolve(),)
    environment = Environment(Build("", "", platform.python_version(), ""), "", python, folders)
    try:
        with backend.open(Spec(environment, "cpu", limits)) as sandbox:
            tried = sandbox.run(Task("snippet", {"source": ""}, timeout=60, preload=("os",)))
    except Fault as fault:
        raise Fault(f"{program} does not work here. {fault.cause}", _REMEDY) from None
    if tried.exit_code:
        raise Fault(f"{program} does not work here: a trial run ended with code {tried.exit_code}", _REMEDY)
    return backend


def _identity(user: int) -> list[str]:
    if os.geteuid() == 0:
        return ["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    return ["--unshare-user", "--uid", str(user), "--gid", str(user)]


def _etc(user: int) -> dict[str, str]:
    return {
        "/etc/passwd": f"{layout.USER}:x:{user}:{user}::{layout.HOME}:/bin/sh\n",
        "/etc/group": f"{layout.USER}:x:{user}:\n",
        "/etc/hosts": f"127.0.0.1 {layout.HOSTNAME}\n",
        "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }


def _readable(text: str, descriptors: ExitStack) -> int:
    reader, writer = os.pipe()
    descriptors.callback(os.close, reader)
    with open(writer, "w") as file:
        file.write(text)
    return reader


def _show(folders: dict[str, Path]) -> list[str]:
    arguments = []
    paths = set(map(Path, folders))
    for inside in sorted(path for path in paths if paths.isdisjoint(path.parents)):
        # Left to itself, bubblewrap makes the way to a mount for its own user alone.
        for parent in reversed(inside.parents[:-1]):
            arguments += ["--dir", str(parent)]
        # Where /bin and /lib are links into /usr, compilers find their own parts through them.
        if inside.parent == Path("/") and inside.is_symlink() and inside.resolve().is_relative_to("/usr"):
            arguments += ["--symlink", os.readlink(inside), str(inside)]
        elif inside.is_relative_to("/usr") and inside.is_file() and not paths.isdisjoint(inside.resolve().parents):
            # A link to a program stays a link, for the same reason.
            arguments += ["--symlink", str(inside.resolve()), str(inside)]
        else:
            arguments += ["--ro-bind", str(folders[str(inside)]), str(inside)]
    return arguments


def _arguments(spec: Spec, user: int, etc: dict[str, int], cgroup: cgroups.Cgroup | None) -> list[str]:
    arguments = ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    arguments += ["--as-pid-1", "--hostname", layout.HOSTNAME, *_identity(user), "--proc", "/proc", "--dev", "/dev"]
    # Under an ordinary user, some of the sandbox's own kernel settings would be writable, and outlast a task.
    arguments += ["--ro-bind", "/proc/sys", "/proc/sys"]
    for path, size_mb in layout.scratch_mb(spec.limits).items():
        arguments += ["--perms", "1777", "--size", str(size_mb << 20), "--tmpfs", path]
    shown = {str(folder): folder for folder in system.folders(spec.device)} | layout.mounts(spec)
    arguments += _show(shown | ({cgroup.inside: cgroup.folder} if cgroup else {}))
    for file in spec.environment.hidden:
        arguments += ["--ro-bind", os.devnull, str(file)]
    arguments += system.gpu_arguments(spec.gpu, spec.gpu_count) if spec.device == "cuda" else []
    for path, descriptor in etc.items():
        arguments += ["--perms", "0644", "--file", str(descriptor), path]
    for name, value in layout.variables(spec).items():
        arguments += ["--setenv", name, value]
    arguments += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", "--"]
    if os.geteuid() == 0:
        arguments += [str(spec.environment.python), "-I", "-S", "-c", _DROP_ROOT, str(user)]
    return arguments + layout.command(spec)


class _BubblewrapContainer:
    """A running sandbox. It ends when its input closes: `--die-with-parent` would tie it to one thread."""

    def __init__(self, backend: Bubblewrap, spec: Spec) -> None:
        self.limit_user_processes = _counts_own_processes()
        self.stderr_tail = b""
        self._first: int | None = None
        with ExitStack() as held:
            cgroup = cgroups.create(layout.hard_memory_mb(spec.limits)) if backend.hard_memory else None
            if cgroup:
                held.callback(cgroup.remove)
            try:
                if backend.hard_memory and not cgroup:
                    raise OSError("no cgroup could be made for it")
                self._start(backend.program, spec, cgroup, held)
            except OSError as error:
                raise Fault(f"bubblewrap could not be started: {error}", "Run `reprobot doctor`.") from None
            self._cgroup = cgroup
            self._held = held.pop_all()

    def _start(self, program: Path, spec: Spec, cgroup: cgroups.Cgroup | None, held: ExitStack) -> None:
        user = secrets.choice(_SPARE_IDS) if os.geteuid() == 0 else _INSIDE_ID
        info, info_writer = os.pipe()
        with open(info, "rb") as report:
            with ExitStack() as passed:
                passed.callback(os.close, info_writer)
                etc = {path: _readable(text, passed) for path, text in _etc(user).items()}
                self._process = subprocess.Popen(
                    [program, "--info-fd", str(info_writer), *_arguments(spec, user, etc, cgroup)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=(info_writer, *etc.values()),
                    env={},
                    start_new_session=True,
                )
            held.callback(self._end)
            # If bubblewrap fails before it has a child, its stderr_tail is read like any other.
            with suppress(ValueError):
                self._first = json.load(report)["child-pid"]
        if cgroup and self._first:
            with suppress(ProcessLookupError):
                cgroup.admit(self._first)

    def send(self, data: bytes) -> None:
        assert self._process.stdin
        self._process.stdin.write(data)
        self._process.stdin.flush()

    def receive(self, seconds: float) -> bytes | None:
        assert self._process.stdout and self._process.stderr
        output, errors = self._process.stdout.fileno(), self._process.stderr.fileno()
        poll = select.poll()
        poll.register(output, select.POLLIN)
        poll.register(errors, select.POLLIN)
        ready = dict(poll.poll(seconds * 1000))
        if errors in ready:
            self.stderr_tail = (self.stderr_tail + os.read(errors, 1 << 16))[-4096:]
        return os.read(output, 1 << 20) if output in ready else None

    def _end(self) -> None:
        if self._first and self._process.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self._first, signal.SIGKILL)
        try:
            # bubblewrap leaves only when the kernel has ended every process inside.
            self.stderr_tail += self._process.communicate(timeout=30)[1]
        except subprocess.TimeoutExpired:
            self._process.kill()

    def ran_out_of_memory(self) -> bool:
        return self._cgroup is not None and self._cgroup.has_killed()

    def close(self) -> None:
        self._held.close()
