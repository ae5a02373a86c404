"""Restores the folders that a task can write to, so that each task finds them the same."""

from __future__ import annotations

import os
import re
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reprobot_harness.supervisor.usage import read

_ROOTS = ("/tmp", "/dev/shm", "/dev/mqueue")
# Larger files of the compile cache, such as precompiled headers, are linked to their read-only original.
_MOST_COPIED = 256 * 1024


def _mount_points() -> set[str]:
    escaped = (line.split(" ")[4] for line in read("/proc/self/mountinfo").split("\n") if line)
    plain = (re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), path) for path in escaped)
    return {os.fsdecode(path.encode("latin-1")) for path in plain}


def _copy_or_link(source: str, target: str) -> None:
    if os.path.getsize(source) > _MOST_COPIED:
        os.symlink(source, target)
    else:
        shutil.copy(source, target)


def _identity(folder: str) -> tuple[object, ...]:
    found = os.lstat(folder)
    try:
        attributes = os.listxattr(folder)
    except OSError:
        attributes = []
    return found.st_dev, found.st_ino, found.st_mode, attributes


def _remove(path: str) -> None:
    if stat.S_ISDIR(os.lstat(path).st_mode):
        os.chmod(path, 0o700)
        for name in os.listdir(path):
            _remove(os.path.join(path, name))
        os.rmdir(path)
    else:
        os.unlink(path)


class Scratch:
    def __init__(self, setup: dict[str, Any]) -> None:
        self._work = setup["work"]
        self._mounts = _mount_points()
        roots = [root for root in _ROOTS if root in self._mounts]
        # An environment may lie under /tmp. The folders that lead to it stay, and are checked instead.
        ways = {str(parent) for mount in self._mounts for parent in Path(mount).parents}
        below = {way for way in ways - self._mounts if way.startswith(tuple(f"{root}/" for root in roots))}
        disks = {os.lstat(root).st_dev for root in roots}
        self._fixed = {folder: _identity(folder) for folder in (*roots, *below) if os.lstat(folder).st_dev in disks}
        self._template: list[tuple[str, int, bytes]] = []
        for folder in (self._work, os.environ["HOME"]):
            os.makedirs(folder, exist_ok=True)
        if setup["compile_cache"]:
            for primed in Path(setup["compile_cache"]).iterdir():
                shutil.copytree(primed, f"/tmp/{primed.name}", copy_function=_copy_or_link, dirs_exist_ok=True)
        os.chdir(self._work)

    def _loose(self) -> Iterator[str]:
        for folder in self._fixed:
            for name in os.listdir(folder):
                path = os.path.join(folder, name)
                if path not in self._fixed and path not in self._mounts:
                    yield path

    def remember(self) -> None:
        """Record the present contents, with the files that imports made, as the state that every task starts from."""
        paths = list(self._loose())
        for path in paths:
            mode = os.lstat(path).st_mode
            if stat.S_ISDIR(mode):
                self._template.append((path, mode, b""))
                paths.extend(os.path.join(path, name) for name in os.listdir(path))
            elif stat.S_ISLNK(mode):
                self._template.append((path, mode, os.fsencode(os.readlink(path))))
            elif stat.S_ISREG(mode):
                self._template.append((path, mode, Path(path).read_bytes()))

    def add(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = Path(self._work, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode(errors="replace"))

    def reset(self) -> None:
        """Restore the recorded contents. Call it when no task's process is alive. Any error ends the sandbox."""
        if any(_identity(folder) != identity for folder, identity in self._fixed.items()):
            raise OSError("a task changed a folder that cannot be made anew")
        for path in self._loose():
            _remove(path)
        for path, mode, content in self._template:
            if stat.S_ISDIR(mode):
                os.mkdir(path, stat.S_IMODE(mode))
            elif stat.S_ISLNK(mode):
                os.symlink(content, path)
            else:
                with open(os.open(path, os.O_WRONLY | os.O_CREAT, stat.S_IMODE(mode)), "wb") as file:
                    file.write(content)
        os.chdir(self._work)
