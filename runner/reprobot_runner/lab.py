"""Runs cells and keeps their results. The matrix and every investigation work through it."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import psutil

from reprobot_core.assessment import Assessment, assess
from reprobot_core.errors import Fault
from reprobot_core.observation import Run
from reprobot_core.plan import Cell, Target
from reprobot_core.report import Script
from reprobot_core.results import CellResult, Problem, Results
from reprobot_core.text import shorten
from reprobot_runner import tasks
from reprobot_runner.environments.environment import Unavailable
from reprobot_runner.observations import observe
from reprobot_runner.sandboxes.gpus import gpus
from reprobot_runner.sandboxes.interface import Execution, Task
from reprobot_runner.station import Site, Station

# Each open sandbox holds an imported torch, some hundreds of megabytes.
MOST_WARM = 6


class OutOfTime(Exception):
    """The investigations' budget is spent."""


class Lab:
    def __init__(self, site: Site, results: Results, publish: Callable[[Results], None]) -> None:
        self.plan, self.say = site.plan, site.say
        self.results = results
        # No run starts after this moment on the monotonic clock.
        self.deadline = float("inf")
        self._site, self._publish = site, publish
        self._gpus = [(index, threading.Lock()) for index in gpus()] if site.device == "cuda" else []
        self._stations: dict[str, Station] = {}
        self._cells: dict[Cell, CellResult] = {}
        self._lock = threading.RLock()
        self.workers = self._workers()

    def _workers(self) -> int:
        settings = self.plan.settings
        # A hang is told by the clock, which a busy neighbour would bend.
        if any(script.symptom.kind == "hang" for script in self.plan.report.scripts):
            return 1
        fitting = psutil.virtual_memory().total // (settings.limits.memory_mb << 20)
        able = min(len(os.sched_getaffinity(0)), fitting, len(self._gpus) or MOST_WARM)
        return settings.parallel or max(1, able)

    def station(self, name: str) -> Station:
        with self._lock:
            if name not in self._stations:
                target = next((target for target in self.plan.targets if target.name == name), Target(name))
                gpu, turn = self._gpus[len(self._stations) % len(self._gpus)] if self._gpus else (0, nullcontext())
                self._stations[name] = Station(self._site, target, gpu, turn)
            return self._stations[name]

    def version(self, cell: Cell) -> str:
        build = self.station(cell.torch).build
        return build.version if build else cell.torch

    def assessments(self) -> dict[Cell, Assessment]:
        return assess(self.plan.report.scripts, self.results.cells)

    def record(self, **changes: Any) -> None:
        """Change these fields of the results, and publish them."""
        with self._lock:
            builds = tuple(station.build for station in self._stations.values() if station.build)
            self.results = replace(self.results, builds=builds, cells=tuple(self._cells.values()), **changes)
            self._publish(self.results)

    def execute(self, cell: Cell, task: Task) -> Execution:
        """Run any task in the cell's sandbox. Nothing is recorded."""
        if time.monotonic() > self.deadline:
            raise OutOfTime
        return self.station(cell.torch).execute(task)

    def attempt(self, cell: Cell, script: Script, seed: int = 0, fork: bool = True, timeout: float = 0) -> Run:
        """Run any script under the cell's settings. Nothing is recorded."""
        task = tasks.task(self.plan, script, cell, seed, fork)
        execution = self.execute(cell, replace(task, timeout=timeout or task.timeout))
        run = observe(execution, seed)
        if run is None:
            last_words = shorten(execution.output[-300:], 300)
            raise Fault(f"The harness did not start: {last_words}", "Run `reprobot doctor` on the runner.")
        return run

    def run(self, cells: Iterable[Cell], times: int = 1) -> None:
        """Bring each cell up to `times` runs, the nth with seed n. Environments work side by side."""
        by_torch: dict[str, list[Cell]] = {}
        for cell in cells:
            by_torch.setdefault(cell.torch, []).append(cell)
        workers = max(1, min(self.workers, len(by_torch)))
        stations = [self.station(name) for name in by_torch]
        # One thread more than there are workers builds the next environment meanwhile.
        with ThreadPoolExecutor(workers + 1) as pool:
            try:
                pool.submit(self._prepare, stations[workers:])
                turns = threading.Semaphore(workers)
                for done in [pool.submit(self._run_group, group, times, turns) for group in by_torch.values()]:
                    done.result()
            except KeyboardInterrupt:
                self.deadline = 0.0
                raise
        if workers > 1:
            self._rerun_timeouts([cell for group in by_torch.values() for cell in group])

    def _prepare(self, stations: list[Station]) -> None:
        for station in stations:
            if time.monotonic() < self.deadline:
                with suppress(Fault):  # its cells will meet the same fault, and report it
                    station.prepare()

    def _run_group(self, cells: list[Cell], times: int, turns: threading.Semaphore) -> None:
        with turns:
            for cell in cells:
                self._run_cell(cell, times)
            if len(self._stations) > MOST_WARM:
                self.station(cells[0].torch).rest()

    def _run_cell(self, cell: Cell, times: int) -> None:
        known = self._cells.get(cell, CellResult(cell))
        runs, problem = list(known.runs), known.problem
        try:
            while len(runs) < times and problem is None:
                runs.append(self.attempt(cell, self.plan.report.scripts[cell.script], seed=len(runs)))
        except Fault as fault:
            problem = Problem("skipped" if isinstance(fault, Unavailable) else "error", shorten(str(fault), 600))
        finally:
            if (result := CellResult(cell, tuple(runs), problem)) != known:
                self._store(result)

    def _store(self, result: CellResult) -> None:
        with self._lock:
            self._cells[result.cell] = result
            self.record()

    def _rerun_timeouts(self, cells: list[Cell]) -> None:
        """A run that hit the time limit beside others gets the machine to itself, until that proves not to help."""
        for cell in cells:
            result = self._cells[cell]
            for index, run in enumerate(result.runs):
                if run.end == "timeout":
                    again = self.attempt(cell, self.plan.report.scripts[cell.script], run.seed)
                    if again.end == "timeout":
                        return
                    result = replace(result, runs=(*result.runs[:index], again, *result.runs[index + 1 :]))
                    self._store(result)

    def close(self) -> None:
        for station in self._stations.values():
            station.close()
