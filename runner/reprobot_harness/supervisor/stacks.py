"""Learns where a task stood when it crashed or hit the time limit, from the stacks that `faulthandler` writes."""

from __future__ import annotations

import faulthandler
import os
import re
import signal
import time
from contextlib import suppress
from typing import NamedTuple

# The task's descriptor for the stacks, clear of those that a script opens.
DESCRIPTOR = 198
# Asks for the stacks. A process without the handler ignores this signal.
_REQUEST = signal.SIGURG
_WAIT_SECONDS = 0.5
_MOST_BYTES = 1 << 20

_THREAD = re.compile(r"(?m)^(Current thread|Thread) 0x[0-9a-f]+ .*\n((?:  .*\n)*)")
_FRAME = re.compile(r'(?m)^  File "(.*)", line (\d{1,9}) in (.*)')
_COMPILING = re.compile(
    r"/torch/(_dynamo/(convert_frame|symbolic_convert|output_graph|variables/)"
    r"|_inductor/(graph|scheduler|lowering|ir|cpp_builder|async_compile|codegen/|fx_passes/)"
    r"|_inductor/compile_fx\.py:\w*compile|_inductor/codecache\.py:(?!__call__)"
    r"|fx/experimental/(proxy_tensor|symbolic_shapes)|export/_trace|utils/cpp_extension)"
)


class Frame(NamedTuple):
    file: str
    line: int
    function: str


def dump_on_signals() -> None:
    """Have the task's process write its stacks at a fatal signal, and when the supervisor asks."""
    os.set_inheritable(DESCRIPTOR, False)
    # With PYTHONFAULTHANDLER set, they belong in the output.
    if not faulthandler.is_enabled():
        faulthandler.enable(DESCRIPTOR)
    faulthandler.register(_REQUEST, DESCRIPTOR)


def request(pid: int, file: int) -> str:
    """Have a process write its stacks to `file`, and return what it has written after a moment."""
    start = size = os.fstat(file).st_size
    with suppress(ProcessLookupError):
        os.kill(pid, _REQUEST)
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.02)
        size, before = os.fstat(file).st_size, size
        if start < size == before:
            break
    return os.pread(file, _MOST_BYTES, start).decode(errors="replace")


def written(file: int) -> str:
    return os.pread(file, _MOST_BYTES, max(0, os.fstat(file).st_size - _MOST_BYTES)).decode(errors="replace")


def parse(text: str) -> list[Frame]:
    """Return the frames, innermost first, of the thread that took the signal and then of the main thread."""
    # A child that crashed earlier has written here too.
    threads = _THREAD.findall(text.rpartition("Fatal Python error")[2])
    current = [frames for title, frames in threads if title == "Current thread"]
    # The main thread is listed last.
    chosen = dict.fromkeys([*current[-1:], *(frames for _, frames in threads[-1:])])
    return [Frame(file, int(line), function) for file, line, function in _FRAME.findall("".join(chosen))]


def is_joining(frames: list[Frame]) -> bool:
    """Return whether the interpreter is on its way out, and waiting for threads or child processes."""
    waits = (("/threading.py", "_shutdown"), ("/multiprocessing/util.py", "_exit_function"))
    return any(frame.file.endswith(file) and frame.function == name for frame in frames for file, name in waits)


def is_importing(frames: list[Frame]) -> bool:
    return any(frame.file.startswith("<frozen importlib") for frame in frames)


def is_compiling(frames: list[Frame]) -> bool:
    return any(_COMPILING.search(f"{frame.file}:{frame.function}") for frame in frames)
