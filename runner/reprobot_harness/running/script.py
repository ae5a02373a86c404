"""Runs a script as `python script.py` would, with instrumentation."""

from __future__ import annotations

import ast
import builtins
import functools
import os
import sys
import threading
import traceback
import types
from typing import Any, Callable

import reprobot_harness
from reprobot_harness.instrumentation.rewriting import WATCHER, instrument
from reprobot_harness.instrumentation.watcher import Watcher
from reprobot_harness.measuring import Meter
from reprobot_harness.settings.compiler import compile_functions
from reprobot_harness.settings.porting import port_source
from reprobot_harness.supervisor.task import exit_code

_HARNESS = os.path.dirname(reprobot_harness.__file__)


def run_script(payload: dict[str, Any], watcher: Watcher, meter: Meter | None) -> int:
    path = os.path.abspath(payload["name"])
    _watch_hard_exit(watcher)
    try:
        return to_exit_code(
            lambda: exec(_prepare(path, payload, watcher, meter), become_main(path, payload["arguments"])), watcher
        )
    finally:
        watcher.finish()


def load_in_spawned_child(payload: dict[str, Any], watcher: Watcher, meter: Meter | None) -> None:
    """Have `multiprocessing` load the instrumented script in this child, where it would load the file as it is."""
    spawn: Any = sys.modules["multiprocessing.spawn"]
    load_plainly = spawn._fixup_main_from_path

    def load(path: str) -> None:
        if path != watcher.script.path:
            load_plainly(path)
            return
        module = types.ModuleType("__mp_main__")
        vars(module).update(__file__=path, __builtins__=builtins)
        spawn.old_main_modules.append(sys.modules["__main__"])
        sys.modules["__main__"] = sys.modules["__mp_main__"] = module
        exec(_prepare(path, payload, watcher, meter), vars(module))

    spawn._fixup_main_from_path = load


def _watch_hard_exit(watcher: Watcher) -> None:
    """Have `os._exit` report its line first. As the script's last statement, it is an ordinary end."""
    leave, pid = os._exit, os.getpid()

    @functools.wraps(leave)
    def _exit(status: int) -> None:
        lines = [frame.f_lineno for frame in watcher.script.frames()] if os.getpid() == pid else []
        in_main_thread = threading.current_thread() is threading.main_thread()
        if lines and in_main_thread and watcher.script.are_final(lines):
            watcher.finish()
        elif lines:
            watcher.stopped(lines[0])
        leave(status)

    os._exit = _exit  # type: ignore[assignment]


def to_exit_code(program: Callable[[], int | None], watcher: Watcher) -> int:
    """Run `program` and return the exit code that Python would give. A traceback leaves out the harness's frames."""
    try:
        return program() or 0
    except SystemExit as leaving:
        stack = traceback.walk_tb(leaving.__traceback__)
        lines = [line for frame, line in stack if frame.f_code.co_filename == watcher.script.path]
        if not watcher.script.are_final(lines):
            watcher.stopped(lines[-1])
        return exit_code(leaving.code)
    except BaseException as error:
        watcher.raised(error, caught=False)
        _print_traceback(error)
        return 1


def _prepare(path: str, payload: dict[str, Any], watcher: Watcher, meter: Meter | None) -> types.CodeType:
    """Compile the instrumented script. The file and its line numbers stay, since TorchScript and tracebacks read it."""
    with open(path, encoding="utf-8") as file:
        source = file.read()
    tree = ast.parse(source, path)
    watcher.script.index(tree)
    if payload["ported"]:
        port_source(tree, payload["device"], payload["ranks"])
    if payload["compile_all"]:
        compile_functions(tree)
    if meter:
        meter.rewrite(tree, source)
    else:
        watcher.sites = instrument(tree, source)
        setattr(builtins, WATCHER, watcher)
    return compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)


def become_main(path: str, arguments: list[str]) -> dict[str, Any]:
    module = types.ModuleType("__main__")
    module.__dict__.update(__file__=path, __builtins__=builtins)
    # The old `__main__` is still running, and would lose its globals with its last reference.
    sys.modules["__harness_main__"] = sys.modules["__main__"]
    sys.modules["__main__"] = module
    sys.argv = [path, *arguments]
    sys.path.insert(0, os.path.dirname(path))
    return module.__dict__


def _print_traceback(error: BaseException) -> None:
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(_HARNESS)]
    print("".join(summary.format()), end="", file=sys.stderr)
