"""Follows every operator: checks it on its real inputs, and carries the float64 copies through it."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from reprobot_harness.instrumentation.conditions import tf32_in_force
from reprobot_harness.numerics.accuracy import ErrorBound, ReplayCheck, perturb_input, perturb_result, relative_error
from reprobot_harness.numerics.callers import Callers
from reprobot_harness.numerics.float64_copies import Float64Copies, Float64Copy
from reprobot_harness.numerics.operations import Call, is_inexact, kind_of, tensors_in, widen
from reprobot_harness.numerics.rounding import Lineage, OperatorStep, precision

# An operator amplifies when its result's error is this many times its inputs'.
LEAST_GAIN = 30
# For each operator with a pole at zero, the argument that has it.
_POLES = {"reciprocal": "self", "rsqrt": "self", "log": "self", "div": "other"}
# A decomposition that is this far from its replay has chosen other signs or pivots.
_ANOTHER_ANSWER = 0.1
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
    def __init__(self, copies: Float64Copies, callers: Callers) -> None:
        super().__init__()
        self._copies, self._callers = copies, callers
        # The call that is furthest off on its own inputs, and the operators that have no float64 counterpart.
        self.wrong: OperatorStep | None = None
        self.unsupported: set[str] = set()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Return False, which saves torch from importing Dynamo: compile is off anyway."""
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
            self._observe(call, returned)
            return returned

    def _observe(self, call: Call, returned: Any) -> None:
        results = call.results(returned)
        floats = {index: result for index, result in enumerate(results) if is_inexact(result) and result.numel()}
        for index in [index for index, result in floats.items() if call.is_arbitrary(result)]:
            self.unsupported.add(call.kind.name)
            del floats[index]
        if floats and all(map(is_plain, results)) and not call.draws:
            try:
                self._follow(call, floats)
            except Exception:  # our error must not reach the script
                self.unsupported.add(call.kind.name)

    def _follow(self, call: Call, results: dict[int, Any]) -> None:
        """Check a call and compute the float64 copies of `results`, its floating-point results by position."""
        inputs = [widen(call.before(tensor)) for tensor in call.inputs]
        known = [self._copies.read(tensor, call.before(tensor)) for tensor in call.inputs]
        replay = ReplayCheck(call, inputs)
        rounded = {index: result for index, result in results.items() if _rounds(result, replay.replayed[index])}
        if not (rounded or any(known)):
            return
        tf32 = self._check(call, replay, rounded) if rounded else None
        floats = list(results.values())
        bound = ErrorBound.of(call, floats, eager=False, tf32=bool(tf32)).of_results(call, floats)
        exact, *noisy = (
            [copy.lanes[lane] if copy else value for copy, value in zip(known, inputs)]
            for lane in range(self._copies.lanes)
        )
        references = call.replay(exact) if any(known) else replay.replayed
        simulated = [
            call.replay([perturb_input(value, bound) for value in lane] if rounded else lane) for lane in noisy
        ]
        lineage = functools.reduce(Lineage.merge, [copy.lineage for copy in known if copy], Lineage())
        for index, result in results.items():
            others = [
                perturb_result(call, lane[index], bound) if index in rounded else lane[index] for lane in simulated
            ]
            values = [references[index], *others]
            if call.kind.ambiguous and any(relative_error(widen(result), value) > _ANOTHER_ANSWER for value in values):
                self.unsupported.add(call.kind.name)
                continue
            amplifier = self._amplifier(call, result, references[index], list(zip(inputs, exact)), bound)
            own = Lineage(bound.dtype if index in rounded else "float64", amplifier, tf32)
            self._copies.write(result, Float64Copy(values, lineage.merge(own)))

    def _check(self, call: Call, replay: ReplayCheck, results: dict[int, Any]) -> OperatorStep | None:
        """Record any wrong result. Return the step if it is right only by TF32's tolerance."""
        bound, tf32 = functools.partial(ErrorBound.of, call, list(results.values()), eager=True), None
        for index, result in results.items():
            if replay.passes(index, result, bound(tf32=False)):
                continue
            step = self._step(call, result, relative_error(widen(result), replay.replayed[index]))
            if _may_use_tf32(call, result) and replay.passes(index, result, bound(tf32=True)):
                step = step._replace(dtype="tf32", inside=self._callers.other_than_a_product())
            if step.dtype == "tf32" and not step.inside:
                tf32 = step
            elif not (call.kind.ambiguous and step.error > _ANOTHER_ANSWER):
                self._note_wrong(step._replace(error=replay.worst_error(index, result)))
        return tf32

    def _note_wrong(self, step: OperatorStep) -> None:
        """Keep the wrong step with the largest error. Among TF32 steps, whose errors are alike, keep the first."""
        if self.wrong is None or (step.error > self.wrong.error and not step.dtype == self.wrong.dtype == "tf32"):
            self.wrong = step

    def _amplifier(
        self, call: Call, result: Any, reference: Any, inputs: list[tuple[Any, Any]], bound: ErrorBound
    ) -> OperatorStep | None:
        error = relative_error(widen(result), reference)
        if error < LEAST_GAIN * bound.total:
            return None
        inherited = max([bound.total, *(relative_error(*both) for both in inputs)])
        if error < LEAST_GAIN * inherited:
            return None
        step = self._step(call, result, error)
        pole = call.given.get(_POLES.get(step.name, ""))
        return step._replace(
            inherited=inherited,
            nearest=float(call.before(pole).abs().nan_to_num(1.0).min()) if is_inexact(pole) else None,
            inside=self._callers.formula(call.kind.name),
            overflows=bool((reference.isfinite() & ~result.isfinite()).any()),
        )

    def _step(self, call: Call, result: Any, error: float) -> OperatorStep:
        name = re.sub(r"^_+(native_)?|^native_|_+$", "", call.kind.name)
        return OperatorStep("to" if name == "to_copy" else name, self._callers.line(), precision(result.dtype), error)


def _rounds(result: Any, replayed: Any) -> bool:
    """Return whether the result was rounded. A float64 result always counts, since its replay is no more exact."""
    if result.shape != replayed.shape:
        raise NotImplementedError
    return precision(result.dtype) == "float64" or not torch.equal(widen(result), widen(replayed))


def _may_use_tf32(call: Call, result: Any) -> bool:
    if not (call.kind.product and result.is_cuda and precision(result.dtype) == "float32"):
        return False
    matmul, convolution = tf32_in_force(torch)
    # Without cuDNN, a convolution is a matmul.
    return matmul or (convolution and call.kind.convolution)
