"""The entry that measures a script's disagreeing values against float64. It only measures: the host judges.

A plain run yields the accused values. A traced run, with compile off, yields what they should have been.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

from reprobot_harness.referee.accusing import accuse
from reprobot_harness.referee.children import Unmeasurable, in_child
from reprobot_harness.referee.witnessing import Method, witness


def main(payload: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> int:
    try:
        emit({"measurements": _measure(payload)})
    except Unmeasurable as why:
        emit({"measurements": {"failure": str(why)}})
    return 0


def _measure(payload: dict[str, Any]) -> dict[str, Any]:
    charges = in_child(functools.partial(accuse, payload))
    if charges.mismatch != "none" or not charges.pairs:
        return {"mismatch": charges.mismatch}
    # The cheapest trace comes first, and says itself whether a dearer one is needed.
    method = Method(noise=payload["compiles"])
    while True:
        measurements, needed = in_child(functools.partial(witness, payload, charges, method))
        if needed == method:
            return dict(measurements)
        method = needed
