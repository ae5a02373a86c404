"""The traced run: the script with compile off, and a float64 shadow beside every tensor."""

from __future__ import annotations

import contextlib
import os
from collections import OrderedDict
from typing import Any, Hashable, NamedTuple

from reprobot_harness.cell.conditions import tf32_in_force
from reprobot_harness.forcing.hooks import after_import, ignore_calls
from reprobot_harness.referee.accusing import Charges
from reprobot_harness.referee.children import Unmeasurable
from reprobot_harness.referee.measuring import Testimony, measure
from reprobot_harness.referee.recording import Keyed, Recorder
from reprobot_harness.watching.instrument import Site
from reprobot_harness.watching.values import Value, capture, unobserved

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


class Method(NamedTuple):
    # Also simulate rounding, to bound values that the trace itself does not arrive at.
    noise: bool = False
    # Keys of `_FUSED`: the kernels to do without.
    without: frozenset[str] = frozenset()


def witness(payload: dict[str, Any], charges: Charges, method: Method) -> tuple[dict[str, Any], Method]:
    """The measurements, and the method that they call for."""
    watcher = _Witness(payload["name"], charges, method)
    after_import("torch", watcher.start)
    watcher.run({**payload, "compile": "off"})
    if watcher.tracer is None:
        raise Unmeasurable("it never imports torch")
    wrong, lacking = watcher.tracer.wrong, watcher.tracer.lacking
    measurements = measure(charges, watcher.testimonies, wrong, min(lacking, default=""))
    fused = {word for word in _FUSED for name in lacking if word in name}
    certain = all(pair[side]["traced"] for pair in measurements.get("pairs", ()) for side in ("left", "right"))
    settled = wrong is not None or (certain and not fused)
    return measurements, method if settled else Method(noise=True, without=method.without | fused)


class _Witness(Recorder):
    def __init__(self, script: str, charges: Charges, method: Method) -> None:
        super().__init__(script)
        self.tracer: Any = None
        self.testimonies: dict[Hashable, Testimony] = {}
        self._wanted = {side.key for charge in charges.pairs for side in (charge.left, charge.right)}
        self._path, self._method = os.path.abspath(script), method
        # By identity, what became of tensors: `.item()`, `.numpy()` and the like. Each is kept alive here.
        self._exits: OrderedDict[int, tuple[Any, Testimony]] = OrderedDict()

    def start(self, torch: Any) -> None:
        if tuple(int(part) for part in torch.__version__.split(".")[:2]) < (2, 4):
            raise Unmeasurable("tracing needs torch 2.4 or later")
        from reprobot_harness.referee.callers import Callers
        from reprobot_harness.referee.shadows import Shadows
        from reprobot_harness.referee.tracing import Tracer

        _do_without(torch, self._method.without)
        # Under a dispatch mode, TorchScript's tracer loses track of convolutions.
        for name in {"trace", "trace_module"} & set(dir(torch.jit)):
            setattr(torch.jit, name, unobserved()(getattr(torch.jit, name)))
        self._shadows = Shadows(1 + NOISY_LANES * self._method.noise)
        callers = Callers(self._path, self._on_exit)
        self.tracer = Tracer(self._shadows, callers)
        # Both stay until the process ends.
        callers.__enter__()
        self.tracer.__enter__()

    def _on_exit(self, tensor: Any, thing: Any) -> None:
        with contextlib.suppress(Exception):
            self._exits[id(thing)] = thing, self._testify(capture(tensor)[0], tensor)
            if len(self._exits) > MOST_EXITS:
                self._exits.popitem(last=False)

    def on_value(self, site: Site, value: Keyed, source: Any) -> None:
        if value.key not in self._wanted:
            return
        _, known = self._exits.get(id(source), (None, None))
        if known is not None and known.is_of(value):
            self.testimonies[value.key] = known.reshaped(value)
        else:
            self.testimonies[value.key] = self._testify(value, source)

    def _testify(self, value: Value, source: Any) -> Testimony:
        if not (value.device and value.inexact):
            return Testimony.bare(value)
        with unobserved():
            shadow = self._shadows.read(source, source)
            if shadow is None:
                return Testimony.bare(value)
            lanes = [lane.detach().cpu().resolve_conj().resolve_neg().clone().numpy() for lane in shadow.lanes]
        return Testimony(value, value.dtype, lanes[0], [lane - lanes[0] for lane in lanes[1:]], shadow.lineage)


def _do_without(torch: Any, kernels: frozenset[str]) -> None:
    switches = {name: on for word in kernels for name, on in _FUSED[word].items()}
    # The matmuls that stand in for cuDNN must be as coarse as it is.
    if "cudnn_rnn" in kernels and tf32_in_force(torch)[1]:
        switches["_set_cublas_allow_tf32"] = True
    for name, on in switches.items():
        if hasattr(torch._C, name):
            getattr(torch._C, name)(on)
    ignore_calls(torch._C, *switches)
