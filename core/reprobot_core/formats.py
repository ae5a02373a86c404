"""Plans and results as versioned, size-capped, validated JSON.

A results file has one or more lines. Each is a whole `Results` object, which holds only the cells and measurements that
are new since the line before.
"""

import hashlib
import json
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from reprobot_core.errors import Fault
from reprobot_core.plan import Plan
from reprobot_core.results import Results

MOST_BYTES = 64 * 1024 * 1024

Stored = TypeVar("Stored", Plan, Results)


_ADAPTERS: dict[type, TypeAdapter[Any]] = {}


def _adapter(kind: type[Stored]) -> TypeAdapter[Stored]:
    """Built on first use and kept, since building takes longer than any file does."""
    if kind not in _ADAPTERS:
        _ADAPTERS[kind] = TypeAdapter(kind)
    return _ADAPTERS[kind]


def dump(value: Plan | Results) -> bytes:
    return json.dumps(value, default=vars, sort_keys=True, separators=(",", ":")).encode()


def plan_hash(plan: Plan) -> str:
    """Fields at their default are left out, so that a field added by a later release changes no stored plan's hash."""
    chosen = _adapter(Plan).dump_python(plan, mode="json", exclude_defaults=True)
    return hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()


def load(kind: type[Stored], data: bytes, name: str) -> Stored:
    """Parse `data`. `name` says in an error where it came from."""
    what = kind.__name__.lower()
    if len(data) > MOST_BYTES:
        raise Fault(
            f"{name} is larger than {MOST_BYTES >> 20} MB", "Lower the output limit or `repeat`, and run again."
        )
    try:
        if kind is Plan:
            return _adapter(kind).validate_json(data, strict=True)
        # A job that was killed may have left its last line unfinished.
        lines = data.split(b"\n")[:-1] or [data]
        updates = [_adapter(Results).validate_json(line, strict=True) for line in lines]
        return _joined(updates)  # type: ignore[return-value]
    except ValidationError as error:
        problems = error.errors(include_input=False)
        if any(problem["loc"] == ("format",) for problem in problems):
            raise Fault(
                f"{name} has a {what} format that this reprobot does not know", "Use the same release in every job."
            ) from None
        where = ".".join(str(part) for part in problems[0]["loc"]) or "the top"
        raise Fault(
            f"{name} is not a valid {what} file: at {where}, {problems[0]['msg']}", "Run the issue again."
        ) from None


def _joined(lines: list[Results]) -> Results:
    return replace(
        lines[-1],
        cells=tuple({result.cell: result for line in lines for result in line.cells}.values()),
        refereed=tuple(refereed for line in lines for refereed in line.refereed),
        reduction=next((line.reduction for line in reversed(lines) if line.reduction), None),
    )
