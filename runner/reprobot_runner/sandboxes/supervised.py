"""Runs tasks through the supervisors inside containers, and replaces a supervisor that stops answering."""

import json
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, Protocol

from reprobot_core.errors import Fault
from reprobot_core.observation import End
from reprobot_core.text import shorten
from reprobot_runner import cancellation
from reprobot_runner.errors import last_line
from reprobot_runner.sandboxes import layout, replies
from reprobot_runner.sandboxes.interface import Execution, Spec, Task

# A cold import of a CUDA build from a slow disk takes minutes.
_START_SECONDS = 300
# For the supervisor to end a task and to clear up after it.
_GRACE_SECONDS = 10
# Each set of preloaded modules has a supervisor of its own, since an import cannot be undone.
_MOST_SUPERVISORS = 3
_READY = b'{"kind": "ready"}'
# JSON spends up to this many bytes on one.
_ESCAPED = 6


class Container(Protocol):
    """A started container whose first process is the supervisor."""

    # Whether the supervisor is to cap processes by RLIMIT_NPROC, which is right only if it counts this container alone.
    limit_user_processes: bool
    # The end of its standard error.
    stderr_tail: bytes

    def send(self, data: bytes) -> None: ...

    def receive(self, seconds: float) -> bytes | None:
        """Return some standard output: empty bytes at its end, and None if none came in time."""

    def ran_out_of_memory(self) -> bool:
        """Return whether the kernel is known to have killed something in it for want of memory."""

    def close(self) -> None:
        """End every process in the container."""


class _Supervisor:
    def __init__(self, container: Container) -> None:
        self.container = container
        self._buffer = bytearray()

    def send(self, message: dict[str, Any]) -> None:
        # If it has gone, the next `receive_line` says so.
        with suppress(OSError):
            self.container.send(json.dumps(message).encode() + b"\n")

    def receive_line(self, seconds: float, most: int = 1024) -> bytes:
        """Return the next line. Raises `TimeoutError`, `EOFError`, or `ValueError` if it is too long."""
        deadline, searched = time.monotonic() + seconds, 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if searched > most:
                raise ValueError("the reply is too long")
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            cancellation.check()
            data = self.container.receive(min(left, cancellation.POLL_SECONDS))
            if data == b"":
                raise EOFError
            self._buffer += data or b""
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        return line

    def last_error(self) -> str:
        return last_line(self.container.stderr_tail.decode(errors="replace")) or "it gave no reason"

    def is_ready(self, seconds: float) -> bool:
        try:
            return self.receive_line(seconds) == _READY
        except (TimeoutError, EOFError, ValueError):
            return False


class SupervisedSandbox:
    def __init__(self, spec: Spec, launch: Callable[[Spec], Container]) -> None:
        self._spec = spec
        self._launch = launch
        # The one used last comes last.
        self._supervisors: dict[tuple[str, ...], _Supervisor] = {}

    def run(self, task: Task) -> Execution:
        _check(task)
        try:
            execution = self._run(self._ready(task.preload), task)
        except BaseException:
            self._drop(task.preload)
            raise
        # The kernel's record of its kills stays with a container, and would be held against a later task.
        if execution.end == "out-of-memory":
            self._drop(task.preload)
        return execution

    def _run(self, supervisor: _Supervisor, task: Task) -> Execution:
        began = time.monotonic()
        supervisor.send(_request(task))
        most = (task.events_kb + self._spec.limits.output_kb + 1) * 1024 * _ESCAPED
        end: End
        try:
            return replies.execution(supervisor.receive_line(task.timeout + _GRACE_SECONDS, most))
        except TimeoutError:
            self._drop(task.preload)
            end = "timeout"
        except (EOFError, ValueError) as error:
            starved = isinstance(error, EOFError) and supervisor.container.ran_out_of_memory()
            self._drop(task.preload)
            if not starved:
                raise Fault(
                    f"The sandbox ended during a run: {supervisor.last_error()}",
                    "Check that the runner and its Docker daemon are healthy, and run the issue again.",
                ) from None
            end = "out-of-memory"
        return Execution(end, -signal.SIGKILL, "", time.monotonic() - began, "", ())

    def _ready(self, preload: tuple[str, ...]) -> _Supervisor:
        if preload in self._supervisors:
            supervisor = self._supervisors[preload] = self._supervisors.pop(preload)
            if supervisor.is_ready(_GRACE_SECONDS):
                return supervisor
            self._drop(preload)
        if len(self._supervisors) >= _MOST_SUPERVISORS:
            self._drop(next(iter(self._supervisors)))
        supervisor = self._supervisors[preload] = _Supervisor(self._launch(self._spec))
        supervisor.send(layout.setup(self._spec, preload, supervisor.container.limit_user_processes))
        if not supervisor.is_ready(_START_SECONDS):
            self._drop(preload)
            raise Fault(
                f"The sandbox did not start with {self._spec.environment.python}: {supervisor.last_error()}",
                "Check that the environment works, that every user may read its files, and that the memory limit "
                "leaves room for torch. `reprobot doctor` checks the host.",
            )
        return supervisor

    def _drop(self, preload: tuple[str, ...]) -> None:
        if supervisor := self._supervisors.pop(preload, None):
            supervisor.container.close()

    def close(self) -> None:
        for preload in list(self._supervisors):
            self._drop(preload)


def _check(task: Task) -> None:
    for name in task.files:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
            raise Fault(f"{shorten(name, 80)!r} is not a file in the working folder", "Give it a relative name.")
    for name, value in task.variables.items():
        if not name or "=" in name or "\0" in name + value:
            raise Fault(f"{shorten(name, 80)!r} cannot be an environment variable", "Correct its name or value.")


def _request(task: Task) -> dict[str, Any]:
    return {
        "entry": task.entry,
        "payload": dict(task.payload),
        "timeout": task.timeout,
        "files": dict(task.files),
        "variables": dict(task.variables),
        "event_bytes": task.events_kb * 1024,
    }
