"""Reads from /proc what the sandbox's processes use."""

from __future__ import annotations

import os
import re

_KB = re.compile(r"(?m)^(\w+):\s+(\d+)")
# What the kernel spends on an empty file.
_INODE_KB = 1


def read(path: str) -> str:
    """Return the file's text, or "" if it is gone or hidden, as a process's files may be at any moment."""
    try:
        with open(path, "rb") as file:
            return file.read().decode("latin-1")
    except OSError:
        return ""


def figures(path: str) -> dict[str, int]:
    return {name: int(value) for name, value in _KB.findall(read(path))}


def _living_thread(pid: str) -> tuple[str, dict[str, int]]:
    """Return the /proc folder and status of a living thread: a first thread that has ended shows no memory."""
    folder = f"/proc/{pid}"
    status = figures(f"{folder}/status")
    if "VmRSS" not in status and status.get("Threads", 0) > 1:
        try:
            folder = f"{folder}/task/{os.listdir(f'{folder}/task')[-1]}"
        except (OSError, IndexError):
            return folder, status
        status = figures(f"{folder}/status")
    return folder, status


def _unmapped_kb() -> int:
    """Return the size of shared memory, which stays allocated even while no process maps it."""
    shm = os.statvfs("/dev/shm")
    segments = [line.split() for line in read("/proc/sysvipc/shm").splitlines()[1:]]
    return ((shm.f_blocks - shm.f_bfree) * shm.f_frsize + sum(int(segment[-2]) for segment in segments)) // 1024


def _files_kb() -> int:
    return sum((disk.f_files - disk.f_ffree) * _INODE_KB for disk in map(os.statvfs, ("/tmp", "/dev/shm")))


def _pids() -> set[str]:
    return {name for name in os.listdir("/proc") if name.isdigit()}


def cpu_seconds() -> float:
    """Return the processor time of the task's living processes and of the children that they have waited for."""
    times = (read(f"/proc/{pid}/stat").rpartition(")")[2].split()[11:15] for pid in _pids() - {"1"})
    return sum(int(ticks) for four in times for ticks in four) / os.sysconf("SC_CLK_TCK")


class ProcessSnapshot:
    """All processes at one moment. The supervisor counts too, since a new process would have imported torch itself."""

    def __init__(self) -> None:
        self.pids = _pids()
        self._processes = [_living_thread(pid) for pid in self.pids]
        self.threads = sum(status.get("Threads", 1) for _, status in self._processes)

    def memory_kb(self, exact: bool) -> int:
        """Return the memory in use. Unless `exact`, it is a cheap upper bound that counts shared pages repeatedly."""
        private = shared = 0
        for folder, status in self._processes:
            shares = figures(f"{folder}/smaps_rollup") if exact else {}
            if exact and not shares:
                # Either it hides its maps, or it has ended meanwhile and others now carry its share.
                status = figures(f"{folder}/status")  # noqa: PLW2901
            private += shares.get("Pss_Anon", status.get("RssAnon", status.get("VmRSS", 0)))
            private += shares.get("SwapPss", status.get("VmSwap", 0))
            shared += shares.get("Pss_Shmem", status.get("RssShmem", 0))
        return private + max(shared, _unmapped_kb()) + _files_kb()


def kernel_kills() -> int:
    """Return how many processes the kernel has killed in the sandbox's cgroup for lack of memory."""
    text = read("/sys/fs/cgroup/memory.events") or read("/sys/fs/cgroup/memory/memory.oom_control")
    found = re.search(r"(?m)^oom_kill (\d+)", text)
    return int(found[1]) if found else 0
