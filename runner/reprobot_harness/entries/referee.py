"""Measures a script's disagreeing values against float64. The host judges the measurements.

A plain run finds the values that disagree. A traced run, with compile off, finds what they should have been.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

from reprobot_harness.numerics.child_process import Unmeasurable, in_child
from reprobot_harness.numerics.plain_run import find_disagreements
from reprobot_harness.numerics.traced_run import TraceOptions, trace


def main(payload: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> int:
    try:
        emit({"measurements": _measure(payload)})
    except Unmeasurable as why:
        emit({"measurements": {"failure": str(why)}})
    return 0


def _measure(payload: dict[str, Any]) -> dict[str, Any]:
    disagreements = in_child(functools.partial(find_disagreements, payload))
    if disagreements.mismatch != "none" or not disagreements.pairs:
        return {"mismatch": disagreements.mismatch}
    # The cheapest trace comes first, since it tells whether a costlier one is needed.
    options = TraceOptions(noise=payload["compiles"])
    while True:
        measurements, needed = in_child(functools.partial(trace, payload, disagreements, options))
        if needed == options:
            return dict(measurements)
        options = needed
