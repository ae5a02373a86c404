"""Keeps a job's runs within what a results file may hold. It makes fewer runs, and never alters or picks among them."""

import json
import math
import threading
from dataclasses import asdict

from reprobot_core.errors import Fault
from reprobot_core.observation import Run

CAVEAT = "The planned number of runs: the script prints so much that all of them would not fit into the results."

# The rest of the file is for what is no cell's run, such as measurements and a reduction.
_FOR_RUNS = 7 / 8
# Repeats leave this much for the first runs of the cells that investigations add.
_FOR_FIRST_RUNS = 1 / 4


class Room:
    def __init__(self, most_bytes: float = math.inf) -> None:
        self._most = most_bytes
        self._used = 0
        self._lock = threading.Lock()

    def size(self, run: Run) -> int:
        """As stored. Nothing is measured where there is no limit."""
        return len(json.dumps(asdict(run), separators=(",", ":"))) + 1 if self._most < math.inf else 0

    def share(self, cells: int) -> float:
        """What each of these many cells may now spend on repeats."""
        return (self._most * (_FOR_RUNS - _FOR_FIRST_RUNS) - self._used) / cells

    def take(self, size: int) -> None:
        with self._lock:
            if self._used + size > self._most * _FOR_RUNS:
                raise Full(
                    "The results have no room left for this cell", "Lower `sandbox.output-kb` or `run.max-cells`."
                )
            self._used += size


class Full(Fault):
    """A run was made and cannot be kept."""
