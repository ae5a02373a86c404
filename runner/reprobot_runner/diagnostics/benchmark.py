"""Times the same cells forked from a warm process and in a new process each."""

import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count

import psutil

from reprobot_core.errors import Fault
from reprobot_core.plan import Cell, Plan, Target
from reprobot_core.report import Report, Script
from reprobot_core.results import Results
from reprobot_core.settings import RunnerSettings
from reprobot_core.text import shorten
from reprobot_core.vocabulary import Device
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.execution.machine import Machine
from reprobot_runner.execution.worker import JobContext

EAGER = "import torch\nx = torch.ones(64, 64, device='{device}')\nprint((x @ x + {new}).sum().item())\n"
# The constant is written into the kernel, so no cache has it.
INDUCTOR = (
    "import torch\nf = torch.compile(lambda x: (x.sin() * {new}).cos())\n"
    "print(f(torch.ones(64, device='{device}')).sum().item())\n"
)
_CONSTANTS = count(1001)


@dataclass
class Cost:
    seconds: float = 0.0
    peak_mb: int = 0


@contextmanager
def measured() -> Iterator[Cost]:
    """Measure the block's time, and the peak memory of this process's descendants, with shared pages counted once."""
    cost, done = Cost(), threading.Event()

    def sample() -> None:
        while not done.wait(0.25):
            cost.peak_mb = max(cost.peak_mb, sum(map(_proportional_size, psutil.Process().children(True))) >> 20)

    sampler = threading.Thread(target=sample)
    sampler.start()
    started = time.perf_counter()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - started
        done.set()
        sampler.join()


def _proportional_size(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(process.memory_full_info().pss)
    return 0


def opened_runner(
    script: Script, target: Target, device: Device, settings: RunnerSettings
) -> AbstractContextManager[CellRunner]:
    """Return a runner whose plan has one cell, and which publishes nothing."""
    plan = Plan(Report("runnable", (script,)), (target,), (Cell(0, target.name, device),), settings=settings)
    machine = Machine(settings)
    context = JobContext(plan, device, machine.backend(device, lambda _: None), machine, lambda _: None)
    return closing(CellRunner(context, Results("", device), lambda _: None))


def further_run(source: str, target: Target, device: Device, settings: RunnerSettings, runs: int) -> Cost:
    """Return the median cost of `runs` runs after a first one, as the host sees them."""
    script = Script(source, compiles=source == INDUCTOR)
    cell = Cell(0, target.name, device)

    def once() -> float:
        started = time.perf_counter()
        run = runner.attempt(cell, replace(script, source=source.format(device=device, new=next(_CONSTANTS))))
        if not run.finished:
            raise Fault(f"The benchmark's script failed: {shorten(run.output[-300:], 300)}", "Run `reprobot doctor`.")
        return time.perf_counter() - started

    with opened_runner(script, target, device, settings) as runner:
        runner.worker(cell).prepare()
        # Sampling memory takes time of its own, so it is done on the runs that are not timed.
        with measured() as cost:
            once()
        return Cost(statistics.median(once() for _ in range(runs)), cost.peak_mb)
