"""Runs the script with compile off, and keeps a float64 copy beside every tensor."""

from __future__ import annotations

import contextlib
import os
from collections import OrderedDict
from typing import Any, Hashable, NamedTuple

from reprobot_harness.instrumentation.conditions import tf32_in_force
from reprobot_harness.instrumentation.rewriting import CodeSite
from reprobot_harness.instrumentation.values import Value, capture, unobserved
from reprobot_harness.numerics.child_process import Unmeasurable
from reprobot_harness.numerics.measuring import TracedValue, measure
from reprobot_harness.numerics.plain_run import Disagreements
from reprobot_harness.numerics.recording import KeyedValue, Recorder
from reprobot_harness.settings.hooks import after_import, ignore_calls

NOISY_LANES = 8
MOST_EXITS = 256
# Fused kernels with no float64 counterpart, by a word in their names, and the switches that bring in simple ones.
_FUSED = {
    "mkldnn_rnn": {"_set_mkldnn_enabled": False},
    "cudnn_rnn": {"_set_cudnn_enabled": False},
    "attention": {
        "_set_sdp_use_flash": False,
        "_set_sdp_use_mem_efficient": False,
        "_set_sdp_use_cudnn": False,
        "_set_sdp_use_math": True,
        # Fused attention rounds its weights to half precision, so its stand-in must too.
        "_set_math_sdp_allow_fp16_bf16_reduction": True,
    },
}


class TraceOptions(NamedTuple):
    # Also simulate rounding, to bound values that the trace itself does not arrive at.
    noise: bool = False
    # Keys of `_FUSED`: the kernels to do without.
    without: frozenset[str] = frozenset()


def trace(
    payload: dict[str, Any], disagreements: Disagreements, options: TraceOptions
) -> tuple[dict[str, Any], TraceOptions]:
    """Trace the script once. Return the measurements, and the options to trace again with if these fell short."""
    watcher = _TracedRun(payload["name"], disagreements, options)
    after_import("torch", watcher.start)
    watcher.run({**payload, "compile": "off"})
    if watcher.tracer is None:
        raise Unmeasurable("it never imports torch")
    wrong, unsupported = watcher.tracer.wrong, watcher.tracer.unsupported
    measurements = measure(disagreements, watcher.traced_values, wrong, min(unsupported, default=""))
    fused = {word for word in _FUSED for name in unsupported if word in name}
    certain = all(pair[side]["traced"] for pair in measurements.get("pairs", ()) for side in ("left", "right"))
    settled = wrong is not None or (certain and not fused)
    return measurements, options if settled else TraceOptions(noise=True, without=options.without | fused)


class _TracedRun(Recorder):
    def __init__(self, script: str, disagreements: Disagreements, options: TraceOptions) -> None:
        super().__init__(script)
        self.tracer: Any = None
        self.traced_values: dict[Hashable, TracedValue] = {}
        self._wanted = {side.key for pair in disagreements.pairs for side in (pair.left, pair.right)}
        self._path, self._options = os.path.abspath(script), options
        # By identity, what became of tensors: `.item()`, `.numpy()` and the like. Each is kept alive here.
        self._exits: OrderedDict[int, tuple[Any, TracedValue]] = OrderedDict()

    def start(self, torch: Any) -> None:
        if tuple(int(part) for part in torch.__version__.split(".")[:2]) < (2, 4):
            raise Unmeasurable("tracing needs torch 2.4 or later")
        from reprobot_harness.numerics.callers import Callers
        from reprobot_harness.numerics.float64_copies import Float64Copies
        from reprobot_harness.numerics.tracing import Tracer

        _do_without(torch, self._options.without)
        # Under a dispatch mode, TorchScript's tracer loses track of convolutions.
        for name in {"trace", "trace_module"} & set(dir(torch.jit)):
            setattr(torch.jit, name, unobserved()(getattr(torch.jit, name)))
        self._copies = Float64Copies(1 + NOISY_LANES * self._options.noise)
        callers = Callers(self._path, self._on_exit)
        self.tracer = Tracer(self._copies, callers)
        # Both stay until the process ends.
        callers.__enter__()
        self.tracer.__enter__()

    def _on_exit(self, tensor: Any, thing: Any) -> None:
        with contextlib.suppress(Exception):
            self._exits[id(thing)] = thing, self._traced_value(capture(tensor)[0], tensor)
            if len(self._exits) > MOST_EXITS:
                self._exits.popitem(last=False)

    def on_value(self, site: CodeSite, value: KeyedValue, source: Any) -> None:
        if value.key not in self._wanted:
            return
        _, known = self._exits.get(id(source), (None, None))
        if known is not None and known.is_of(value):
            self.traced_values[value.key] = known.reshaped(value)
        else:
            self.traced_values[value.key] = self._traced_value(value, source)

    def _traced_value(self, value: Value, source: Any) -> TracedValue:
        if not (value.device and value.inexact):
            return TracedValue.bare(value)
        with unobserved():
            copy = self._copies.read(source, source)
            if copy is None:
                return TracedValue.bare(value)
            lanes = [lane.detach().cpu().resolve_conj().resolve_neg().clone().numpy() for lane in copy.lanes]
        return TracedValue(value, value.dtype, lanes[0], [lane - lanes[0] for lane in lanes[1:]], copy.lineage)


def _do_without(torch: Any, kernels: frozenset[str]) -> None:
    switches = {name: on for word in kernels for name, on in _FUSED[word].items()}
    # The matmuls that stand in for cuDNN must be as coarse as it is.
    if "cudnn_rnn" in kernels and tf32_in_force(torch)[1]:
        switches["_set_cublas_allow_tf32"] = True
    for name, on in switches.items():
        if hasattr(torch._C, name):
            getattr(torch._C, name)(on)
    ignore_calls(torch._C, *switches)
