"""Writes the table and the sentences for a slowdown, a leak or a higher peak of memory."""

import math
from collections.abc import Iterator

from reprobot.judging.verdict import Verdict
from reprobot.rendering import names
from reprobot.rendering.markdown import code, listed, sentence, table
from reprobot.rendering.matrix import matrix
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.matrix import Matrix
from reprobot_core.measuring.figures import GrowthFigure, Ratio, RatioFigure, duration_text, number_text, size_text
from reprobot_core.measuring.operators import costly_operators
from reprobot_core.measuring.ratios import fair_part
from reprobot_core.plan import Plan
from reprobot_core.symptom import CostClaim, Symptom

_AGAINST = {"version": "on an earlier version", "eager": "with compile off", "other-side": "for the other code"}


def measured_symptom(claim: Symptom) -> str:
    """Return what was looked for."""
    cost = claim.cost or CostClaim()
    if claim.kind == "leak":
        return "memory that keeps growing from one iteration to the next"
    time = "the time from a cold start" if cost.is_cold else "the time"
    what = "the peak memory" if claim.kind == "peak-memory" else time
    claimed = f" (the report says {number_text(cost.factor)})" if cost.factor else ""
    return (
        f"at least {number_text(fair_part(cost.factor))} times {what} that it takes {_AGAINST[cost.against]}{claimed}"
    )


def evidence(plan: Plan, verdict: Verdict) -> Iterator[str]:
    """Yield the main script's table: the figures where it was measured, and the matrix where they are not enough."""
    history = verdict.matrix.history()
    measured = [found for found in history if found.figure]
    others = [found for found in verdict.cells if not found.cell.script and not found.cell.as_written]
    is_one_for_each_version = len({found.version for found in history}) == len(history)
    if not measured or not is_one_for_each_version or any(found.cell.compile != "off" for found in others):
        yield matrix(plan, verdict, 0)
    if not measured:
        return
    claim = verdict.matrix.claims[0]
    header = ["growth per iteration", "iterations"] if claim.kind == "leak" else ["median", "ratio (interval)", "runs"]
    rows = [[names.version(found.version), names.OUTCOMES[found.outcome], *_entries(claim, found)] for found in history]
    yield table([verdict.subject, "result", *header], [[*row, *[""] * (len(header) + 2 - len(row))] for row in rows])
    yield _caption(verdict, (verdict.matrix.showing or measured)[-1])


def _entries(claim: Symptom, found: JudgedCell) -> list[str]:
    figure = found.figure
    if isinstance(figure, GrowthFigure):
        return [size_text(figure.bytes_per_iteration), str(figure.iterations)]
    if figure is None:
        return []
    text = size_text if claim.kind == "peak-memory" else duration_text
    against = f" against {text(figure.reference_median)}" if figure.ratio else ""
    return [text(figure.median) + against, _ratio(figure.ratio) if figure.ratio else "", str(figure.samples)]


def _ratio(ratio: Ratio) -> str:
    interval = f"{number_text(ratio.low)} to {number_text(ratio.high)}" if math.isfinite(ratio.high) else "too few runs"
    return f"{number_text(ratio.estimate)} ({interval})"


def _caption(verdict: Verdict, found: JudgedCell) -> str:
    figure = found.figure
    if isinstance(figure, GrowthFigure):
        return (
            f"Measured: the {sentence(figure.label)} in the loop at line {figure.line}, after warm-up and collection."
        )
    if figure is None:
        return ""
    against = ""
    if figure.reference == found.cell:
        against = f" against {code(figure.reference_label, 80)}"
    elif figure.reference:
        version = names.version(verdict.matrix[figure.reference].version)
        against = (
            " against compile off" if figure.reference.compile == "off" else f" against {verdict.subject} {version}"
        )
    return f"Measured: {code(figure.label, 80)}{against}, in interleaved runs. Intervals are at 99.8%."


def profiled(judged: Matrix) -> Iterator[str]:
    """Yield a sentence on the operators that account for a slowdown, if it was profiled."""
    slow = next((found for found in reversed(judged.showing) if found.operators), None)
    if slow is None or not isinstance(slow.figure, RatioFigure) or slow.figure.reference is None:
        return
    is_alone = slow.figure.reference == slow.cell
    fast = () if is_alone else judged[slow.figure.reference].operators
    if (is_alone or fast) and (costly := costly_operators(slow.operators, fast)):
        named = listed([f"{code(name, 60)} ({share:.0%})" for name, share in costly])
        yield f"By the profiler, the {'script spends its time' if is_alone else 'added time is'} in {named}."
