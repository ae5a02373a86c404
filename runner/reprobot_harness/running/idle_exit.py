"""Ends a run whose code has finished while an idle thread or child process keeps the interpreter alive."""

from __future__ import annotations

import os
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import Any, Callable

from reprobot_harness.supervisor import stacks, task, usage

# A thread that is still working may yet show the bug, so only one that has been idle for this long is given up.
IDLE_SECONDS = 3
# The share of one core below which the sandbox counts as idle.
_IDLE_SHARE = 0.02


def exit_when_idle(code: int, emit: Callable[[dict[str, Any]], None]) -> None:
    """Start a thread that exits with `code` once all is idle, if a thread or a child outlives the script."""
    processes = sys.modules.get("multiprocessing.process")
    threads = [
        thread for thread in threading.enumerate() if not thread.daemon and thread is not threading.main_thread()
    ]
    if threads or getattr(processes, "_children", None):
        # At the limit on processes no thread starts, and the time limit ends the run.
        with suppress(RuntimeError):
            threading.Thread(target=_watch, args=(code, emit), daemon=True).start()


def _watch(code: int, emit: Callable[[dict[str, Any]], None]) -> None:
    while True:
        before = usage.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        if abs(usage.cpu_seconds() - before) < _IDLE_SHARE * IDLE_SECONDS and _main_thread_is_joining():
            emit({"interference": "leftover-thread"})
            task.flush()
            os._exit(code & 0xFF)


def _main_thread_is_joining() -> bool:
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    walked = traceback.walk_stack(frame) if frame else ()
    return stacks.is_joining([stacks.Frame(at.f_code.co_filename, line, at.f_code.co_name) for at, line in walked])
