"""Notices, from outside a task, where it stopped and how the sandbox may have changed what it did."""

from __future__ import annotations

import fcntl
import itertools
import os
import time
from typing import Any, Iterator

from reprobot_harness.supervisor import stacks, usage

# Samples are some 50 ms apart, and a script that hits a limit may release what it took before the next one.
_NEARLY = 0.9
# A compile counts as stuck once it has shown no progress for half the time limit, and for at least this long.
_STUCK_SECONDS = 10
# Each that does not answer costs half a second.
_MOST_CHILDREN = 8


def _nameless_file(name: str, flags: int) -> int:
    path = f"/dev/shm/{name}"
    descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL, 0o600)
    os.unlink(path)
    return descriptor


class InterferenceMonitor:
    def __init__(self, request: dict[str, Any], setup: dict[str, Any]) -> None:
        self._request, self._setup = request, setup
        # An empty file stands for standard input. Any read of it, by any process, sets its access time.
        self._input = _nameless_file("input", os.O_RDONLY)
        os.utime(self._input, (0, 0))
        self._stacks = _nameless_file("stacks", os.O_RDWR | os.O_APPEND)
        self._met: set[str] = set()
        self._processes: set[str] = set()
        self._progress = time.monotonic()
        # At a timeout: where the task stood, and where each of its children did.
        self._stopped: dict[int, list[stacks.Frame]] = {}

    def hand_over(self) -> None:
        """Put standard input and the file for stacks on their descriptors. Call it in the task's process."""
        os.dup2(self._input, 0)
        fcntl.fcntl(self._stacks, fcntl.F_DUPFD, stacks.DESCRIPTOR)
        self.close()

    def note_progress(self) -> None:
        self._progress = time.monotonic()

    def look(self, snapshot: usage.ProcessSnapshot) -> None:
        # Inductor starts a C++ compiler for each kernel.
        if snapshot.pids - self._processes:
            self.note_progress()
        self._processes = snapshot.pids
        if snapshot.threads >= _NEARLY * self._setup["processes"]:
            self._met.add("process-cap")
        disk = os.statvfs("/tmp")
        if disk.f_bavail < (1 - _NEARLY) * disk.f_blocks or disk.f_favail < (1 - _NEARLY) * disk.f_files:
            self._met.add("disk-cap")

    def last_look(self, pid: int, limit: str) -> None:
        """Sample once more, and ask a task that timed out for its stacks. Call it before the task is killed."""
        self.look(usage.ProcessSnapshot())
        if limit == "timeout":
            children = sorted(set(map(int, self._processes)) - {1, pid})[:_MOST_CHILDREN]
            self._stopped = {one: stacks.parse(stacks.request(one, self._stacks)) for one in (pid, *children)}

    def events(self, limit: str, status: int, output: str) -> Iterator[dict[str, Any]]:
        """Yield what was noticed, as events like a cell's own. Other entries have no use for them."""
        if self._request["entry"] != "cell":
            return
        if os.fstat(self._input).st_atime:
            self._met.add("stdin")
        if os.WIFSIGNALED(status) and not limit:
            # A script that switches `faulthandler` on itself has the stacks of a crash in its output.
            yield {"killed_at": self._line_in(stacks.parse(stacks.written(self._stacks) or output))}
        for at, (pid, frames) in enumerate(self._stopped.items()):
            yield {"killed_at": self._line_in(frames), **({"pid": pid} if at else {})}
            self._explain_timeout(frames, is_child=at > 0)
        for name in sorted(self._met):
            yield {"interference": name}

    def _line_in(self, frames: list[stacks.Frame]) -> int:
        script = os.path.join(self._setup["work"], self._request["payload"]["name"])
        return next((frame.line for frame in frames if frame.file == script), 0)

    def _explain_timeout(self, frames: list[stacks.Frame], is_child: bool) -> None:
        called = list(itertools.takewhile(lambda frame: not frame.file.startswith(self._setup["work"]), frames))
        is_stuck = time.monotonic() - self._progress > max(_STUCK_SECONDS, self._request["timeout"] / 2)
        if stacks.is_joining(frames) and not is_child:
            self._met.add("leftover-thread")
        elif stacks.is_importing(called) or (stacks.is_compiling(frames) and not is_stuck):
            self._met.add("busy-compiling")

    def close(self) -> None:
        os.close(self._input)
        os.close(self._stacks)
