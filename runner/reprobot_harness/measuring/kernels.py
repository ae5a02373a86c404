"""Packs the kernels that one timed run has compiled, so that the cell's next run need not compile them again."""

from __future__ import annotations

import base64
import io
import os
import zipfile
from pathlib import Path

# They travel as one event, which must fit well within a task's events.
_MOST_CHARACTERS = 700_000
_LARGEST_FILE = 4 << 20


def _cached_files() -> set[Path]:
    folders = [*Path("/tmp").glob("torchinductor_*"), Path(os.environ["HOME"], ".triton")]
    return {path for folder in folders for path in folder.rglob("*") if path.is_file() and not path.is_symlink()}


class Kernels:
    def __init__(self, packed: str) -> None:
        """Add what an earlier run has packed to the compile cache."""
        self._primed = _cached_files()
        if packed:
            with zipfile.ZipFile(io.BytesIO(base64.b64decode(packed))) as archive:
                archive.extractall("/", [name for name in archive.namelist() if Path("/", name) not in self._primed])

    def packed(self) -> str:
        """Return the cache's files that no run starts with; an empty string if there are none or too many."""
        new = [path for path in sorted(_cached_files() - self._primed) if path.stat().st_size <= _LARGEST_FILE]
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for path in new:
                archive.write(path)
        text = base64.b64encode(buffer.getvalue()).decode()
        return text if new and len(text) <= _MOST_CHARACTERS else ""
