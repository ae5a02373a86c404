"""Builds a run from the events that came out of a sandbox. A script can forge or garble them, so each is validated."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from signal import Signals
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from reprobot_core.measuring.printed_times import times_in
from reprobot_core.observation import (
    Comparison,
    CompilerEvent,
    Conditions,
    Interference,
    MemoryTrace,
    Printed,
    Raised,
    Reading,
    Readings,
    Run,
    TestTally,
    Warned,
)
from reprobot_core.output import parse_output
from reprobot_core.text import plain
from reprobot_runner.execution.child_processes import ChildName, ChildRun, joined
from reprobot_runner.sandboxes.interface import Execution

_KINDS: dict[str, TypeAdapter[Any]] = {
    "reached": TypeAdapter(int),
    "raised": TypeAdapter(Raised),
    "printed": TypeAdapter(Printed),
    "comparison": TypeAdapter(Comparison),
    "conditions": TypeAdapter(Conditions),
    "tests": TypeAdapter(TestTally),
    "unraised": TypeAdapter(int),
    "inapplicable": TypeAdapter(str),
    "warning": TypeAdapter(Warned),
    "compiler_event": TypeAdapter(CompilerEvent),
    "compiled_frame": TypeAdapter(int),
    "exited_at": TypeAdapter(int),
    "killed_at": TypeAdapter(int),
    "looping_after": TypeAdapter(float),
    "interference": TypeAdapter(Interference),
    "statement_time": TypeAdapter(Reading),
    "peak": TypeAdapter(Reading),
    "operator": TypeAdapter(Reading),
    "memory_trace": TypeAdapter(MemoryTrace),
    "child": TypeAdapter(ChildName),
    "crashed": TypeAdapter(Signals),
}
# The kinds that the supervisor adds, whether or not the harness started.
_SUPERVISORS = {"killed_at", "interference"}
# How many a run keeps, for the kinds that it lists.
_MOST = {"reached": 5000, "raised": 20, "printed": 200, "comparison": 100, "warning": 50, "compiler_event": 50}
_MOST_REASON = 2000
# A DataLoader starts new workers for each epoch.
_MOST_CHILDREN = 32
_MOST_READINGS = 60
_LIMIT_ERRORS = {
    "disk-cap": re.compile(r"No space left on device|PytorchStreamWriter failed writing"),
    "process-cap": re.compile(
        r"can't start new thread|Thread creation failed|OMP: Error #34|fork: (retry: )?Resource temporarily"
        r"|\[ended for starting too many processes\]"
    ),
}
_NO_MEMORY = re.compile(r"\b(_Array)?MemoryError|can't allocate memory|Cannot allocate memory|std::bad_alloc")


def validated(adapter: TypeAdapter[Any], value: object) -> Any:
    """Return the value as the adapter's type, or None if it is invalid or a results file could not store it."""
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


def _by_kind(events: Iterable[dict[str, Any]]) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for event in events:
        for kind in event.keys() & _KINDS.keys():
            if (value := validated(_KINDS[kind], event[kind])) is not None:
                found[kind].append(value)
    return found


def _kept(values: list[Any], most: int) -> tuple[Any, ...]:
    """Return at most `most` values, in order. Signs of failure are kept first, so no cut makes a run look clean."""

    def trouble(value: Any) -> tuple[bool, float]:
        if isinstance(value, Printed):
            return value.nan or value.inf, 0
        if isinstance(value, Comparison):
            return not value.agree, value.gap if value.mismatch == "none" else math.inf
        return isinstance(value, Raised) and not value.caught, 0

    chosen = sorted(range(len(values)), key=lambda index: trouble(values[index]), reverse=True)[:most]
    return tuple(values[index] for index in sorted(chosen))


def _merged(events: list[CompilerEvent]) -> list[CompilerEvent]:
    """Return one event for each kind and place. Dynamo meets a break again in each frame that leads to it."""
    merged: dict[tuple[str, int, str], CompilerEvent] = {}
    for event in events:
        place = (event.kind, event.line, "" if event.line else event.function)
        first = merged.setdefault(place, event)
        reason = first.reason if event.reason in first.reason else f"{first.reason}\n{event.reason}".strip()
        merged[place] = replace(first, reason=reason[:_MOST_REASON], count=max(first.count, event.count))
    return list(merged.values())


def _interference(execution: Execution, found: dict[str, list[Any]]) -> tuple[Interference, ...]:
    met = set(found["interference"])
    if execution.output_cut or execution.events_cut or any(len(found[kind]) > most for kind, most in _MOST.items()):
        met.add("output-cap")
    # The supervisor only takes samples, so the errors that a limit causes count too.
    errors = [(error, f"{error.names[:1]} {error.message} {error.behind}") for error in found["raised"]]
    said = "\n".join([execution.output, *(text for _, text in errors)])
    met.update(name for name, wording in _LIMIT_ERRORS.items() if wording.search(said))
    if execution.end == "out-of-memory" or any(error.caught and _NO_MEMORY.search(text) for error, text in errors):
        met.add("memory-cap")
    if execution.end == "timeout" and max(found["looping_after"], default=0) > execution.seconds / 2:
        met.add("busy-looping")
    return tuple(name for name in get_args(Interference) if name in met)


def _stopped_at(execution: Execution, found: dict[str, list[Any]], complete: bool) -> int:
    if found["exited_at"]:
        return int(found["exited_at"][0])
    killed_at: int = found["killed_at"][-1] if found["killed_at"] else 0
    # SIGKILL leaves no stack, and a very deep one is cut before the script's frames. The newest line is then nearest.
    return killed_at or (0 if complete else next(reversed(found["reached"]), 0))


def observe(execution: Execution, seed: int) -> Run | None:
    """Return the run that these events describe, or None if nothing shows that the script began."""
    # A sandbox that has stopped answering times out too, and must not pass for a script that hangs.
    began = any(event.keys().isdisjoint(_SUPERVISORS) for event in execution.events)
    if not began and execution.end in ("exited", "timeout"):
        return None
    by_process: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for event in execution.events:
        by_process[pid if type(pid := event.get("pid")) is int else 0].append(event)
    main = _run_of(execution, _by_kind(by_process.pop(0, ())), seed)
    if not by_process:
        return joined(main, ())
    run = joined(main, _children(execution, by_process, seed))
    # Limits hold for all processes together.
    return replace(run, interference=_interference(execution, _by_kind(execution.events)))


def readings_of(execution: Execution) -> Readings:
    """Return what a meter reported in any of the run's processes, and the times that the script printed."""
    found = _by_kind(execution.events)
    kept = (tuple(found[kind][-_MOST_READINGS:]) for kind in ("statement_time", "peak", "memory_trace", "operator"))
    return Readings(0, times_in(parse_output(plain(execution.output)).printed)[:_MOST_READINGS], *kept)


def _children(execution: Execution, by_process: dict[int, list[dict[str, Any]]], seed: int) -> list[ChildRun]:
    """Return what each child did, in the order in which they failed. The ranks are the first of the others."""
    failures = (one for one in execution.events if "crashed" in one or _is_uncaught(one.get("raised")))
    failed = {pid: at for at, one in enumerate(failures) if type(pid := one.get("pid")) is int}
    children: list[tuple[float, ChildRun]] = []
    for pid, events in by_process.items():
        found = _by_kind(events)
        # A child of a bare `os.fork` has no name.
        name = found["child"][-1] if found["child"] else ChildName("process", len(children))
        run = _run_of(replace(execution, output=""), found, seed)
        children.append((failed.get(pid, math.inf), ChildRun(name, run, next(iter(found["crashed"]), 0))))
    children.sort(key=lambda pair: (pair[0], pair[1].name.role != "rank"))
    return [child for _, child in children[:_MOST_CHILDREN]]


def _is_uncaught(error: object) -> bool:
    return isinstance(error, dict) and not error.get("caught")


def _run_of(execution: Execution, found: dict[str, list[Any]], seed: int) -> Run:
    found["compiler_event"] = _merged(found["compiler_event"])
    kept = {kind: _kept(found[kind], most) for kind, most in _MOST.items()}
    complete = bool(found["unraised"] or found["tests"])
    return Run(
        end=execution.end,
        exit_code=execution.exit_code,
        signal=execution.signal,
        seconds=round(execution.seconds, 3),
        seed=seed,
        output=plain(execution.output),
        reached=kept["reached"],
        raised=kept["raised"],
        unraised=next(iter(found["unraised"]), 0),
        complete=complete,
        printed=kept["printed"],
        comparisons=kept["comparison"],
        tests=next(iter(found["tests"]), None),
        conditions=next(reversed(found["conditions"]), Conditions()),
        inapplicable=next(iter(found["inapplicable"]), ""),
        warnings=kept["warning"],
        compiler_events=kept["compiler_event"],
        compiled_frames=len(found["compiled_frame"]),
        stopped_at=_stopped_at(execution, found, complete),
        interference=_interference(execution, found),
    )
