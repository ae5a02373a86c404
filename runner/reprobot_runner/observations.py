"""Builds a run from the events that came out of a sandbox. A script can forge or garble them, so each is validated."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter, ValidationError

from reprobot_core.observation import Comparison, Conditions, Printed, Raised, Run, TestTally
from reprobot_core.text import plain
from reprobot_runner.sandboxes.interface import Execution

# For each kind of event, its type and how many are kept.
_KINDS: dict[str, tuple[TypeAdapter[Any], int]] = {
    "reached": (TypeAdapter(int), 5000),
    "raised": (TypeAdapter(Raised), 20),
    "printed": (TypeAdapter(Printed), 200),
    "comparison": (TypeAdapter(Comparison), 100),
    "conditions": (TypeAdapter(Conditions), 20),
    "tests": (TypeAdapter(TestTally), 1),
    "unraised": (TypeAdapter(int), 1),
    "inapplicable": (TypeAdapter(str), 1),
}


def validated(adapter: TypeAdapter[Any], value: object) -> Any:
    """None unless it has the adapter's type and would come back from a results file as it went in."""
    try:
        return adapter.validate_json(json.dumps(_storable(value)), strict=True)
    except (ValidationError, ValueError, RecursionError):
        return None


def _storable(value: object) -> object:
    if isinstance(value, str):
        return plain(value)
    if isinstance(value, list):
        return [_storable(item) for item in value]
    if isinstance(value, dict):
        return {name: _storable(item) for name, item in value.items()}
    if (isinstance(value, float) and not math.isfinite(value)) or (isinstance(value, int) and abs(value) >> 63):
        raise ValueError("not a number that JSON carries")
    return value


def _sorted_out(events: Iterable[dict[str, Any]]) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for event in events:
        for kind in event.keys() & _KINDS.keys():
            if (value := validated(_KINDS[kind][0], event[kind])) is not None:
                found[kind].append(value)
    return found


def _kept(values: list[Any], most: int) -> tuple[Any, ...]:
    """Past the limit, what tells of trouble is kept before the rest, so that a cut can never make a run look clean."""

    def is_trouble(value: Any) -> bool:
        if isinstance(value, Printed):
            return value.nan or value.inf
        if isinstance(value, Comparison):
            return not value.agree
        return isinstance(value, Raised) and not value.caught

    chosen = sorted(range(len(values)), key=lambda index: not is_trouble(values[index]))[:most]
    return tuple(values[index] for index in sorted(chosen))


def observe(execution: Execution, seed: int, reads_output: bool = False) -> Run | None:
    """None if nothing shows that the script began. `reads_output`: the symptom is one that only the output shows."""
    # A sandbox that has stopped answering times out too, and must not pass for a script that hangs.
    if not execution.events and execution.end in ("exited", "timeout"):
        return None
    # What was cut may be the symptom, so such a run cannot be called clean.
    is_whole = not execution.events_cut and not (reads_output and execution.output_cut)
    found = defaultdict(
        tuple, {kind: _kept(values, _KINDS[kind][1]) for kind, values in _sorted_out(execution.events).items()}
    )
    return Run(
        end=execution.end,
        exit_code=execution.exit_code,
        signal=execution.signal,
        seconds=round(execution.seconds, 3),
        seed=seed,
        output=plain(execution.output),
        reached=found["reached"],
        raised=found["raised"],
        unraised=next(iter(found["unraised"]), 0),
        complete=is_whole and bool(found["unraised"] or found["tests"]),
        printed=found["printed"],
        comparisons=found["comparison"],
        tests=next(iter(found["tests"]), None),
        conditions=next(reversed(found["conditions"]), Conditions()),
        inapplicable=next(iter(found["inapplicable"]), ""),
    )
