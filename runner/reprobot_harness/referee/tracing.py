"""Follows every operator: checks it on its real inputs, and carries the float64 shadows through it."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from reprobot_harness.cell.conditions import tf32_in_force
from reprobot_harness.referee.accuracy import Allowance, Audit, blur, jostle, relative_error
from reprobot_harness.referee.callers import Callers
from reprobot_harness.referee.lineage import Lineage, Step
from reprobot_harness.referee.operations import Call, is_inexact, kind_of, tensors_in, widen
from reprobot_harness.referee.rounding import precision
from reprobot_harness.referee.shadows import Shadow, Shadows

# An operator amplifies when its result's error is this many times its inputs'.
LEAST_GAIN = 30
# For each operator with a pole at zero, the argument that has it.
_POLES = {"reciprocal": "self", "rsqrt": "self", "log": "self", "div": "other"}
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


def is_plain(tensor: Any) -> bool:
    ordinary = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    wrapped = torch._C._functorch.is_functorch_wrapped_tensor(tensor) or tensor._is_zerotensor()
    return bool(ordinary and not (wrapped or tensor.is_nested or tensor.is_quantized or tensor.is_meta))


@functools.lru_cache(maxsize=None)
def _is_composite(op: Any) -> bool:
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, op.name())
    return op.namespace == "aten" and has_kernel(_COMPOSITE) and not has_kernel(torch._C.DispatchKey.CPU)


class Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, shadows: Shadows, callers: Callers) -> None:
        super().__init__()
        self._shadows, self._callers = shadows, callers
        # The first operator that is off on its own inputs, and the first that has no float64 counterpart.
        self.wrong: Step | None = None
        self.lacking = ""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Compile is off anyway, and torch would spend seconds on importing Dynamo to keep it away from us."""
        return False

    def __torch_dispatch__(self, op: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        with torch._C.DisableTorchFunction():
            if op.namespace in ("prim", "profiler") or any(kind is not torch.Tensor for kind in types):
                return op(*arguments, **keywords)
            # Under `inference_mode` these arrive whole, and may hide casts and copies.
            if _is_composite(op):
                with self:
                    return op._op_dk(_COMPOSITE, *arguments, **keywords)
            if kind_of(op).inert or not all(map(is_plain, tensors_in([*arguments, *keywords.values()]))):
                return op(*arguments, **keywords)
            call = Call(op, arguments, keywords)
            returned = op(*arguments, **keywords)
            results = call.results(returned)
            if any(map(is_inexact, results)) and all(map(is_plain, results)) and not call.draws:
                try:
                    self._follow(call, results)
                except Exception:  # the script must not feel it
                    self.lacking = self.lacking or call.kind.name
            return returned

    def _follow(self, call: Call, results: list[Any]) -> None:
        inputs = [widen(call.before(tensor)) for tensor in call.inputs]
        known = [self._shadows.read(tensor, call.before(tensor)) for tensor in call.inputs]
        lanes = [
            [shadow.lanes[lane] if shadow else value for shadow, value in zip(known, inputs)]
            for lane in range(self._shadows.lanes)
        ]
        lineage = functools.reduce(Lineage.merge, [shadow.lineage for shadow in known if shadow], Lineage())
        audit = Audit(call, inputs)
        references = call.replay(lanes[0]) if any(known) else audit.replayed
        if [result.shape for result in results] != [reference.shape for reference in references]:
            raise NotImplementedError
        computed = {index: result for index, result in enumerate(results) if is_inexact(result) and result.numel()}
        rounded = {index for index, result in computed.items() if _rounds(result, audit.replayed[index])}
        if not (computed and (rounded or any(known))):
            return
        floats = list(computed.values())
        growth, tf32 = call.growth(floats, eager=True), None
        for index in sorted(rounded):
            tf32 = self._audit(call, audit, index, results[index], growth) or tf32
        noise = Allowance.of(floats[0], call.growth(floats, eager=False), bool(tf32))
        jostled = [[jostle(value, noise) for value in lane] if rounded else lane for lane in lanes[1:]]
        disturbed = [call.replay(lane) for lane in jostled]
        for index, result in computed.items():
            dtype = precision(result.dtype)
            allowance = Allowance.of(result, call.growth(floats, eager=False), bool(tf32))
            others = [lane[index] for lane in disturbed]
            others = [blur(call, other, dtype, allowance) for other in others] if index in rounded else others
            values = [references[index], *others]
            if call.kind.ambiguous and any(relative_error(widen(result), value) > 0.1 for value in values):
                self.lacking = self.lacking or call.kind.name
                continue
            amplifier = self._amplifier(call, result, references[index], list(zip(inputs, lanes[0])), allowance)
            own = Lineage(dtype if index in rounded else "float64", amplifier, tf32)
            self._shadows.write(result, Shadow(values, lineage.merge(own)))

    def _audit(self, call: Call, audit: Audit, index: int, result: Any, growth: float) -> Step | None:
        """Notes a wrong result. Returns the step if it is right only by TF32's standard."""
        if audit.passes(index, result, Allowance.of(result, growth)):
            return None
        step = self._step(call, result, relative_error(widen(result), audit.replayed[index]))
        if call.kind.ambiguous and step.error > 0.1:
            return None
        if _may_use_tf32(call, result) and audit.passes(index, result, Allowance.of(result, growth, tf32=True)):
            step = step._replace(dtype="tf32", inside=self._callers.other_than_a_product())
            if not step.inside:
                return step
        self.wrong = self.wrong or step
        return None

    def _amplifier(
        self, call: Call, result: Any, reference: Any, inputs: list[tuple[Any, Any]], allowance: Allowance
    ) -> Step | None:
        error = relative_error(widen(result), reference)
        if error < LEAST_GAIN * allowance.total:
            return None
        inherited = max([allowance.total, *(relative_error(*both) for both in inputs)])
        if error < LEAST_GAIN * inherited:
            return None
        step = self._step(call, result, error)
        pole = call.given.get(_POLES.get(step.name, ""))
        nearest = float(call.before(pole).abs().nan_to_num(1.0).min()) if is_inexact(pole) else None
        return step._replace(inherited=inherited, nearest=nearest, inside=self._callers.formula(call.kind.name))

    def _step(self, call: Call, result: Any, error: float) -> Step:
        name = re.sub(r"^_+(native_)?|^native_|_+$", "", call.kind.name)
        return Step("to" if name == "to_copy" else name, self._callers.line(), precision(result.dtype), error)


def _rounds(result: Any, replayed: Any) -> bool:
    """In float64 the replay is no more exact than the result, so it is taken to."""
    return precision(result.dtype) == "float64" or not torch.equal(widen(result), widen(replayed))


def _may_use_tf32(call: Call, result: Any) -> bool:
    if not (call.kind.product and result.is_cuda and precision(result.dtype) == "float32"):
        return False
    matmul, convolution = tf32_in_force(torch)
    # Without cuDNN, a convolution is a matmul.
    return matmul or (convolution and call.kind.convolution)
