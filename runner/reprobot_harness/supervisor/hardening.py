"""Protects the supervisor from its tasks, although they share its user.

The kernel drops a signal to process 1 that has no handler, SIGKILL and SIGSTOP included. A process that is not
dumpable hides its memory and descriptors. What a task can still change is noticed by `inheritable_state`.
"""

from __future__ import annotations

import ctypes
import os
import resource
import signal
from typing import Any

from reprobot_harness.supervisor.usage import read

libc = ctypes.CDLL(None, use_errno=True)

_SET_DUMPABLE = 4
_SET_SECCOMP = 22
_SET_NO_NEW_PRIVS = 38
_FILTER_MODE = 2


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def _prctl(option: int, first: int, second: int = 0) -> None:
    if libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))):
        raise OSError(ctypes.get_errno(), f"prctl({option}) failed")


def harden(setup: dict[str, Any]) -> None:
    """Apply the seccomp filter and the limits. Call it before any thread starts: a filter binds only later threads."""
    _prctl(_SET_DUMPABLE, 0)
    _prctl(_SET_NO_NEW_PRIVS, 1)
    instructions = bytes.fromhex(setup["seccomp"])
    program = _Filter(len(instructions) // 8, instructions)
    _prctl(_SET_SECCOMP, _FILTER_MODE, ctypes.addressof(program))
    os.umask(0o022)
    # A dump would go to the host's core handler. The kernel skips a piped one only at this odd limit.
    core = min(1, resource.getrlimit(resource.RLIMIT_CORE)[1] & 0xFFFF)
    resource.setrlimit(resource.RLIMIT_CORE, (core, core))
    if setup["limit_user_processes"]:
        resource.setrlimit(resource.RLIMIT_NPROC, (setup["processes"], setup["processes"]))
    # Whatever the host ignored or blocked, a task starts as from a terminal.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGPIPE, signal.SIGXFSZ}:
        signal.signal(number, signal.SIG_DFL)


def relax() -> None:
    """Make a task's process dumpable and interruptible again, once it holds nothing of the supervisor's."""
    _prctl(_SET_DUMPABLE, 1)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def inheritable_state() -> tuple[object, ...]:
    """Return the state, other than files, that a task could change and the next task would inherit."""
    tcp = next((line.split() for line in read("/proc/net/sockstat").splitlines() if line.startswith("TCP:")), [])
    return (
        os.sched_getaffinity(0),
        os.sched_getscheduler(0),
        os.getpriority(os.PRIO_PROCESS, 0),
        [read(f"/proc/sysvipc/{kind}") for kind in ("shm", "sem", "msg")],
        # Under an ordinary user, the sandbox's terminals belong to that user.
        [os.access(path, mode) for path in ("/dev/pts", "/dev/pts/ptmx") for mode in (os.R_OK, os.W_OK, os.X_OK)],
        # Closed connections keep their ports for a minute.
        tcp[tcp.index("tw") + 1] if "tw" in tcp else "",
    )
