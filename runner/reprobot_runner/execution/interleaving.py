"""Times cells in turns, one run at a time, until a rank test decides each or the time is up."""

import random
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from reprobot_core.judged_cells import JudgedCell
from reprobot_core.observation import Run
from reprobot_core.plan import Cell

# The runs are judged after each of these batches of rounds. With fewer than seven, no ordering is rare enough.
_BATCHES = (7, 3, 4, 6, 8, 12, 20)
# No batch but the first goes on past this many seconds.
_SECONDS = 100


class Interleaving:
    """Each round runs every waiting cell once, in a new order, so that a change of load meets all of them alike."""

    def __init__(
        self,
        attempt: Callable[[Cell], Run],
        add: Callable[[Mapping[Cell, list[Run]]], None],
        judged: Callable[[], Iterable[JudgedCell]],
    ) -> None:
        """`add` records new runs, and `judged` returns the cells as all recorded runs leave them."""
        self._attempt, self._add, self._judged = attempt, add, judged
        self._round = 0
        self._order = random.Random(0)
        self._given_up: set[Cell] = set()

    def settle(self, most_seconds: float) -> None:
        """Run rounds for the cells that wait for them. Each has had its warm-up run."""
        began = time.monotonic()
        for number, rounds in enumerate(_BATCHES):
            cells = list(dict.fromkeys(cell for found in self._waiting() for cell in found.waits_for))
            self._run_batch(cells, rounds, began + (min(_SECONDS, most_seconds) if number else most_seconds))
        self._given_up.update(found.cell for found in self._waiting())

    def _waiting(self) -> list[JudgedCell]:
        return [found for found in self._judged() if found.waits_for and found.cell not in self._given_up]

    def _run_batch(self, cells: list[Cell], rounds: int, deadline: float) -> None:
        new: dict[Cell, list[Run]] = {}
        try:
            for _ in range(rounds):
                if time.monotonic() > deadline:
                    return
                self._round += 1
                for cell in self._order.sample(cells, len(cells)):
                    run = self._attempt(cell)
                    # The warm-up run's output stands for all.
                    run = replace(run, output="", readings=replace(run.readings, round=self._round))
                    new.setdefault(cell, []).append(run)
        finally:
            if new:
                self._add(new)
