"""Folders that are built once and shared between threads, processes and jobs.

Each key has a slot: a `gate` lock, a `seal.json`, and copies of the folder with a lock each. A copy is built where it
will stay, since environments cannot be moved, and counts only once the seal names it. A rebuild makes a new copy, so
it disturbs neither a user of the old one nor the stray child of a killed builder.
"""

import errno
import fcntl
import hashlib
import json
import os
import re
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import platformdirs

from reprobot_core.errors import Fault

_LAYOUT = "v1"
_NEARLY_FULL = 4 << 20


class CacheFault(Fault):
    """The cache's disk is full or cannot be written, so no other source would fare better."""


@dataclass(frozen=True)
class _Seal:
    copy: str
    size: int
    # Each file's size and time of change. A download folder keeps changing, and has none.
    files: dict[str, list[int]] | None


def default_root() -> Path:
    return Path(os.environ.get("REPROBOT_CACHE") or platformdirs.user_cache_path("reprobot"))


class Cache:
    def __init__(self, limit_gb: int = 60, root: Path | None = None) -> None:
        self.limit = limit_gb << 30
        self.root = (root or default_root()).expanduser().resolve()
        self._slots = self.root / _LAYOUT

    @contextmanager
    def entry(self, key: str, build: Callable[[Path], None]) -> Iterator[Path]:
        """The folder for `key`, safe from eviction until the block ends. `build` fills an empty folder if need be."""
        with ExitStack() as held:
            with self._gate(key) as slot:
                folder = self._open(slot, held)
                is_new = folder is None
                folder = folder or self._build(slot, held, build)
            if is_new:
                self.evict()
            yield folder

    @contextmanager
    def existing(self, key: str) -> Iterator[Path | None]:
        """Like `entry`, but None where that would build."""
        with ExitStack() as held:
            folder = None
            if os.path.exists(self._slot(key) / "seal.json"):
                with self._gate(key) as slot:
                    folder = self._open(slot, held)
            yield folder

    @contextmanager
    def downloads(self, tool: str) -> Iterator[Path]:
        """A folder for a tool that locks its own files. It counts towards the cap, and is evicted like an entry."""
        key = f"downloads-{tool}"
        with ExitStack() as held:
            with self._gate(key) as slot:
                folder = self._open(slot, held)
                if folder is None:
                    folder = _new_copy(slot, held)
                    _write_seal(slot, _Seal(folder.name, 0, None))
            try:
                yield folder
            finally:
                with suppress(CacheFault), self._gate(key) as slot:
                    if (seal := _read_seal(slot)) and seal.copy == folder.name:
                        _write_seal(slot, _Seal(folder.name, _size(folder), None))

    def forget(self, key: str) -> None:
        """The next use builds it again. Those who hold it now keep their copy."""
        with self._gate(key) as slot:
            (slot / "seal.json").unlink(missing_ok=True)
            _sweep(slot)

    def forget_downloads(self, tool: str = "*") -> None:
        for path in self._slots.glob(f"downloads-{tool}-*/seal.json"):
            if (seal := _read_seal(path.parent)) and seal.files is None:
                path.unlink(missing_ok=True)

    def size(self) -> int:
        """Bytes on disk, a file with several hard links counted once."""
        return _size(self._slots)

    def evict(self) -> None:
        """Remove what killed builders left, then the longest unused folders until the rest fit the cap."""
        seals = {}
        for slot in self._slots.glob("*/"):
            with suppress(OSError), _locked(slot / "gate", fcntl.LOCK_EX | fcntl.LOCK_NB):
                _sweep(slot)
            if seal := _read_seal(slot):
                seals[slot] = seal
        # The sum counts shared files twice, but spares us the walk while there is plenty of room.
        if sum(seal.size for seal in seals.values()) <= self.limit:
            return
        excess = self.size() - self.limit
        for slot in sorted(seals, key=_last_used):
            if excess <= 0:
                return
            excess -= _remove_if_idle(slot)

    def _slot(self, key: str) -> Path:
        readable = re.sub(r"[^A-Za-z0-9.]+", "-", key)[:40].strip(".-")
        return self._slots / f"{readable}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"

    @contextmanager
    def _gate(self, key: str) -> Iterator[Path]:
        slot = self._slot(key)
        try:
            for folder in (self.root, self._slots, slot):
                if not folder.is_dir():
                    folder.mkdir(parents=True, exist_ok=True)
                    folder.chmod(0o755)
            with _locked(slot / "gate", fcntl.LOCK_EX):
                yield slot
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise self._full() from error
            raise CacheFault(
                f"The cache at {self.root} cannot be filled: {error}",
                "Set REPROBOT_CACHE to a folder that this user can write.",
            ) from error

    def _full(self) -> CacheFault:
        return CacheFault(
            f"The disk that holds {self.root} is full",
            "Free some space, lower the cache's size cap, or set REPROBOT_CACHE to a folder on a larger disk.",
        )

    def _open(self, slot: Path, held: ExitStack) -> Path | None:
        seal = _read_seal(slot)
        if seal is None:
            return None
        folder = slot / seal.copy
        if not _is_intact(folder, seal):
            (slot / "seal.json").unlink(missing_ok=True)
            # Entries are hard-linked to the downloads, which therefore share the damage.
            self.forget_downloads()
            return None
        held.enter_context(_locked(slot / f"{seal.copy}.lock", fcntl.LOCK_SH))
        os.utime(slot / "gate")
        return folder

    def _build(self, slot: Path, held: ExitStack, build: Callable[[Path], None]) -> Path:
        _sweep(slot)
        self.evict()
        folder = _new_copy(slot, held)
        try:
            build(folder)
            _write_seal(slot, _Seal(folder.name, _size(folder), _publish(folder)))
        except BaseException as error:
            is_full = "No space left on device" in str(error) or shutil.disk_usage(slot).free < _NEARLY_FULL
            held.close()
            _sweep(slot)
            if is_full and isinstance(error, Exception):
                self.forget_downloads()
                self.evict()
                raise self._full() from error
            raise
        return folder


@contextmanager
def _locked(path: Path, mode: int) -> Iterator[None]:
    # flock has a shared mode, tells threads apart, and ends with its process however that dies.
    with open(path, "a+b") as file:
        fcntl.flock(file, mode)
        yield


def _new_copy(slot: Path, held: ExitStack) -> Path:
    folder = slot / secrets.token_hex(4)
    held.enter_context(_locked(slot / f"{folder.name}.lock", fcntl.LOCK_SH))
    folder.mkdir()
    os.utime(slot / "gate")
    return folder


def _read_seal(slot: Path) -> _Seal | None:
    try:
        seal = _Seal(**json.loads((slot / "seal.json").read_bytes()))
        is_sound = seal.copy.isalnum() and isinstance(seal.size, int) and isinstance(seal.files, dict | None)
    except (OSError, ValueError, TypeError, AttributeError):
        return None
    return seal if is_sound else None


def _write_seal(slot: Path, seal: _Seal) -> None:
    (slot / "seal.new").write_text(json.dumps(asdict(seal)))
    (slot / "seal.new").replace(slot / "seal.json")


def _walk(folder: Path | str) -> Iterator[tuple[str, os.stat_result]]:
    """Everything below `folder`, following no link. What another process removes meanwhile is left out."""
    with suppress(OSError), os.scandir(folder) as children:
        for child in children:
            with suppress(OSError):
                yield child.path, child.stat(follow_symlinks=False)
                if child.is_dir(follow_symlinks=False):
                    yield from _walk(child.path)


def _size(folder: Path) -> int:
    return sum({status.st_ino: status.st_size for _, status in _walk(folder)}.values())


def _publish(folder: Path) -> dict[str, list[int]]:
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


def _is_intact(folder: Path, seal: _Seal) -> bool:
    try:
        with ExitStack() as stack:
            opened = os.open(folder, os.O_DIRECTORY)
            stack.callback(os.close, opened)
            for name, expected in (seal.files or {}).items():
                status = os.lstat(name, dir_fd=opened)
                if [status.st_size, int(status.st_mtime)] != expected:
                    return False
    except OSError:
        return False
    return True


def _last_used(slot: Path) -> int:
    try:
        return (slot / "gate").stat().st_mtime_ns
    except OSError:
        return 0


def _sweep(slot: Path) -> None:
    """Remove each copy that is neither sealed nor in use. The caller holds the gate."""
    copies = {path.stem for path in slot.iterdir()} - {"gate", "seal"}
    if len(copies) == 1 and (slot / "seal.json").exists():
        return
    seal = _read_seal(slot)
    for copy in copies - {seal.copy if seal else ""}:
        with suppress(OSError), _locked(slot / f"{copy}.lock", fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(slot / copy, ignore_errors=True)
            (slot / f"{copy}.lock").unlink()


def _remove_if_idle(slot: Path) -> int:
    """The bytes that this set free."""
    with suppress(OSError), _locked(slot / "gate", fcntl.LOCK_EX | fcntl.LOCK_NB):
        if seal := _read_seal(slot):
            with _locked(slot / f"{seal.copy}.lock", fcntl.LOCK_EX | fcntl.LOCK_NB):
                (slot / "seal.json").unlink()
            unshared = [status for _, status in _walk(slot / seal.copy) if status.st_nlink == 1]
            _sweep(slot)
            return sum(status.st_size for status in unshared)
    return 0
