"""A torch installation, as a sandbox needs to know it."""

from dataclasses import dataclass
from pathlib import Path

from reprobot_core.errors import Fault
from reprobot_core.results import Build


@dataclass(frozen=True)
class Environment:
    build: Build
    # Changes whenever the installation does, so that caches can be keyed by it.
    key: str
    python: Path
    # Host folders that a sandbox shows read-only, each at its own path: the prefix, its base interpreter, overlays.
    folders: tuple[Path, ...]
    # Such as CONDA_PREFIX, and PYTHONPATH for overlays.
    variables: tuple[tuple[str, str], ...] = ()
    # Files in those folders that a sandbox covers, since they may hold a credential.
    hidden: tuple[Path, ...] = ()


class Unavailable(Fault):
    """No source has what was asked for. Nothing is broken, so its cells are `skipped` and not `error`."""
