"""Turns the supervisor's reply into an `Execution`. All of it comes from inside a sandbox, so all of it is checked."""

import json
import os
import re
import signal
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

from reprobot_core.observation import End
from reprobot_runner.sandboxes.interface import Execution

_PIECE = re.compile(r"(\d+-\d+)([+.])(.*)")


class _Captured(BaseModel, strict=True):
    head: str
    cut: int
    tail: str


class _Result(BaseModel, strict=True):
    kind: Literal["result"]
    limit: Literal["", "timeout", "out-of-memory", "processes"]
    status: int = Field(ge=0, le=0xFFFF)
    seconds: float = Field(ge=0, allow_inf_nan=False)
    peak_mb: int
    output: _Captured
    events: _Captured


def execution(line: bytes) -> Execution:
    """Parse a reply line. Raises `ValueError` if it is not a result."""
    result = _Result.model_validate_json(line)
    code = os.waitstatus_to_exitcode(result.status)
    end: End = "signalled" if code < 0 else "exited"
    if result.limit == "timeout" or result.limit == "out-of-memory":
        end = result.limit
    gap = f"\n[... {result.output.cut} bytes cut ...]\n" if result.output.cut else ""
    note = "\n[ended for starting too many processes]\n" if result.limit == "processes" else ""
    return Execution(
        end=end,
        exit_code=code,
        signal=_signal_name(-code) if end == "signalled" else "",
        seconds=result.seconds,
        output=result.output.head + gap + result.output.tail + note,
        events=(*_events(result.events.head), *_events(result.events.tail)),
        peak_mb=result.peak_mb,
        output_cut=result.output.cut > 0,
        events_cut=result.events.cut > 0,
    )


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"SIG{number}"


def _events(text: str) -> Iterator[dict[str, Any]]:
    """Join each event's pieces. Whatever is not a whole JSON object is dropped."""
    begun: dict[str, list[str]] = {}
    for line in text.split("\n"):
        if not (found := _PIECE.fullmatch(line)):
            continue
        tag, mark, piece = found.groups()
        begun.setdefault(tag, []).append(piece)
        if mark == ".":
            try:
                event = json.loads("".join(begun.pop(tag)))
            except (ValueError, RecursionError):
                continue
            if isinstance(event, dict):
                yield event
