"""Tells the host which process an event or a printed line comes from."""

from __future__ import annotations

import io
import os
import signal
import sys
from typing import Any, Callable

# A launcher ends the other ranks with these once one has failed, so they are no crash.
_SENT_ON_PURPOSE = (signal.SIGTERM, signal.SIGKILL, signal.SIGINT)


class ProcessEvents:
    """The `emit` of a cell. In any process but the first, it adds the process id to each event."""

    def __init__(self, emit: Callable[[dict[str, Any]], None], first_pid: int) -> None:
        self.first_pid = first_pid
        self._emit = emit
        self._getpid = os.getpid

    def __call__(self, event: dict[str, Any]) -> None:
        pid = self._getpid()
        self._emit(event if pid == self.first_pid else {"pid": pid, **event})

    def introduce(self, role: str, number: int) -> None:
        """Say that this process is that "rank", "worker" or "process". A rank marks the lines that it prints."""
        if self._getpid() == self.first_pid:
            return
        self({"child": {"role": role, "number": number}})
        if role == "rank" and sys.stdout is sys.__stdout__:
            sys.stdout = io.TextIOWrapper(_MarkedLines(number), "utf-8", "backslashreplace", write_through=True)

    def child_ended(self, pid: int, exit_code: int) -> None:
        """Report a child's crash. `exit_code` is negative for a signal."""
        if exit_code < 0 and -exit_code not in _SENT_ON_PURPOSE:
            self._emit({"pid": pid, "crashed": -exit_code})


class _MarkedLines(io.RawIOBase):
    """Standard output, with `[rank0]: ` before each line, as torch puts it before a rank's traceback."""

    name = "<stdout>"

    def __init__(self, rank: int) -> None:
        self._mark = f"[rank{rank}]: ".encode()
        self._is_at_line_start = True
        self._unfinished = b""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        # One write for each line, so that the lines of two ranks do not mix.
        *lines, self._unfinished = (self._unfinished + bytes(data)).split(b"\n")
        for line in lines:
            self._send(line + b"\n")
        return len(data)

    def flush(self) -> None:
        unfinished, self._unfinished = self._unfinished, b""
        if unfinished:
            self._send(unfinished)

    def _send(self, text: bytes) -> None:
        os.write(1, self._mark * self._is_at_line_start + text)
        self._is_at_line_start = text.endswith(b"\n")
