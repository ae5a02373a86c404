"""Stands in for `torchrun` on one machine. It forks the ranks, so that each has the cell's settings."""

from __future__ import annotations

import os
import signal
import sys
import time
from contextlib import suppress

from reprobot_harness.processes.identity import ProcessEvents

# After one rank has failed, the others get this long to fail in their own way.
_GRACE_SECONDS = 1.0
_POLL_SECONDS = 0.02


def fork_ranks(count: int, events: ProcessEvents) -> int:
    """Return its rank in each new process. The calling process waits for them, and exits as the first that failed."""
    pids = set()
    for rank in range(count):
        pid = os.fork()
        if not pid:
            _set_variables(rank, count)
            _use_one_thread()
            events.introduce("rank", rank)
            return rank
        pids.add(pid)
    exit_code = _wait_for(pids, events)
    events({"unraised": 0})
    sys.exit(exit_code)


def _set_variables(rank: int, count: int) -> None:
    os.environ.update(dict.fromkeys(("RANK", "LOCAL_RANK", "ROLE_RANK"), str(rank)))
    os.environ.update(dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE", "ROLE_WORLD_SIZE"), str(count)))


def _use_one_thread() -> None:
    """Do as `torchrun` does where it starts several ranks."""
    os.environ["OMP_NUM_THREADS"] = "1"
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)


def _wait_for(pids: set[int], events: ProcessEvents) -> int:
    failure, deadline = 0, float("inf")
    while pids and time.monotonic() < deadline:
        pid, status = os.waitpid(-1, os.WNOHANG if failure else 0)
        if not pid:
            time.sleep(_POLL_SECONDS)
            continue
        pids.discard(pid)
        exit_code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        events.child_ended(pid, exit_code)
        if exit_code and not failure:
            failure, deadline = max(exit_code, 1), time.monotonic() + _GRACE_SECONDS
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return failure
