"""Packs the kernels that one timed run has compiled, so that the cell's next run need not compile them again."""

from __future__ import annotations

import base64
import io
import os
import zipfile
from pathlib import Path
from typing import Any

# They travel as one event, which must fit well within a task's events.
_MOST_CHARACTERS = 700_000
_LARGEST_FILE = 4 << 20


def _cached_files() -> set[Path]:
    folders = [*Path("/tmp").glob("torchinductor_*"), Path(os.environ["HOME"], ".triton")]
    return {path for folder in folders for path in folder.rglob("*") if path.is_file() and not path.is_symlink()}


def unpack_kernels(options: dict[str, Any]) -> set[Path]:
    """Add what an earlier run has packed to the compile cache, and return the files that it held before."""
    primed, packed = _cached_files(), options.get("learnt", {}).get("kernels")
    if packed:
        with zipfile.ZipFile(io.BytesIO(base64.b64decode(packed))) as archive:
            archive.extractall("/", [name for name in archive.namelist() if Path("/", name) not in primed])
    return primed


def pack_kernels(primed: set[Path]) -> str:
    """Return the cache's other files as text; an empty string if there are none or too many."""
    new = [path for path in sorted(_cached_files() - primed) if path.stat().st_size <= _LARGEST_FILE]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in new:
            archive.write(path)
    text = base64.b64encode(buffer.getvalue()).decode()
    return text if new and len(text) <= _MOST_CHARACTERS else ""
