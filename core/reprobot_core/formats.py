"""Plans and results as versioned, size-capped, validated JSON.

A results file has one or more lines. Each is a whole `Results` object, which holds only the cells and measurements that
are new since the line before.
"""

import hashlib
import json
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from reprobot_core.errors import Fault
from reprobot_core.plan import Plan
from reprobot_core.results import Results

MOST_BYTES = 64 * 1024 * 1024

Stored = TypeVar("Stored", Plan, Results)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    """Return the validator for a type. It is cached, since building one takes longer than validating any file."""
    return TypeAdapter(kind)


def dump(value: Plan | Results) -> bytes:
    return json.dumps(value, default=vars, sort_keys=True, separators=(",", ":")).encode()


def plan_hash(plan: Plan) -> str:
    """Return the plan's SHA-256. Fields at their default are left out, so a new field changes no stored plan's hash."""
    chosen = _adapter(Plan).dump_python(plan, mode="json", exclude_defaults=True)
    return hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()


def load(kind: type[Stored], data: bytes, name: str) -> Stored:
    """Parse a plan or results file. `name` says where it came from, for error messages."""
    what = kind.__name__.lower()
    if len(data) > MOST_BYTES:
        raise Fault(
            f"{name} is larger than {MOST_BYTES >> 20} MB", "Lower the output limit or `repeat`, and run again."
        )
    try:
        if kind is Plan:
            return cast(Stored, _adapter(Plan).validate_json(data, strict=True))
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
