"""Lays a patch over a private copy of a package. The copy links to every file that the patch leaves alone."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

# Like `patch`, ignore up to this many unchanged lines at each end of a hunk that does not fit whole.
_MOST_FUZZ = 2


class Conflict(Exception):
    """The patch does not fit the installed files."""


def apply_patch(changes: list[dict[str, Any]]) -> None:
    """Put the patched packages first on the path. None of them may have been imported yet."""
    copy = Path(tempfile.mkdtemp(prefix="patched-")) / "site-packages"
    copy.mkdir()
    for change in changes:
        target = _private_place(copy, Path(change["path"]))
        exists = target.is_file()
        if exists == (change["action"] == "create"):
            raise Conflict(f"`{change['path']}` {'is there already' if exists else 'is not there'}")
        lines = target.read_text(encoding="utf-8").split("\n") if exists else [""]
        if exists:
            target.unlink()
        if change["action"] != "delete":
            target.write_text("\n".join(_patched(lines, change)), encoding="utf-8")
    sys.path.insert(0, str(copy))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(copy), os.environ.get("PYTHONPATH")]))


def _private_place(copy: Path, path: Path) -> Path:
    """Return the file's place in the copy, after turning each linked folder on the way into a folder of links."""
    if not os.path.lexists(copy / path.parts[0]):
        spec = importlib.util.find_spec(path.parts[0])
        if spec is None or spec.origin is None:
            raise Conflict(f"`{path.parts[0]}` is not installed")
        (copy / path.parts[0]).symlink_to(Path(spec.origin).parent)
    for parent in reversed(path.parents):
        folder = copy / parent
        if folder.is_symlink():
            installed = folder.resolve()
            folder.unlink()
            folder.mkdir()
            for entry in installed.iterdir():
                (folder / entry.name).symlink_to(entry)
        folder.mkdir(exist_ok=True)
    return copy / path


def _patched(lines: list[str], change: dict[str, Any]) -> list[str]:
    moved = 0
    for hunk in change["hunks"]:
        before, after, line = hunk["before"], hunk["after"], hunk["line"] - 1
        for _ in range(_MOST_FUZZ + 1):
            places = [at for at in range(len(lines) + 1) if lines[at : at + len(before)] == before]
            if places:
                break
            # Without an unchanged line to hold on to, an insertion would fit anywhere.
            if len(before) > 1 and before[:1] == after[:1]:
                before, after, line = before[1:], after[1:], line + 1
            if len(before) > 1 and before[-1:] == after[-1:]:
                before, after = before[:-1], after[:-1]
        # A shortened hunk must fit in one place only, and by an unchanged line that says something.
        is_anchored = len(places) == 1 and any(re.search(r"\w", line) for line in set(before) & set(after))
        if not places or (len(before) < len(hunk["before"]) and not is_anchored):
            raise Conflict(f"its change at line {hunk['line']} of `{change['path']}` does not fit")
        at = min(places, key=lambda place: abs(place - line - moved))
        lines = [*lines[:at], *after, *lines[at + len(before) :]]
        moved = at - line + len(after) - len(before)
    return lines
