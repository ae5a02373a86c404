"""Starts one task, gathers what it writes, and ends it at a limit."""

from __future__ import annotations

import json
import os
import select
import signal
import time
import traceback
from contextlib import suppress
from typing import Any, Callable

from reprobot_harness.supervisor import task, usage
from reprobot_harness.supervisor.interference import InterferenceMonitor

_LOOK_SECONDS = 0.05
# Where no hard limit on processes holds, the count may pass it by this factor before the task is ended.
_PROCESS_SLACK = 1.1


class Capture:
    """Reads a pipe, and keeps the start and the end of what came through it."""

    def __init__(self, most: int) -> None:
        self.reader, self.writer = os.pipe()
        self._half = most // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._cut = 0

    def take(self) -> bool:
        """Read what is waiting, and return False once every writer has gone."""
        data = os.read(self.reader, 1 << 16)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        excess = max(0, len(self._tail) - self._half)
        del self._tail[:excess]
        self._cut += excess
        return bool(data)

    def finish(self) -> dict[str, Any]:
        # A writer can outlive every process, in flight on a socket, so the end of the pipe is not waited for.
        os.set_blocking(self.reader, False)
        with suppress(BlockingIOError):
            while self.take():
                pass
        os.close(self.reader)
        head, tail = (self._head, self._tail) if self._cut else (self._head + self._tail, bytearray())
        return {"head": head.decode(errors="replace"), "cut": self._cut, "tail": tail.decode(errors="replace")}


class LimitWatch:
    def __init__(self, pid: int, setup: dict[str, Any], timeout: float, monitor: InterferenceMonitor) -> None:
        self._pid = pid
        self._monitor = monitor
        self._setup = setup
        self._deadline = time.monotonic() + timeout
        self._next_look = time.monotonic() + _LOOK_SECONDS
        self._status: int | None = None
        self.peak_kb = 0

    def until_end(self, output: Capture, events: Capture, wake: int, host: int) -> str:
        """Wait for the task, and return the limit that it hit, or "" if it ended by itself."""
        pipes = {capture.reader: capture for capture in (output, events)}
        while True:
            self._reap(os.WNOHANG)
            if self._status is not None:
                return ""
            if time.monotonic() >= self._deadline:
                return "timeout"
            if time.monotonic() >= self._next_look:
                limit = self._look()
                if limit:
                    return limit
            pause = max(0, min(self._next_look, self._deadline) - time.monotonic())
            for ready in select.select([*pipes, wake, host], [], [], pause)[0]:
                if ready == host:
                    # The host sends nothing during a task, so it has closed the pipe. Every process ends with this one.
                    os._exit(0)
                elif ready == wake:
                    os.read(wake, 4096)
                elif not pipes[ready].take():
                    del pipes[ready]
                elif ready == events.reader:
                    self._monitor.note_progress()

    def _look(self) -> str:
        began = time.process_time()
        snapshot = usage.ProcessSnapshot()
        self._monitor.look(snapshot)
        most_kb = self._setup["memory_mb"] * 1024
        used_kb = snapshot.memory_kb(exact=False)
        if used_kb > min(most_kb, self.peak_kb * 1.25):
            used_kb = snapshot.memory_kb(exact=True)
            # Shares shift while processes come and go, so a count that would matter is checked by a second.
            if used_kb > self.peak_kb:
                used_kb = min(used_kb, usage.ProcessSnapshot().memory_kb(exact=True))
            self.peak_kb = max(self.peak_kb, used_kb)
        self._next_look = time.monotonic() + max(_LOOK_SECONDS, 5 * (time.process_time() - began))
        if used_kb > most_kb:
            return "out-of-memory"
        return "processes" if snapshot.threads > self._setup["processes"] * _PROCESS_SLACK else ""

    def _reap(self, options: int) -> None:
        # Bounded, so that an endless supply of orphans cannot keep the limits from being checked.
        with suppress(ChildProcessError):
            for _ in range(1000 if options else 1 << 30):
                pid, status = os.waitpid(-1, options)
                if not pid:
                    return
                if pid == self._pid and self._status is None:
                    self._status = status

    def end_all(self) -> int:
        """Kill whatever is left, however it detached itself. Returns the task's wait status."""
        with suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)
        self._reap(0)
        assert self._status is not None
        return self._status


class _ChildAlarm:
    """A descriptor that becomes readable when a child ends."""

    def __init__(self) -> None:
        self.reader, self._writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._writer, warn_on_full_buffer=False)

    def close(self) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.close(self.reader)
        os.close(self._writer)


def run(request: dict[str, Any], setup: dict[str, Any], host: int, leave_host: Callable[[], None]) -> dict[str, Any]:
    output, events, alarm = Capture(setup["output_bytes"]), Capture(request["event_bytes"]), _ChildAlarm()
    monitor = InterferenceMonitor(request, setup)
    kills, began = usage.kernel_kills(), time.monotonic()
    pid = os.fork()
    if not pid:
        try:
            leave_host()
            alarm.close()
            os.close(output.reader)
            os.close(events.reader)
            monitor.hand_over()
            task.become(request, setup, output.writer, events.writer)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(output.writer)
    os.close(events.writer)
    watch = LimitWatch(pid, setup, request["timeout"], monitor)
    limit = watch.until_end(output, events, alarm.reader, host)
    seconds = time.monotonic() - began
    monitor.last_look(pid, limit)
    status = watch.end_all()
    alarm.close()
    printed, told = output.finish(), events.finish()
    # In the form of the task's own events, and after the cut, so that no flood of those can push them out.
    for number, event in enumerate(monitor.events(limit, status, printed["head"] + printed["tail"])):
        told["tail"] += f"\n1-{number}.{json.dumps(event)}\n"
    monitor.close()
    return {
        "kind": "result",
        "limit": "out-of-memory" if usage.kernel_kills() > kills else limit,
        "status": status,
        "seconds": seconds,
        "peak_mb": watch.peak_kb // 1024,
        "output": printed,
        "events": told,
    }
