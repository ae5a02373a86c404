"""Carries a cell's seeds, settings and watcher into each process that `multiprocessing` starts.

That covers `mp.spawn` and DataLoader workers. A forked child inherits all three. A spawned one is a new interpreter,
which sets them up again before it loads the script.
"""

from __future__ import annotations

import functools
import itertools
import os
import random
import sys
from typing import Any, Callable, NamedTuple

import reprobot_harness
from reprobot_harness.instrumentation.watcher import Watcher
from reprobot_harness.processes.identity import ProcessEvents
from reprobot_harness.processes.process_groups import refuse_ranks
from reprobot_harness.settings.hooks import after_import
from reprobot_harness.settings.seeds import seed_of_child
from reprobot_harness.supervisor import stacks, task

_ROOT = os.path.dirname(os.path.dirname(reprobot_harness.__file__))
_RESUME = f"import sys; sys.path.append({_ROOT!r}); from reprobot_harness.entries.cell import resume; resume(*state)"


class FollowedCell(NamedTuple):
    payload: dict[str, Any]
    events: ProcessEvents
    watcher: Watcher
    # Reports what is known only when a process has run its code.
    finish: Callable[[], None]


def follow_children(cell: FollowedCell) -> None:
    numbers = _ChildNumbers()
    after_import("multiprocessing.process", lambda module: _watch_processes(module.BaseProcess, cell, numbers))
    after_import("multiprocessing.spawn", lambda module: _prepare_spawned(module, cell, numbers))
    for name in ("popen_fork", "popen_forkserver"):
        after_import(f"multiprocessing.{name}", lambda module: _watch_exits(module.Popen, cell.events))


class _ChildNumbers:
    """Counts the children in the order of their starts, which is the same in every run."""

    def __init__(self) -> None:
        self._count = itertools.count()
        self.latest = 0

    def advance(self) -> int:
        self.latest = next(self._count)
        return self.latest


def _role_of(process: Any) -> tuple[str, int]:
    target = getattr(process, "_target", None)
    name = f"{getattr(target, '__module__', '')}.{getattr(target, '__name__', '')}"
    if name == "torch.multiprocessing.spawn._wrap":
        return "rank", process._args[1]
    if name == "torch.utils.data._utils.worker._worker_loop":
        return "worker", process._args[target.__code__.co_varnames.index("worker_id")]  # type: ignore[union-attr]
    return "process", process._reprobot_number


def _watch_processes(process_class: Any, cell: FollowedCell, numbers: _ChildNumbers) -> None:
    start, bootstrap = process_class.start, process_class._bootstrap

    @functools.wraps(start)
    def numbered_start(self: Any) -> None:
        self._reprobot_number = numbers.advance()
        role, number = _role_of(self)
        if role == "rank":
            refuse_ranks(number + 1, cell.payload, cell.events)
        start(self)

    @functools.wraps(bootstrap)
    def watched_bootstrap(self: Any, *arguments: Any, **keywords: Any) -> Any:
        role, number = _role_of(self)
        cell.events.introduce(role, number)
        if os.getpid() != loaded_in:
            # A fork keeps the generators of torch and numpy. Python draws a new seed for its own.
            random.seed(seed_of_child(cell.payload["seed"], self._reprobot_number))
        if role == "rank":
            # Torch's own wrapper would catch the error before we see it.
            self._args = (_watched(self._args[0], cell), *self._args[1:])
        elif role == "process":
            self.run = _watched(self.run, cell)
        return bootstrap(self, *arguments, **keywords)

    loaded_in = os.getpid()
    process_class.start, process_class._bootstrap = numbered_start, watched_bootstrap


def _watched(function: Callable[..., Any], cell: FollowedCell) -> Callable[..., Any]:
    def watched(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            cell.watcher.raised(error, caught=False)
            raise
        finally:
            cell.watcher.finish()
            cell.finish()
            task.flush()

    return watched


def _watch_exits(popen_class: Any, events: ProcessEvents) -> None:
    poll = popen_class.poll

    @functools.wraps(poll)
    def watched_poll(self: Any, *arguments: Any) -> Any:
        was_running = self.returncode is None
        exit_code = poll(self, *arguments)
        if was_running and exit_code is not None:
            events.child_ended(self.pid, exit_code)
        return exit_code

    popen_class.poll = watched_poll


def _prepare_spawned(spawn: Any, cell: FollowedCell, numbers: _ChildNumbers) -> None:
    get_data = spawn.get_preparation_data

    def get_preparation_data(name: str) -> dict[str, Any]:
        payload = {**cell.payload, "seed": seed_of_child(cell.payload["seed"], numbers.latest)}
        return {**get_data(name), "reprobot": _Resumption(payload, cell.watcher.script.path, cell.events.first_pid)}

    spawn.get_preparation_data = get_preparation_data


class _Resumption:
    """Calls the cell's `resume` as it is unpickled, which is the first thing that a spawned child does."""

    def __init__(self, payload: dict[str, Any], path: str, first_pid: int) -> None:
        self._state = ({**payload, "name": path}, first_pid)

    def __reduce__(self) -> tuple[Any, ...]:
        share = sys.modules["multiprocessing.reduction"].DupFd
        return exec, (_RESUME, {"state": (*self._state, share(task.event_channel()), share(stacks.DESCRIPTOR))})
