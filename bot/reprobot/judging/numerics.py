"""Turns a verdict into `expected-numerics` when the referee's measurements excuse all that was seen and reported."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reprobot.judging.verdict import Verdict
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.numerics import Measurements, Pair, is_rounding
from reprobot_core.plan import Cell
from reprobot_core.predicate.comparisons import FAR_RATIO, NEAR_RATIO, quoted_gap
from reprobot_core.report import Script
from reprobot_core.results import Results
from reprobot_core.symptom import Symptom
from reprobot_core.vocabulary import Cause

_NON_FINITE = re.compile(r"\b(nan|inf)\b", re.IGNORECASE)


def refereed(script: Script, results: Sequence[Results], verdict: Verdict) -> Verdict:
    showing = verdict.matrix.showing
    if verdict.name not in ("reproduced", "regression") or not showing or script.test_command:
        return verdict
    by_cell = {one.cell: one.measurements for job in results for one in job.refereed if one.cell.device == job.device}
    measured = by_cell.get(showing[-1].cell)
    if measured is None:
        return verdict
    widest = measured.widest
    if widest is None or not is_rounding(measured):
        return replace(verdict, numerics=measured)
    if any(pair.tf32 for pair in measured.pairs) and (doubt := _without_tf32(verdict, showing[-1], by_cell)):
        return replace(verdict, numerics=doubt)
    if not _covers(verdict.matrix.claims[0], showing, measured):
        return verdict
    causes = tuple(dict.fromkeys((*verdict.causes, *_causes(widest))))
    return replace(verdict, name="expected-numerics", causes=causes, numerics=measured)


def _without_tf32(verdict: Verdict, base: JudgedCell, by_cell: dict[Cell, Measurements]) -> Measurements | None:
    """Return the TF32-off measurements unless that run is clean or mere rounding. TF32's wide bound can hide a bug."""
    exact = verdict.matrix.neighbour(base, tf32="off")
    if exact is not None and exact.outcome == "clean":
        return None
    measured = by_cell.get(replace(base.cell, tf32="off"), Measurements("it was not repeated with TF32 off"))
    return None if is_rounding(measured) or measured == Measurements() else measured


def _covers(symptom: Symptom, showing: Sequence[JudgedCell], measured: Measurements) -> bool:
    """Whether the measured rounding explains all that the report and every run show, and not just one small gap."""
    compared = [comparison for found in showing if found.run for comparison in found.run.comparisons]
    if any(comparison.mismatch != "none" for comparison in compared):
        return False
    if any(map(_NON_FINITE.search, symptom.actual)):
        return False
    # The symptom may be about something else than a small gap that the script happens to measure.
    if symptom.kind == "output":
        failed = any(comparison.how == "checked" and not comparison.agree for comparison in compared)
        about_the_gap = failed or symptom.disagreement or bool(quoted_gap(symptom)) or not compared
    else:
        about_the_gap = not all(pair.agree for pair in measured.pairs)
    if not about_the_gap:
        return False
    # A gap is held against the pairs of its own line, since another line may compare far larger numbers.
    return quoted_gap(symptom) <= _widest_excused(measured.pairs) and all(
        seen.gap <= _widest_excused([pair for pair in measured.pairs if pair.line == seen.line] or measured.pairs)
        for seen in compared
    )


def _widest_excused(pairs: Sequence[Pair]) -> float:
    """Return the widest gap that these measurements explain. An amplified gap varies wildly with the inputs."""
    return max(pair.gap * (FAR_RATIO if pair.amplified else NEAR_RATIO) for pair in pairs)


def _causes(pair: Pair) -> Iterator[Cause]:
    if pair.tf32:
        yield "tf32"
    yield "rounding"
    if pair.amplified:
        yield "ill-conditioned"
