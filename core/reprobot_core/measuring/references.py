"""Chooses the version that the others are compared with, for a claim that a version is worse than an earlier one."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass

from reprobot_core.measuring.samples import Samples
from reprobot_core.plan import Cell
from reprobot_core.symptom import CostClaim
from reprobot_core.versions import is_version, order


@dataclass(frozen=True)
class Baseline:
    cell: Cell
    # The number of versions that it was picked from.
    candidates: int
    # False if it may have the slowdown already. Matching it then proves nothing.
    is_known_good: bool


def baseline_of(cost: CostClaim, samples: Mapping[Cell, Samples], versions: Mapping[Cell, str]) -> Baseline | None:
    """Return the version that the report calls good, else the best of those before the bad one; None if none ran."""
    cells = sorted(samples, key=lambda cell: order(versions[cell]))
    if is_version(cost.fast):
        good = [cell for cell in cells if _release(versions[cell], cost.fast) <= order(cost.fast).release]
        if good:
            return Baseline(good[-1], 1, is_known_good=True)
    if is_version(cost.slow):
        older = [cell for cell in cells if _release(versions[cell], cost.slow) < order(cost.slow).release]
    else:
        older = cells[:-1]
    if not older:
        return None
    shared = set.intersection(*(set(samples[cell]) for cell in older))
    best = min(older, key=lambda cell: sum(math.log(statistics.median(samples[cell][one].values())) for one in shared))
    return Baseline(best, len(older), is_known_good=not is_version(cost.fast))


def _release(version: str, like: str) -> tuple[int, ...]:
    """Return as many of the version's numbers as `like` has, so that 2.8.1 counts as "2.8"."""
    return order(version).release[: len(order(like).release)]
