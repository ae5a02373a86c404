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
    # The last version before the slow one, if the report names no fast one and an older one was picked.
    passed_over: Cell | None = None


def baseline_of(cost: CostClaim, samples: Mapping[Cell, Samples], versions: Mapping[Cell, str]) -> Baseline | None:
    """Return the version that the report calls good, else the best of those before the bad one; None if none ran."""
    cells = sorted(samples, key=lambda cell: order(versions[cell]))
    if is_cured_later(cost):
        cured = [cell for cell in cells if _release(versions[cell], cost.fast) >= order(cost.fast).release]
        return Baseline(cured[0], 1, is_known_good=True) if cured else None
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
    passed_over = older[-1] if best != older[-1] and is_version(cost.slow) else None
    return Baseline(best, len(older), not is_version(cost.fast), passed_over)


def is_cured_later(cost: CostClaim) -> bool:
    """Whether the version that the report calls good is newer than the one that it calls bad."""
    return is_version(cost.slow) and is_version(cost.fast) and order(cost.slow) < order(cost.fast)


def _release(version: str, like: str) -> tuple[int, ...]:
    """Return as many of the version's numbers as `like` has, so that 2.8.1 counts as "2.8"."""
    return order(version).release[: len(order(like).release)]
