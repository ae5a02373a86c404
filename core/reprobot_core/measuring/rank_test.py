"""The ratio of two samples and its interval, from their ranks alone, so that a few disturbed runs change little.

The estimate is Hodges and Lehmann's, and the interval is the one that the exact Mann-Whitney test gives.
"""

import math
import statistics
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from reprobot_core.measuring.figures import Ratio

# The chance that the true ratio lies beyond one given end of the interval.
ALPHA = 0.001


def ratio_of(ours: Sequence[float], theirs: Sequence[float], chances: int = 1) -> Ratio:
    """Compare positive samples. The low end is stricter where there are several `chances` to find a difference."""
    ratios = sorted(one / other for one in ours for other in theirs)
    below, above = (_critical_rank(len(ours), len(theirs), alpha) for alpha in (ALPHA / chances, ALPHA))
    return Ratio(statistics.median(ratios), ratios[below - 1] if below else 0.0, ratios[-above] if above else math.inf)


@lru_cache(maxsize=512)
def _critical_rank(size: int, other_size: int, alpha: float) -> int:
    """Return how many of the lowest values of the U statistic together have a chance of at most `alpha`."""
    # The number of orderings for each U is a coefficient of the Gaussian binomial, built up factor by factor.
    counts = [1] + [0] * (size * other_size)
    for step in range(1, size + 1):
        for at in range(len(counts) - 1, other_size + step - 1, -1):
            counts[at] -= counts[at - other_size - step]
        for at in range(step, len(counts)):
            counts[at] += counts[at - step]
    allowed = alpha * math.comb(size + other_size, size)
    return sum(total <= allowed for total in accumulate(counts))
