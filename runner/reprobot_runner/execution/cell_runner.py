"""Runs cells and keeps their results. The matrix and every investigation work through it."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from typing import Any

from reprobot_core.errors import Fault
from reprobot_core.matrix import Matrix, build_matrix
from reprobot_core.observation import Run
from reprobot_core.plan import Cell
from reprobot_core.pythons import minor_of
from reprobot_core.report import Script
from reprobot_core.results import CellResult, Results
from reprobot_core.text import quote
from reprobot_core.versions import public
from reprobot_runner import cancellation
from reprobot_runner.environments.libraries import Repositories
from reprobot_runner.errors import Unavailable, as_problem
from reprobot_runner.execution import tasks
from reprobot_runner.execution.interleaving import Interleaving
from reprobot_runner.execution.machine import MOST_WARM, parallelism
from reprobot_runner.execution.meters import Learnt, meter_of
from reprobot_runner.execution.observations import observe, readings_of
from reprobot_runner.execution.worker import JobContext, Worker
from reprobot_runner.sandboxes.gpus import gpus
from reprobot_runner.sandboxes.interface import Execution, Task


class OutOfTime(Exception):
    """The investigations' budget is spent."""


class CellRunner:
    def __init__(self, context: JobContext, results: Results, publish: Callable[[Results], None]) -> None:
        self.plan, self.say = context.plan, context.say
        self.results = results
        # No run starts after this moment on the monotonic clock.
        self.deadline = float("inf")
        self._context, self._publish = context, publish
        self._gpus = [(index, threading.Lock()) for index in gpus()] if context.device == "cuda" else []
        self.repositories = Repositories(self.plan.library, context.cache)
        self._workers: dict[str, Worker] = {}
        self._cells: dict[Cell, CellResult] = {}
        self._judged: tuple[tuple[CellResult, ...], Matrix] = (), Matrix()
        self._lock = threading.RLock()
        self._learnt = Learnt()
        self._interleaving = Interleaving(
            lambda cell: self.attempt(cell, self.plan.report.scripts[cell.script]),
            self.add_runs,
            lambda: self.matrix.cells,
        )
        # A hang is detected by a time limit, which a run in parallel could make a slow script hit.
        self._alone = any(script.symptom.kind == "hang" for script in self.plan.report.scripts)
        # A script that needs several GPUs gets the same ones in every run.
        self._gpu_count = min(len(self._gpus), tasks.gpus_needed(self.plan))
        self._gpus = self._gpus[: 1 if self._gpu_count > 1 else None]
        self.parallel = 1 if self._alone else parallelism(self.plan.settings, len(self._gpus) or MOST_WARM)

    def worker(self, cell: Cell) -> Worker:
        name = cell.environment
        with self._lock:
            if name not in self._workers:
                gpu, turn = self._gpus[len(self._workers) % len(self._gpus)] if self._gpus else (0, nullcontext())
                self._workers[name] = Worker(self._context, cell, self.repositories, gpu, turn)
                if cell.commit:
                    self._workers[name].torch = self.worker(replace(cell, commit="")).torch
            return self._workers[name]

    @property
    def matrix(self) -> Matrix:
        """Return the cells so far, judged as the bot will judge them."""
        with self._lock:
            results = self.results
            if self._judged[0] is not results.cells:
                versions = {build.target: public(build.version) for build in results.builds}
                ran = {
                    result.cell: versions.get(result.cell.environment, result.cell.torch) for result in results.cells
                }
                self._judged = results.cells, build_matrix(self.plan, results.cells, ran)
            return self._judged[1]

    def record(self, **changes: Any) -> None:
        """Change these fields of the results, and publish them."""
        with self._lock:
            builds = tuple(worker.build for worker in self._workers.values() if worker.build)
            self.results = replace(self.results, builds=builds, cells=tuple(self._cells.values()), **changes)
            self._publish(self.results)

    def execute(self, cell: Cell, task: Task) -> Execution:
        """Run any task in the cell's sandbox. Nothing is recorded."""
        cancellation.check()
        if time.monotonic() > self.deadline:
            raise OutOfTime
        worker, asked = self.worker(cell), time.monotonic()
        if self._gpus:
            return worker.execute(task)
        with self._context.machine.runs.take():
            # The time that other jobs' runs take does not count against this job's budget.
            self.deadline += time.monotonic() - asked
            return worker.execute(task)

    def attempt(
        self, cell: Cell, script: Script, seed: int = 0, fork: bool = True, timeout: float = 0, meter: str = ""
    ) -> Run:
        """Run any script under the cell's settings. Nothing is recorded."""
        if cell.device == "cuda" and script.gpus > self._gpu_count:
            raise Unavailable(f"It needs {script.gpus} GPUs", f"This runner has {self._gpu_count}.")
        worker = self.worker(cell)
        worker.prepare()
        with self._lock:
            if new := [caveat for caveat in worker.caveats if caveat not in self.results.caveats]:
                self.record(caveats=(*self.results.caveats, *new))
        if script.oldest_python and worker.build and minor_of(worker.build.python) < minor_of(script.oldest_python):
            raise Unavailable(f"The script's syntax needs Python {script.oldest_python}", "This torch has none.")
        meter = meter or meter_of(self.plan, script, cell)
        task = self._learnt.added_to(tasks.task(self.plan, script, cell, seed, fork, meter), cell, script)
        execution = self.execute(cell, replace(task, timeout=timeout or task.timeout))
        run = observe(execution, seed)
        if run is None:
            last_error = quote(execution.output[-300:].strip() or execution.end, 300)
            raise Fault(
                f"The harness did not start, or its sandbox fell silent: {last_error}",
                "Run `reprobot doctor` on the runner.",
            )
        if meter:
            self._learnt.keep(cell, script, execution)
            run = replace(run, readings=readings_of(execution))
        # Needed only while the predicate does not read "output-cap" from `run.interference`.
        if execution.events_cut or (execution.output_cut and script.symptom.kind in ("warning", "log")):
            return replace(run, complete=False)
        return run

    def run(self, cells: Iterable[Cell], times: int = 1) -> None:
        """Run each cell until it has `times` runs, the nth with seed n. Different environments run in parallel."""
        had = {cell: len(known.runs) for cell in cells if not (known := self._known(cell)).problem}
        had = {cell: count for cell, count in had.items() if count < self._most_runs(cell, times)}
        if not had:
            return
        groups = {cell.environment: [other for other in had if other.environment == cell.environment] for cell in had}
        workers = [self.worker(group[0]) for group in groups.values()]
        turns = threading.Semaphore(self.parallel)
        crowded = len(workers) > 1 and not self._alone
        # One thread more than may run at once builds the next environment meanwhile.
        with cancellation.pool(self.parallel + crowded) as pool:
            pool.submit(self._prepare, workers[self.parallel :] if crowded else [])
            for done in [pool.submit(self._run_group, group, times, turns) for group in groups.values()]:
                done.result()
        if crowded or (self._context.machine.jobs.capacity > 1 and not self._alone):
            self._rerun_timeouts(had)
        if any(self._meter(cell) for cell in had):
            # The runs so far stand if a sandbox fails, and their cells stay inconclusive.
            with suppress(Fault):
                self._interleaving.settle(self.plan.budget)

    def _meter(self, cell: Cell) -> str:
        return meter_of(self.plan, self.plan.report.scripts[cell.script], cell)

    def _most_runs(self, cell: Cell, times: int) -> int:
        """A cell that is compared with another gets a warm-up here, and its other runs in turns with that one."""
        return {"": times, "growth": min(times, 2)}.get(self._meter(cell), 1)

    def add_runs(self, runs: Mapping[Cell, list[Run]]) -> None:
        """Record further runs of cells that have run."""
        with self._lock:
            for cell, new in runs.items():
                self._cells[cell] = replace(self._cells[cell], runs=(*self._cells[cell].runs, *new))
            self.record()

    def _known(self, cell: Cell) -> CellResult:
        return self._cells.get(cell, CellResult(cell))

    def _prepare(self, workers: list[Worker]) -> None:
        for worker in workers:
            cancellation.check()
            if time.monotonic() < self.deadline:
                with suppress(Fault):  # its cells will meet the same fault, and report it
                    worker.prepare()

    def _run_group(self, cells: list[Cell], times: int, turns: threading.Semaphore) -> None:
        with turns:
            for cell in cells:
                self._run_cell(cell, times)
            if len(self._workers) > MOST_WARM:
                self.worker(cells[0]).close_sandbox()

    def _run_cell(self, cell: Cell, times: int) -> None:
        known = self._known(cell)
        runs, problem = list(known.runs), None
        try:
            while len(runs) < self._most_runs(cell, times):
                runs.append(self.attempt(cell, self.plan.report.scripts[cell.script], seed=len(runs)))
        except OutOfTime:
            raise
        except Exception as error:
            problem = as_problem(error)
        finally:
            if (result := CellResult(cell, tuple(runs), problem)) != known:
                self._store(result)

    def _store(self, result: CellResult) -> None:
        with self._lock:
            self._cells[result.cell] = result
            self.record()

    def _rerun_timeouts(self, had: dict[Cell, int]) -> None:
        """Repeat alone each new run that timed out beside others, and stop at the first that times out again."""
        late = [(cell, run.seed) for cell in had for run in self._known(cell).runs[had[cell] :] if run.end == "timeout"]
        for cell, seed in late:
            try:
                with self._context.machine.runs.take(alone=True):
                    again = self.attempt(cell, self.plan.report.scripts[cell.script], seed)
            except Fault:  # the timeout stands, and counts as neither good nor bad
                return
            if again.end == "timeout":
                return
            result = self._cells[cell]
            self._store(replace(result, runs=tuple(again if run.seed == seed else run for run in result.runs)))

    def close(self) -> None:
        with ExitStack() as closing:
            closing.callback(self.repositories.close)
            for worker in self._workers.values():
                closing.callback(worker.close)
