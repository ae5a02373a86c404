"""Shows a sweep as it goes, on stderr: a line for each report, and on a terminal a bar below them."""

import sys
from time import monotonic
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn
from rich.table import Column

from reprobot_core.text import printable, shorten


class SweepProgress:
    def __init__(self, total: int) -> None:
        self._total, self._done, self._started = total, 0, monotonic()
        news = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
        self._bar = Progress(
            SpinnerColumn(),
            BarColumn(20),
            MofNCompleteColumn(),
            TextColumn("{task.fields[left]}"),
            news,
            console=Console(stderr=True),
            expand=True,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=total, left="")
        self._is_live = sys.stderr.isatty()

    def __enter__(self) -> Self:
        if self._is_live:
            self._bar.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._is_live:
            self._bar.stop()

    def say(self, name: str, news: str) -> None:
        line = printable(f"{shorten(name, 60)}: {shorten(news, 400)}")
        if self._is_live:
            self._bar.update(self._task, description=line)
        else:
            print(line, file=sys.stderr, flush=True)

    def finish(self, name: str, answer: str) -> None:
        self._done += 1
        left = time_left((monotonic() - self._started) / self._done * (self._total - self._done))
        self._bar.update(self._task, completed=self._done, left=left, description="")
        line = f"[{self._done} of {self._total}] {shorten(name, 60)}: {shorten(answer, 400)}"
        print(printable(line + f" ({left})" * (self._done < self._total)), file=sys.stderr, flush=True)


def time_left(seconds: float) -> str:
    if seconds < 60:
        return "under a minute left"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"about {hours} h {minutes} min left" if hours else f"about {minutes} min left"
