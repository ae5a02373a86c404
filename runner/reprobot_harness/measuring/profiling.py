"""Runs a script under torch's profiler, and reports the time of each operator."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from typing import Any, Callable

from reprobot_harness.measuring.kernels import unpack_kernels
from reprobot_harness.settings.hooks import after_import

_MOST_OPERATORS = 40
# The profiler's entries for the compiler's own work, and for calls to CUDA, whose time the operators hold.
_COMPILING = re.compile(r"dynamo_timed|PythonDispatchMode|PythonSubclass|^dynamo|^_compile|inductor_compile")
_NO_OPERATOR = re.compile(r"cu(?:da)?[A-Z]|Activity Buffer")


class OperatorMeter:
    def __init__(self, options: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> None:
        self._emit, self._is_on_cuda = emit, options["device"] == "cuda"
        self._profile: Any = None
        unpack_kernels(options)
        after_import("torch", self._start)

    def _start(self, torch: Any) -> None:
        kinds = torch.profiler.ProfilerActivity
        self._profile = torch.profiler.profile(activities=[kinds.CPU, kinds.CUDA][: 1 + self._is_on_cuda])
        self._profile.__enter__()

    def rewrite(self, tree: ast.Module, source: str) -> None:
        """The profiler needs no help from the script."""

    def finish(self) -> None:
        if self._profile is None:
            return
        self._profile.__exit__(None, None, None)
        times: dict[str, float] = defaultdict(float)
        for event in self._profile.events():
            # A GPU's kernels are listed too, beside the operators that hold their time.
            if event.device_type.name == "CPU" and not _NO_OPERATOR.match(event.name) and not _is_compiling(event):
                times[_name_of(event)] += _own_seconds(event)
        for name in sorted(times, key=lambda name: -times[name])[:_MOST_OPERATORS]:
            self._emit({"operator": {"label": name, "value": times[name]}})


def _name_of(event: Any) -> str:
    """Return the operator's name. Compiled graphs share one, since theirs differ from version to version."""
    return "compiled graph" if re.search("CompiledFx|Torch-Compiled|CompiledFunction", event.name) else event.name[:120]


def _is_compiling(event: Any) -> bool:
    while event is not None and not _COMPILING.search(event.name):
        event = event.cpu_parent
    return event is not None


def _own_seconds(event: Any) -> float:
    name = "self_device_time_total" if hasattr(event, "self_device_time_total") else "self_cuda_time_total"
    return float(max(event.self_cpu_time_total, getattr(event, name))) / 1e6
