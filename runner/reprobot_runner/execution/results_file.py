"""Appends a job's results to a file as they grow, so that the file can be read however the job ends."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from reprobot_core import formats
from reprobot_core.plan import Cell
from reprobot_core.results import CellResult, Problem, Results

_FULL = Problem("error", "The results file has no room left for this cell. Lower `sandbox.output-kb` or `run.repeat`.")
# The share of the file that cells may fill. The rest is for measurements, a reduction and the lines that say `_FULL`.
_FOR_CELLS = 7 / 8


class ResultsFile:
    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self._path, self._say = path, say
        self._size = 0
        self._cells: dict[Cell, CellResult] = {}
        self._last: Results | None = None
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"")

    def append(self, results: Results) -> None:
        """Write a line with what is new in these results."""
        new = [result for result in results.cells if self._cells.get(result.cell) != result]
        line = formats.dump(self._update(results, new)) + b"\n"
        if self._size + len(line) > formats.MOST_BYTES * _FOR_CELLS:
            # The run that does not fit may be the one with the symptom, so the others must not speak for its cell.
            refused = [CellResult(result.cell, (), _FULL) for result in new]
            line = formats.dump(self._update(results, refused)) + b"\n"
        try:
            with self._path.open("r+b") as file:
                file.seek(self._size)
                file.write(line)
                file.truncate()
        except OSError as error:
            # The next line will hold these results too, and may fit: a download that fills the disk is then removed.
            self._say(f"{self._path} could not be written: {error.strerror}. Free some space on that disk.")
            return
        for result in new:
            if result.cell not in self._cells:
                self._say(f"{result.cell.id}: {result.problem.reason if result.problem else 'ran'}")
        self._cells.update({result.cell: result for result in new})
        self._size, self._last = self._size + len(line), results

    def _update(self, results: Results, cells: list[CellResult]) -> Results:
        written = self._last or Results(results.plan, results.device)
        return replace(
            results,
            cells=tuple(cells),
            refereed=results.refereed[len(written.refereed) :],
            reduction=results.reduction if results.reduction != written.reduction else None,
        )
