"""Shows a run as it goes, on stderr: a live table on a terminal, and a line for each cell anywhere else."""

import sys
import threading
from types import TracebackType
from typing import TYPE_CHECKING, Self

from reprobot.judging.judge import judge
from reprobot.rendering.matrix import matrix
from reprobot_core.matrix import build_matrix
from reprobot_core.plan import Cell, Plan
from reprobot_core.results import Results
from reprobot_core.text import printable, shorten
from reprobot_core.vocabulary import Device, Outcome

if TYPE_CHECKING:
    from rich.live import Live


class Progress:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._results: dict[Device, Results] = {}
        self._printed: dict[Cell, Outcome] = {}
        self._news = "Starting"
        self._live: Live | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        if sys.stderr.isatty() and self._plan.cells:
            # rich is imported only for a terminal, since it is slow to load.
            from rich.console import Console
            from rich.live import Live

            self._live = Live(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._live.start()
            self._draw()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._live is not None:
            self._live.stop()

    def say(self, news: str) -> None:
        with self._lock:
            self._news = printable(shorten(news, 400))
            if self._live is None:
                print(self._news, file=sys.stderr, flush=True)
            else:
                self._draw()

    def update(self, results: Results) -> None:
        """Say the outcome of each new cell, and of each earlier cell whose outcome the new runs have changed."""
        self._results[results.device] = results
        cells = [result for of_device in self._results.values() for result in of_device.cells]
        for found in build_matrix(self._plan, cells, {}).cells:
            cell, outcome, earlier = found.cell, found.outcome, self._printed.get(found.cell)
            if outcome == earlier:
                continue
            self._printed[cell] = outcome
            reason = "" if outcome in ("reproduced", "clean") else f" ({found.reason})"
            place = "revised" if earlier else self._place(cell)
            self.say(f"[{place}] {cell.id}: {outcome}{reason}")

    def _place(self, cell: Cell) -> str:
        """Return how many of the planned cells are done. Cells that investigations add have no known total."""
        if cell not in self._plan.cells:
            return "extra"
        return f"{sum(planned in self._printed for planned in self._plan.cells)} of {len(self._plan.cells)}"

    def _draw(self) -> None:
        from rich.console import Group
        from rich.markdown import Markdown
        from rich.spinner import Spinner
        from rich.text import Text

        verdict = judge(self._plan, list(self._results.values()), pending=self._plan.devices)
        if self._live is not None:
            self._live.update(Group(Markdown(matrix(self._plan, verdict, 0)), Spinner("dots", Text(self._news))))


def show_comment(comment: str) -> None:
    """Print the comment: laid out with its folds open on a terminal, and as Markdown anywhere else."""
    if not sys.stdout.isatty():
        print(printable(comment))
        return
    from rich.console import Console
    from rich.markdown import Markdown

    laid_out = printable(comment)
    for tag, replacement in (("<details><summary>", "#### "), ("</summary>", ""), ("<sub>", ""), ("</sub>", "")):
        laid_out = laid_out.replace(tag, replacement)
    Console().print(Markdown(laid_out))
