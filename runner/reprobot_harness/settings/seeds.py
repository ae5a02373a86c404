"""Seeds every generator alike, so that the runs of an unseeded script can be compared."""

from __future__ import annotations

import itertools
import random
from typing import Any

from reprobot_harness.settings.hooks import after_import


def seed_everything(seed: int) -> None:
    random.seed(seed)
    after_import("numpy.random", lambda module: _seed_numpy(module, seed))
    after_import("torch", lambda torch: torch.manual_seed(seed))


def seed_of_child(seed: int, number: int) -> int:
    """Return a child process's seed. Unseeded ranks draw different numbers, and a script may count on that."""
    return (seed * 7919 + 1_000_003 * (number + 1)) % (1 << 32)


def _seed_numpy(module: Any, first: int) -> None:
    module.seed(first)
    make, made = module.default_rng, itertools.count()
    module.default_rng = lambda seed=None: make([first, next(made)] if seed is None else seed)
