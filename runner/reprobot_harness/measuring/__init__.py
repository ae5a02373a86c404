"""Measures a script's time or memory. Such a run has none of the usual instrumentation, which costs both."""

from __future__ import annotations

import ast
import builtins
import importlib
from typing import Any, Callable, Protocol

from reprobot_harness.measuring.syntax import METER
from reprobot_harness.settings.hooks import after_import


class Meter(Protocol):
    def rewrite(self, tree: ast.Module, source: str) -> None:
        """Put the meter's calls into the script."""

    def finish(self) -> None:
        """Report what is known only at the script's end."""


# Every cell imports this package, so a meter's module is loaded only when it is needed.
_METERS = {
    "time": ("statements", "StatementMeter"),
    "growth": ("loops", "LoopMeter"),
    "peak": ("memory", "PeakMeter"),
    "operators": ("profiling", "OperatorMeter"),
}


def start_meter(options: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> Meter:
    """Return the meter that `options["meter"]` names, within the script's reach."""
    if options["threads"]:
        after_import("torch", lambda torch: torch.set_num_threads(options["threads"]))
    module, name = _METERS[options["meter"]]
    meter: Meter = getattr(importlib.import_module(f"{__name__}.{module}"), name)(options, emit)
    setattr(builtins, METER, meter)
    return meter
