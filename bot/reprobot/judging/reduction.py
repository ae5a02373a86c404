"""Checks a runner's smaller script against the same predicate as everything else."""

from collections.abc import Sequence
from dataclasses import replace

from reprobot_core.plan import Plan
from reprobot_core.predicate import shows
from reprobot_core.results import Reduction, Results


def smaller_script(plan: Plan, results: Sequence[Results]) -> Reduction | None:
    for found in results:
        if found.reduction is not None and found.reduction.cell.device == found.device:
            script = plan.report.scripts[0]
            script = replace(script, source=found.reduction.source, symptom=replace(script.symptom, line=0))
            # One run alone is inconclusive where it takes the comparison with compile off to tell.
            if shows(script, found.reduction.run).outcome in ("reproduced", "inconclusive"):
                return found.reduction
    return None
