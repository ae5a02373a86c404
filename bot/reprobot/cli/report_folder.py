"""Finds the report files in a folder, and names them."""

import os
from collections import Counter
from pathlib import Path

from reprobot_core.errors import Fault

_SUFFIXES = (".md", ".markdown", ".txt", ".py", "")


def reports_in(folder: Path) -> tuple[dict[str, Path], int]:
    """Return the reports by name, and how many other entries the folder has. Hidden files count as neither."""
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise Fault(f"Cannot read {folder}: {error.strerror}", "Check the path.") from None
    paths = [path for path in entries if path.suffix.lower() in _SUFFIXES and not os.path.isdir(path)]
    if not paths:
        raise Fault(f"{folder} holds no report", "Put a .md, .txt or .py file for each report directly in it.")
    stems, whole = Counter(path.stem for path in paths), {path.name for path in paths}
    # A stem that another file has too, as its stem or as its whole name, would not say which is meant.
    named = {path.name if stems[path.stem] > 1 or path.stem in whole else path.stem: path for path in paths}
    return {as_text(name): path for name, path in named.items()}, len(entries) - len(paths)


def as_text(name: str) -> str:
    """Return a file's name with each byte that is not UTF-8 as an escape."""
    return os.fsencode(name).decode(errors="backslashreplace")
