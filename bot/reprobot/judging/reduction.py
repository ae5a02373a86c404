"""Checks a runner's smaller script against the same predicate as everything else."""

from collections.abc import Sequence

from reprobot.judging.verdict import Verdict
from reprobot_core.plan import Plan
from reprobot_core.predicate import Context, shows
from reprobot_core.results import Reduction, Results


def smaller_script(plan: Plan, results: Sequence[Results], verdict: Verdict) -> Reduction | None:
    for found in results:
        reduction = found.reduction
        if reduction is not None and reduction.cell.device == found.device and verdict.matrix.claims:
            script = plan.report.scripts[0].shrunk_to(reduction.source, verdict.matrix.claims[0])
            # A symptom that only a comparison with compile off can show is `inconclusive` in this single run.
            outcome = shows(script.symptom, reduction.run, Context(script, reduction.cell)).outcome
            if outcome in ("reproduced", "inconclusive"):
                return reduction
    return None
