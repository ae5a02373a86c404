"""One runner job: all of a plan's cells for one device, then the investigations."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from reprobot_core.errors import Fault
from reprobot_core.formats import plan_hash
from reprobot_core.plan import Plan
from reprobot_core.results import CellResult, Problem, Results
from reprobot_core.text import shorten
from reprobot_core.vocabulary import Device
from reprobot_runner.cache import Cache
from reprobot_runner.investigations import investigate
from reprobot_runner.lab import Lab
from reprobot_runner.sandboxes.choose import choose
from reprobot_runner.station import Site


def run_job(plan: Plan, device: Device, publish: Callable[[Results], None], say: Callable[[str], None]) -> Results:
    """`publish` gets the results so far after every cell. A fault of this machine becomes `error` cells."""
    cells = [cell for cell in plan.cells if cell.device == device]
    results = Results(plan_hash(plan), device)
    publish(results)
    try:
        cache = Cache(plan.settings.cache_gb)
        backend = choose(plan.settings, device, cache, say)
    except Fault as fault:
        problem = Problem("error", shorten(str(fault), 600))
        results = replace(results, cells=tuple(CellResult(cell, (), problem) for cell in cells), complete=True)
        publish(results)
        return results
    results = replace(results, sandbox=backend.name, caveats=backend.caveats())
    with closing(Lab(Site(plan, device, backend, cache, say), results, publish)) as lab:
        lab.run(cells, plan.repeat)
        if device == plan.report.scripts[0].device:
            investigate(lab)
        lab.record(complete=True)
        return lab.results
