"""Chooses how the harness is to measure a script."""

import re
from typing import Any

from reprobot_core.plan import Cell, Plan
from reprobot_core.report import Script
from reprobot_runner.sandboxes import layout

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
    sets_threads = any(re.search("(?i)num_threads", text) for text in (script.source, *dict(script.variables)))
    # A pool as large as the machine stalls whenever anything else runs, and its times then say little.
    threads = layout.threads() if needs_all_threads else max(1, layout.threads() // 2)
    return {
        "meter": meter,
        "script": script.name,
        "device": cell.device,
        "cold": is_cold,
        # Where the script's own threads or ranks compete for the cores, waiting for one may be the slowdown.
        "counts_waiting": sets_threads or needs_all_threads or script.ranks > 1,
        "threads": 0 if sets_threads or meter == "growth" else threads,
        "loop_seconds": min(_LOOP_SECONDS, plan.timeout / 4),
        "most_growth": _MOST_GROWTH * (plan.settings.limits.memory_mb << 20) / script.ranks,
    }
