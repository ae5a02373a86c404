"""Runs one job: all of a plan's cells for one device, then the investigations."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from reprobot_core.errors import Fault
from reprobot_core.formats import plan_hash
from reprobot_core.plan import Plan
from reprobot_core.results import CellResult, Results
from reprobot_core.vocabulary import Device
from reprobot_runner import cancellation
from reprobot_runner.errors import as_problem
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.execution.machine import Machine
from reprobot_runner.execution.worker import JobContext
from reprobot_runner.investigations import investigate
from reprobot_runner.sandboxes.gpus import DRIVER_REMEDY, gpus


def run_job(
    plan: Plan,
    device: Device,
    publish: Callable[[Results], None],
    say: Callable[[str], None],
    machine: Machine | None = None,
) -> Results:
    """Run the job, and give `publish` the results so far after every cell. A fault here becomes `error` cells.

    Jobs that run in several threads share one `machine`, made with the same settings as their plans.
    """
    results, runner = Results(plan_hash(plan), device), None
    publish(results)
    try:
        with cancellation.unwinding_on_signals():
            # Otherwise a dead driver would cost a download of gigabytes, or pass for a build that does not exist.
            if device == "cuda" and not gpus():
                raise Fault("This runner has no usable GPU", DRIVER_REMEDY)
            machine = machine or Machine(plan.settings)
            backend = machine.backend(device, say)
            results = replace(results, sandbox=backend.name, caveats=backend.caveats())
            context = JobContext(plan, device, backend, machine, say)
            with (
                machine.jobs.take(_is_solitary(plan, device)),
                closing(runner := CellRunner(context, results, publish)),
            ):
                runner.run([cell for cell in plan.cells if cell.device == device], plan.repeat)
                if device == plan.report.scripts[0].device:
                    investigate(runner)
                runner.record(complete=True)
            return runner.results
    except Exception as error:
        results = _failed(plan, runner.results if runner else results, error)
        publish(results)
        return results


def _is_solitary(plan: Plan, device: Device) -> bool:
    """Return whether another job could change this one's answer, by taking its time, its memory or its GPU."""
    claims = (claim for script in plan.report.scripts for claim in script.claims)
    return device == "cuda" or any(claim.cost or claim.kind in ("hang", "out-of-memory") for claim in claims)


def _failed(plan: Plan, results: Results, error: Exception) -> Results:
    """Return complete results, with the error in each planned cell that has no result yet."""
    done, problem = {result.cell for result in results.cells}, as_problem(error)
    rest = [CellResult(cell, (), problem) for cell in plan.cells if cell.device == results.device and cell not in done]
    return replace(results, cells=(*results.cells, *rest), complete=True)
