"""Lists a cached folder's files, checks that they are unchanged, and measures their size."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

# Each file's size and time of change, by its name in the folder.
Listing = dict[str, list[int]]

_LARGE = 64 * 1024


@dataclass(frozen=True)
class Usage:
    # Sizes by inode, so that a file which several folders share through hard links counts once.
    large: dict[str, int]
    # All the others together. They are too many to list, and so count in each folder that has them.
    small: int


def measure(folder: Path) -> Usage:
    sizes = {status.st_ino: status.st_size for _, status in _walk(folder)}
    large = {str(inode): size for inode, size in sizes.items() if size >= _LARGE}
    return Usage(large, sum(sizes.values()) - sum(large.values()))


def total(usages: Iterable[Usage]) -> int:
    large: dict[str, int] = {}
    small = 0
    for usage in usages:
        large |= usage.large
        small += usage.small
    return sum(large.values()) + small


def publish(folder: Path) -> Listing:
    """Let every user read the folder and only its owner write it, and list the files that must not change."""
    files = {}
    folder.chmod(0o755)
    for path, status in _walk(folder):
        is_folder = stat.S_ISDIR(status.st_mode)
        mode = 0o755 if is_folder or status.st_mode & 0o100 else 0o644
        if not stat.S_ISLNK(status.st_mode) and stat.S_IMODE(status.st_mode) != mode:
            os.chmod(path, mode)
        # Python may rewrite its bytecode at any time.
        if not is_folder and not path.endswith(".pyc"):
            files[path.removeprefix(f"{folder}/")] = [status.st_size, int(status.st_mtime)]
    return files


def is_intact(folder: Path, files: Listing) -> bool:
    try:
        with ExitStack() as stack:
            opened = os.open(folder, os.O_DIRECTORY)
            stack.callback(os.close, opened)
            for name, expected in files.items():
                status = os.lstat(name, dir_fd=opened)
                if [status.st_size, int(status.st_mtime)] != expected:
                    return False
    except OSError:
        return False
    return True


def _walk(folder: Path | str) -> Iterator[tuple[str, os.stat_result]]:
    """Yield everything below `folder`, following no link. What another process removes meanwhile is left out."""
    waiting = [folder]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as children:
            for child in children:
                try:
                    status = child.stat(follow_symlinks=False)
                except OSError:
                    continue
                yield child.path, status
                if stat.S_ISDIR(status.st_mode):
                    waiting.append(child.path)
