"""Runs a task in its own process, from the fork or the start of a new interpreter to its exit."""

from __future__ import annotations

import atexit
import builtins
import fcntl
import functools
import gc
import importlib
import itertools
import json
import os
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any, Callable, NoReturn

from reprobot_harness.supervisor import hardening, preloading, stacks

# Pipes keep a write of up to 4096 bytes whole, whoever else is writing.
_PIECE = 4000
# Clear of the descriptors that a script opens, or closes by number.
_HIGH_DESCRIPTOR = 200
# Where a new interpreter finds its request.
_REQUEST_DESCRIPTOR = 199
_channels: list[int] = []


def become(request: dict[str, Any], setup: dict[str, Any], output: int, events: int) -> NoReturn:
    """Turn the supervisor's child into the task."""
    os.setsid()
    os.dup2(output, 1)
    os.dup2(output, 2)
    channel = fcntl.fcntl(events, fcntl.F_DUPFD_CLOEXEC, _HIGH_DESCRIPTOR)
    os.close(output)
    os.close(events)
    hardening.relax()
    # When memory runs out, the kernel is to pick the task and not the supervisor.
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    os.environ.update(request["variables"])
    if not setup["preload"]:
        _start_interpreter(request, setup["start"], channel)
    preloading.reseed()
    built_in = set(vars(builtins))
    _finish(_call(request, channel), built_in)


def _start_interpreter(request: dict[str, Any], start: list[str], channel: int) -> NoReturn:
    with tempfile.TemporaryFile("w+", dir="/dev/shm") as file:
        json.dump({**request, "channel": channel}, file)
        file.seek(0)
        os.dup2(file.fileno(), _REQUEST_DESCRIPTOR)
    os.set_inheritable(channel, True)
    os.execv(start[0], start)


def resume() -> NoReturn:
    """Run the task in a new interpreter, which ends by Python's own full teardown."""
    with open(_REQUEST_DESCRIPTOR) as file:
        request = json.load(file)
    os.set_inheritable(request["channel"], False)
    sys.exit(_call(request, request["channel"]))


def emitter(channel: int) -> Callable[[dict[str, Any]], None]:
    """Return `emit`, which writes an event as lines of a tag, `+` or a final `.`, and a piece, so it needs no lock."""
    # Bound now, since a script may patch these modules.
    write, getpid, encode = os.write, os.getpid, json.JSONEncoder(separators=(",", ":")).encode
    numbers = itertools.count()
    _channels.append(channel)

    def emit(event: dict[str, Any]) -> None:
        text, tag = encode(event), f"{getpid()}-{next(numbers)}"
        # A script may have closed the channel, which must not change how it ends.
        with suppress(OSError):
            for start in range(0, len(text), _PIECE):
                mark = "+" if start + _PIECE < len(text) else "."
                write(channel, f"{tag}{mark}{text[start : start + _PIECE]}\n".encode())

    return emit


def event_channel() -> int:
    """Return the descriptor that this process's events go to, so that a child can be given it."""
    return _channels[-1]


def _call(request: dict[str, Any], channel: int) -> int:
    stacks.dump_on_signals()
    try:
        entry = importlib.import_module(f"reprobot_harness.entries.{request['entry']}")
        code = entry.main(request["payload"], emitter(channel))
    except SystemExit as leaving:
        code = leaving.code
    except BaseException:
        sys.excepthook(*sys.exc_info())
        return 1
    return exit_code(code)


def exit_code(code: object) -> int:
    """Return the exit code that `sys.exit(code)` gives, and print a message as it does."""
    if code is None or isinstance(code, int):
        return (code or 0) & 0xFF
    print(code, file=sys.stderr)
    return 1


def _finish(code: int, built_in: set[str]) -> NoReturn:
    """Exit as an interpreter does, but without tearing down the preloaded modules."""
    drop_main = functools.partial(_drop_main, built_in)
    steps = (threading._shutdown, atexit._run_exitfuncs, flush, drop_main, flush)  # type: ignore[attr-defined]
    for step in steps:
        with suppress(BaseException):
            step()
    os._exit(code)


def _drop_main(built_in: set[str]) -> None:
    """Release the script's objects, so that their finalizers run and its open files are flushed."""
    for name in set(vars(builtins)) - built_in:
        delattr(builtins, name)
    sys.modules.pop("__main__", None)
    gc.collect()


def flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(Exception):
            stream.flush()  # type: ignore[union-attr]
    hardening.libc.fflush(None)
