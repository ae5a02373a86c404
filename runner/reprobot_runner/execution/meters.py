"""Chooses how the harness is to measure a script, and hands each timed run what the one before it has learnt."""

import re
from dataclasses import replace
from typing import Any

from reprobot_core.plan import Cell, Plan
from reprobot_core.report import Script
from reprobot_runner.sandboxes import layout
from reprobot_runner.sandboxes.interface import Execution, Task

_METERS = {"slowdown": "time", "leak": "growth", "peak-memory": "peak"}
# A loop that takes longer is ended, as is one that has grown by this share of the memory limit.
_LOOP_SECONDS, _MOST_GROWTH = 20, 1 / 8


def meter_of(plan: Plan, script: Script, cell: Cell) -> str:
    """Return the name of the harness's meter, or an empty string if the cell is observed as usual."""
    return "" if plan.stated and cell.script == 0 else _METERS.get(script.symptom.kind, "")


def meter_options(plan: Plan, script: Script, cell: Cell, meter: str) -> dict[str, Any]:
    cost = script.symptom.cost
    is_cold = cost is not None and cost.is_cold
    needs_all_threads = cost is not None and cost.needs_all_threads
    settings = "\n".join([script.source, *(f"{name}={value}" for name, value in script.variables)])
    thread_counts = re.findall(r"(?i)(?<!get_)num_threads\W*(\w*)", settings)
    # A pool as large as the machine stalls whenever anything else runs, and its times then say little.
    threads = layout.threads() if needs_all_threads else max(1, layout.threads() // 2)
    return {
        "meter": meter,
        "script": script.name,
        "device": cell.device,
        "cold": is_cold,
        # Ranks that repeated a collective unequally often would wait for each other.
        "warms_up": not is_cold and script.ranks == 1,
        # Where the script's own threads or ranks compete for the cores, waiting for one may be the slowdown.
        "counts_waiting": bool(set(thread_counts) - {"1"}) or needs_all_threads or script.ranks > 1,
        "threads": 0 if thread_counts or meter == "growth" else threads,
        "loop_seconds": min(_LOOP_SECONDS, plan.timeout / 4),
        "most_growth": _MOST_GROWTH * (plan.settings.limits.memory_mb << 20) / script.ranks,
    }


class Learnt:
    """Holds each timed cell's compiled kernels and the like. They are never opened here, only sent back."""

    def __init__(self) -> None:
        self._held: dict[tuple[Cell, Script], object] = {}

    def keep(self, cell: Cell, script: Script, execution: Execution) -> None:
        for event in execution.events:
            if "learnt" in event:
                self._held[cell, script] = event["learnt"]

    def added_to(self, task: Task, cell: Cell, script: Script) -> Task:
        if not task.payload["measure"] or (cell, script) not in self._held:
            return task
        measure = {**task.payload["measure"], "learnt": self._held[cell, script]}
        return replace(task, payload={**task.payload, "measure": measure})
