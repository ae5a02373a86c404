"""Counts how often measuring calls a slowdown or a leak, where there is none and where one is planted."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from reprobot_core.judged_cells import JudgedCell, judge_cells
from reprobot_core.observation import Run
from reprobot_core.plan import Cell, Target
from reprobot_core.report import Script
from reprobot_core.results import CellResult
from reprobot_core.settings import RunnerSettings
from reprobot_core.symptom import CostClaim, Symptom
from reprobot_core.vocabulary import Device, Outcome
from reprobot_runner.diagnostics.benchmark import opened_runner
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.execution.interleaving import Interleaving

_TIMED = """import torch
x = torch.rand({size}, {size}, device="{device}")
products = {products}
y = sum((x @ x).sum() for _ in range(products))
"""
# Each iteration frees a buffer of another size, and the first few fill a cache.
_LOOP = """import torch
cache, kept = {{}}, []
for step in range(48):
    buffer = torch.ones(int(torch.randint(1, 200_000, ())), device="{device}")
    cache.setdefault(step % 8, torch.ones(50_000, device="{device}"))
    kept.append(torch.ones({leaked}, dtype=torch.uint8, device="{device}"))
"""
_SLOWER = Symptom("slowdown", cost=CostClaim("version", slow="2.0", fast="1.0", factor=2))
_LEAK = Symptom("leak", cost=CostClaim())
_BUDGET = 600


class Calibration:
    """Both sides of each comparison are one torch. They go through the rules and rounds that a report's cells do."""

    def __init__(self, runner: CellRunner, cell: Cell) -> None:
        self._runner, self._cell = runner, cell

    def slowdowns(self, factor: int, trials: int) -> Counter[Outcome]:
        """Compare a script with one that does `factor` times its work, under a claim of 2 times."""
        return Counter(self._compare(factor) for _ in range(trials))

    def leaks(self, bytes_per_iteration: int, trials: int) -> Counter[Outcome]:
        script = Script(_LOOP.format(device=self._cell.device, leaked=bytes_per_iteration), _LEAK)
        return Counter(self._follow(script, seed) for seed in range(trials))

    def _compare(self, factor: int) -> Outcome:
        device = self._cell.device
        sources = {
            replace(self._cell, torch=name): _TIMED.format(
                device=device, size=2048 if device == "cuda" else 128, products=n
            )
            for name, n in (("1.0", 20), ("2.0", 20 * factor))
        }

        def attempt(cell: Cell) -> Run:
            return self._runner.attempt(self._cell, Script(sources[cell], _SLOWER))

        def add(new: Mapping[Cell, list[Run]]) -> None:
            results.update({cell: CellResult(cell, (*results[cell].runs, *runs)) for cell, runs in new.items()})

        def judged() -> tuple[JudgedCell, ...]:
            return judge_cells(Script(), _SLOWER, results, {}, "")

        results = {cell: CellResult(cell, (attempt(cell),)) for cell in sources}
        Interleaving(attempt, add, judged).settle(_BUDGET)
        return judged()[-1].outcome

    def _follow(self, script: Script, seed: int) -> Outcome:
        run = self._runner.attempt(self._cell, script, seed)
        return judge_cells(script, _LEAK, {self._cell: CellResult(self._cell, (run,))}, {}, "")[0].outcome


@contextmanager
def calibration(target: Target, device: Device) -> Iterator[Calibration]:
    with opened_runner(Script(), target, device, RunnerSettings()) as runner:
        yield Calibration(runner, runner.plan.cells[0])
