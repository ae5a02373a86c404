"""Judges slowdowns, leaks and peaks of memory. Only what was measured here counts, never the reporter's figures."""

from collections.abc import Mapping

from reprobot_core.measuring.figures import MeasuredOutcome
from reprobot_core.measuring.growth import judge_growth
from reprobot_core.measuring.ratios import judge_ratios
from reprobot_core.observation import Run
from reprobot_core.plan import Cell
from reprobot_core.symptom import Symptom


def judge_measured(
    claim: Symptom, runs: Mapping[Cell, tuple[Run, ...]], versions: Mapping[Cell, str]
) -> dict[Cell, MeasuredOutcome]:
    """Return an outcome for each of one script's cells. Each has at least one run, and a version."""
    if claim.kind == "leak":
        return {cell: judge_growth(claim, cell, own) for cell, own in runs.items()}
    return judge_ratios(claim, runs, versions)
