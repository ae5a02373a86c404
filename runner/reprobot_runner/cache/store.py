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
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import platformdirs

from reprobot_core.errors import Fault
from reprobot_runner import cancellation
from reprobot_runner.cache import manifest

_LAYOUT = "v1"
_NEARLY_FULL = 4 << 20
_RETRY_SECONDS = 0.02


class CacheFault(Fault):
    """The cache's disk is full or cannot be written, so no other source would fare better."""


@dataclass(frozen=True)
class _Seal:
    copy: str
    # A download folder keeps changing, and has none.
    files: manifest.Listing | None


def default_root() -> Path:
    return Path(os.environ.get("REPROBOT_CACHE") or platformdirs.user_cache_path("reprobot"))


class Cache:
    def __init__(self, limit_gb: int = 60, root: Path | None = None, checks_once: bool = False) -> None:
        """With `checks_once`, a folder's files are compared with its seal only the first time that it is opened."""
        self._checked: set[Path] | None = set() if checks_once else None
        self.limit = limit_gb << 30
        self.root = (root or default_root()).expanduser().resolve()
        self._slots = self.root / _LAYOUT

    @contextmanager
    def entry(self, key: str, build: Callable[[Path], None]) -> Iterator[Path]:
        """Yield the folder for `key`, safe from eviction meanwhile. If it is not cached, `build` fills an empty one."""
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
        """Yield the folder for `key` like `entry`, or None if it is not cached."""
        with ExitStack() as held:
            folder = None
            if os.path.exists(self._slot(key) / "seal.json"):
                with self._gate(key) as slot:
                    folder = self._open(slot, held)
            yield folder

    @contextmanager
    def downloads(self, tool: str) -> Iterator[Path]:
        """Yield a download folder for a tool that locks its own files. It counts towards the cap, like an entry."""
        key = f"downloads-{tool}"
        with ExitStack() as held:
            with self._gate(key) as slot:
                folder = self._open(slot, held)
                if folder is None:
                    folder = _new_copy(slot, held)
                    _write_seal(slot, _Seal(folder.name, None))
            try:
                yield folder
            finally:
                (slot / f"{folder.name}.usage").unlink(missing_ok=True)

    @contextmanager
    def exclusive(self, key: str) -> Iterator[None]:
        """Keep every other thread and job that uses this key waiting until the block ends."""
        with self._gate(key):
            yield

    def forget(self, key: str) -> None:
        """Drop the entry, so that its next use builds it again. Its present users keep their copy."""
        with self._gate(key) as slot:
            (slot / "seal.json").unlink(missing_ok=True)
            _sweep(slot)

    def forget_downloads(self, tool: str = "*") -> None:
        for path in self._slots.glob(f"downloads-{tool}-*/seal.json"):
            if (seal := _read_seal(path.parent)) and seal.files is None:
                path.unlink(missing_ok=True)

    def size(self) -> int:
        return manifest.total(self._usages().values())

    def evict(self) -> None:
        """Remove what killed builders left, then the longest unused folders until the rest fit the cap."""
        for slot in self._slots.glob("*/"):
            with suppress(OSError), _locked(slot / "gate", fcntl.LOCK_EX | fcntl.LOCK_NB):
                _sweep(slot)
        usages = self._usages()
        for slot in sorted(usages, key=_last_used):
            if manifest.total(usages.values()) <= self.limit:
                return
            if _remove_if_idle(slot):
                del usages[slot]

    def _usages(self) -> dict[Path, manifest.Usage]:
        return {slot: usage for slot in self._slots.glob("*/") if (usage := _usage(slot))}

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
        if not manifest.is_intact(folder, {} if folder in (self._checked or ()) else seal.files or {}):
            (slot / "seal.json").unlink(missing_ok=True)
            # Entries are hard-linked to the downloads, which therefore share the damage.
            self.forget_downloads()
            return None
        if self._checked is not None:
            self._checked.add(folder)
        held.enter_context(_locked(slot / f"{seal.copy}.lock", fcntl.LOCK_SH))
        os.utime(slot / "gate")
        return folder

    def _build(self, slot: Path, held: ExitStack, build: Callable[[Path], None]) -> Path:
        _sweep(slot)
        self.evict()
        folder = _new_copy(slot, held)
        try:
            build(folder)
            _write_seal(slot, _Seal(folder.name, manifest.publish(folder)))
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
        # It polls, since a thread that waits in the kernel cannot be cancelled.
        while True:
            try:
                fcntl.flock(file, mode | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if mode & fcntl.LOCK_NB:
                    raise
            cancellation.check()
            time.sleep(_RETRY_SECONDS)
        yield


def _new_copy(slot: Path, held: ExitStack) -> Path:
    folder = slot / secrets.token_hex(4)
    held.enter_context(_locked(slot / f"{folder.name}.lock", fcntl.LOCK_SH))
    folder.mkdir()
    os.utime(slot / "gate")
    return folder


def _read_seal(slot: Path) -> _Seal | None:
    try:
        stored = json.loads((slot / "seal.json").read_bytes())
        seal = _Seal(stored["copy"], stored["files"])
        is_sound = seal.copy.isalnum() and isinstance(seal.files, dict | None)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    return seal if is_sound else None


def _write_seal(slot: Path, seal: _Seal) -> None:
    for earlier in slot.glob("*.usage"):
        earlier.unlink(missing_ok=True)
    (slot / "seal.new").write_text(json.dumps(vars(seal)))
    (slot / "seal.new").replace(slot / "seal.json")


def _usage(slot: Path) -> manifest.Usage | None:
    """Return the disk usage of the slot's sealed copy. It is stored beside the copy, since measuring takes seconds."""
    for path in slot.glob("*.usage"):
        with suppress(OSError, ValueError, TypeError):
            return manifest.Usage(**json.loads(path.read_bytes()))
    seal = _read_seal(slot)
    if seal is None:
        return None
    usage = manifest.measure(slot / seal.copy)
    with suppress(OSError):
        (slot / f"{seal.copy}.usage").write_text(json.dumps(asdict(usage)))
    return usage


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
            (slot / f"{copy}.usage").unlink(missing_ok=True)
            (slot / f"{copy}.lock").unlink()


def _remove_if_idle(slot: Path) -> bool:
    with suppress(OSError), _locked(slot / "gate", fcntl.LOCK_EX | fcntl.LOCK_NB):
        if seal := _read_seal(slot):
            with _locked(slot / f"{seal.copy}.lock", fcntl.LOCK_EX | fcntl.LOCK_NB):
                (slot / "seal.json").unlink()
            _sweep(slot)
            return True
    return False
