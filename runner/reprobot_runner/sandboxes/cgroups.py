"""Reads this runner's cgroup limits, and makes a memory cgroup for a bubblewrap sandbox where that is allowed."""

import os
import re
import secrets
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

_ROOT = Path("/sys/fs/cgroup")
_MEMORY_LIMITS = ("memory.max", "memory.limit_in_bytes")
# Outlives the runner even if that is killed: it waits for its input to close, and then for the cgroup to empty.
_REMOVER = 'read _; n=0; until rmdir "$0" || [ $((n += 1)) -gt 600 ]; do sleep 0.05; done'


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _own(controller: str) -> Path:
    """Return this process's cgroup: in the controller's own hierarchy (version 1), or else in the unified one."""
    entries = [line.split(":", 2) for line in _read(Path("/proc/self/cgroup")).splitlines()]
    paths = {name: path.lstrip("/") for _, names, path in entries for name in names.split(",")}
    top, path = (_ROOT / controller, paths[controller]) if controller in paths else (_ROOT, paths.get("", ""))
    # A container is shown its own cgroup at the top.
    return top / path if (top / path).is_dir() else top


def cores() -> int:
    """Return how many cores' time this process may use. torch ignores a quota when it sizes its pools."""
    own, most = _own("cpu"), len(os.sched_getaffinity(0))
    for folder in (own, *own.parents):
        words = _read(folder / "cpu.max") or _read(folder / "cpu.cfs_quota_us") + _read(folder / "cpu.cfs_period_us")
        match words.split():
            case [quota, period] if quota.isdigit():
                most = min(most, int(quota) // int(period))
    return max(1, most)


def memory_bytes() -> int:
    """Return how much memory this process may use. A pod sees all of its node's memory, and is given far less."""
    own = _own("memory")
    limits = [_read(folder / name).strip() for folder in (own, *own.parents) for name in _MEMORY_LIMITS]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


def _home() -> Path | None:
    own = _own("memory")
    if (own / "memory.limit_in_bytes").exists():
        return own
    # In version 2, a cgroup that holds processes cannot have limited children. A sibling lies outside what the
    # runner was given, and so outside its limits and its clean-up, unless their parent was delegated to it.
    home = own.parent if _is_delegated(own.parent) else own
    if home != own:
        with suppress(OSError):
            (home / "cgroup.subtree_control").write_text("+memory")
    return home if "memory" in _read(home / "cgroup.subtree_control").split() else None


def _is_delegated(folder: Path) -> bool:
    """Return whether systemd has marked this cgroup as that of a unit with `Delegate=yes`."""
    try:
        return os.getxattr(folder, "user.delegate") == b"1"
    except OSError:
        return False


class Cgroup:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self._unified = (folder / "memory.max").exists()
        self._remover = subprocess.Popen(
            ["/bin/sh", "-c", _REMOVER, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        )

    @property
    def inside(self) -> str:
        """Return the path at which a container would see this cgroup."""
        return str(_ROOT if self._unified else _ROOT / "memory")

    def limit(self, memory_mb: int) -> None:
        most = str(memory_mb << 20)
        (self.folder / ("memory.max" if self._unified else "memory.limit_in_bytes")).write_text(most)
        swap, value = ("memory.swap.max", "0") if self._unified else ("memory.memsw.limit_in_bytes", most)
        # Absent where the kernel keeps no account of swap.
        with suppress(OSError):
            (self.folder / swap).write_text(value)

    def admit(self, pid: int) -> None:
        (self.folder / "cgroup.procs").write_text(str(pid))

    def has_killed(self) -> bool:
        events = _read(self.folder / ("memory.events" if self._unified else "memory.oom_control"))
        return re.search(r"(?m)^oom_kill [1-9]", events) is not None

    def remove(self) -> None:
        self._remover.communicate()


def create(memory_mb: int) -> Cgroup | None:
    home = _home()
    if home is None or not os.access(home / "cgroup.procs", os.W_OK):
        return None
    with suppress(OSError), ExitStack() as on_failure:
        cgroup = Cgroup(home / f"reprobot-{secrets.token_hex(6)}")
        on_failure.callback(cgroup.remove)
        cgroup.limit(memory_mb)
        on_failure.pop_all()
        return cgroup
    return None
