"""Runs `payload["source"]` without instrumentation, with `emit` and `payload` as globals, for our own checks."""

from __future__ import annotations

import sys
import types
from typing import Any, Callable


def main(payload: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> int:
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(module).update(emit=emit, payload=payload)
    exec(compile(payload["source"], "<snippet>", "exec", dont_inherit=True), vars(module))
    return 0
