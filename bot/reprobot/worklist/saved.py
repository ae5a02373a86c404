"""Keeps rows and their comments in a folder, so that a sweep holds one at a time and can carry on later."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from reprobot.worklist.rows import Row


@dataclass(frozen=True)
class SavedRows:
    """The files `KEY.json` and `KEY.md` for each issue."""

    folder: Path

    def save(self, key: str, row: Row, comment: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        # The row comes last, since it says that the issue is done.
        if comment:
            with replacing(self.folder / f"{key}.md") as file:
                print(comment, file=file)
        else:
            (self.folder / f"{key}.md").unlink(missing_ok=True)
        with replacing(self.folder / f"{key}.json") as file:
            file.write(row.model_dump_json())

    def remove(self, key: str) -> None:
        for suffix in ("json", "md"):
            (self.folder / f"{key}.{suffix}").unlink(missing_ok=True)

    @contextmanager
    def running(self, key: str) -> Iterator[None]:
        """Mark an issue for the block. The mark stays only if the process is killed meanwhile."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (mark := self.folder / f"{key}.running").touch()
        try:
            yield
        finally:
            mark.unlink(missing_ok=True)

    def has_failed(self, key: str, inputs: str) -> bool:
        """Return whether the last try with these inputs ended in an error, or any last try killed the process."""
        row = self.row(key)
        is_error = row is not None and row.verdict == "error" and row.inputs in ("", inputs)
        return is_error or (self.folder / f"{key}.running").exists()

    def row(self, key: str) -> Row | None:
        """Return the row, or None if it is absent or damaged."""
        try:
            return Row.model_validate_json((self.folder / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def comment(self, key: str) -> str:
        try:
            return (self.folder / f"{key}.md").read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            return ""

    def numbers(self) -> list[str]:
        """Return the keys that are issue numbers, newest first."""
        keys = (path.stem for path in self.folder.glob("*.json"))
        return sorted(filter(str.isdecimal, keys), key=int, reverse=True)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Yield a file that takes the place of `path` once it is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        with (draft := Path(folder, "draft")).open("w", encoding="utf-8", errors="replace") as file:
            yield file
        draft.replace(path)
