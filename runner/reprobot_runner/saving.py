"""Writes a job's results as they grow, so that there is a whole file however the job ends."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from reprobot_core import formats
from reprobot_core.errors import Fault
from reprobot_core.plan import Cell
from reprobot_core.results import Results


def unsaved(path: Path) -> Fault:
    return Fault(f"The results could not be written to {path}", "Free some space on that disk, and run again.")


class Saver:
    def __init__(self, path: Path, fallback: Results, say: Callable[[str], None]) -> None:
        """`fallback` stands in if the last results cannot be written. It is stored now, while the disk has room."""
        self._path, self._say = path, say
        self._draft, self._spare = (path.with_name(f".{path.name}.{kind}") for kind in ("draft", "spare"))
        self._told: set[Cell] = set()
        path.parent.mkdir(parents=True, exist_ok=True)
        self._spare.write_bytes(formats.dump(fallback))

    def __call__(self, results: Results) -> None:
        try:
            self._draft.write_bytes(formats.dump(results))
            self._draft.replace(self._path)
        except OSError as error:
            # The job goes on: a download that has filled the disk gives the space back when it fails.
            self._say(f"{self._path} could not be written: {error.strerror}")
            self._draft.unlink(missing_ok=True)
            if results.complete:
                self._spare.replace(self._path)
        for result in results.cells:
            if result.cell not in self._told:
                self._told.add(result.cell)
                self._say(f"{result.cell.id}: {result.problem.reason if result.problem else 'ran'}")

    def close(self) -> None:
        for path in (self._draft, self._spare):
            with suppress(OSError):
                path.unlink()
