"""Runs a script under torch's profiler, and reports the time of each operator."""

from __future__ import annotations

import ast
from typing import Any, Callable

from reprobot_harness.settings.hooks import after_import

_MOST_OPERATORS = 40
# The profiler's own entries for the compiler's work, and for waiting on the GPU.
_NO_OPERATORS = ("dynamo_timed", "TorchDynamo", "Torch-Compiled Region", "cuda", "Activity Buffer")


class OperatorMeter:
    def __init__(self, options: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> None:
        self._emit, self._is_on_cuda = emit, options["device"] == "cuda"
        self._profile: Any = None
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
        # A GPU's kernels are listed too, beside the operators that hold their time.
        events = (event for event in self._profile.key_averages() if event.device_type.name == "CPU")
        times = [(_own_seconds(event), event.key) for event in events if not any(map(event.key.count, _NO_OPERATORS))]
        for seconds, name in sorted(times, reverse=True)[:_MOST_OPERATORS]:
            self._emit({"operator": {"label": name[:120], "value": seconds}})


def _own_seconds(event: Any) -> float:
    name = "self_device_time_total" if hasattr(event, "self_device_time_total") else "self_cuda_time_total"
    return float(max(event.self_cpu_time_total, getattr(event, name))) / 1e6
