"""Packs a matrix into a short string for the comment's state, so that later runs can add rows to it."""

import base64
import zlib
from collections.abc import Iterable
from dataclasses import asdict

from pydantic import TypeAdapter

from reprobot.issues.state import StoredModel
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.plan import Cell
from reprobot_core.predicate import RunOutcome
from reprobot_core.text import shorten
from reprobot_core.versions import order
from reprobot_core.vocabulary import Outcome

MOST_CHARACTERS = 3_000
_MOST_CELLS = 400
_LONGEST_REASON = 120


class _StoredCell(StoredModel):
    """A judged cell without its run. It is stored, so a field is only ever added, with a default."""

    cell: Cell
    version: str
    outcome: Outcome
    reason: str = ""
    runs: int = 1
    hits: int = 0
    flaky: bool = False
    exact: bool = False
    torch: str = ""


_ROWS = TypeAdapter(list[_StoredCell])


def pack(cells: Iterable[JudgedCell]) -> str:
    """Return the cells that ran. If there are too many, those that bear least on the verdict are left out."""
    kept = sorted((found for found in cells if found.runs and not found.cell.commit), key=_importance, reverse=True)
    rows = [_stored(found) for found in kept[:_MOST_CELLS]]
    while rows:
        packed = base64.b64encode(zlib.compress(_ROWS.dump_json(rows, exclude_defaults=True), 9)).decode()
        if len(packed) <= MOST_CHARACTERS:
            return packed
        rows = rows[: len(rows) * 9 // 10]
    return ""


def unpack(packed: str) -> tuple[JudgedCell, ...]:
    """Return the cells, or none if the string is empty or damaged."""
    try:
        rows = _ROWS.validate_json(zlib.decompress(base64.b64decode(packed)))
    except (ValueError, zlib.error):
        return ()
    return tuple(map(_restored, rows))


def _restored(row: _StoredCell) -> JudgedCell:
    shown = RunOutcome(row.outcome, row.reason, exact=True) if row.exact else None
    counts = row.runs, row.hits
    return JudgedCell(
        row.cell, row.version, row.outcome, row.reason, *counts, flaky=row.flaky, shown=shown, torch=row.torch
    )


def _stored(found: JudgedCell) -> _StoredCell:
    # A reason is shown only for a cell that is undecided.
    reason = "" if found.decided else shorten(found.reason, _LONGEST_REASON)
    fields = {name: getattr(found, name) for name in _StoredCell.model_fields}
    return _StoredCell.model_validate({**fields, "cell": asdict(found.cell), "reason": reason})


def _importance(found: JudgedCell) -> tuple[object, ...]:
    cell = found.cell
    return cell.script == 0, cell.as_written, found.decided, order(found.version), cell.id
