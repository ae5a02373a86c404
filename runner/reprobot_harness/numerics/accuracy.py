"""Checks whether an operator's error is within its rounding, and simulates that rounding with noise."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import torch

from reprobot_harness.numerics.operations import Call, widen
from reprobot_harness.numerics.rounding import HUGE, TINY, UNIT, coarsest, excess, precision

# cuDNN may take the weights' gradient by Winograd's transform, which multiplies the rounding on the way.
_WINOGRAD = 8
_PROBES, _STEP = 3, 2.0**-30


@functools.lru_cache(maxsize=None)
def _generator(device: Any) -> Any:
    """Return a separate random generator, so that our noise does not change what the script draws."""
    return torch.Generator(device).manual_seed(0x5EED)


def _noise(like: Any) -> Any:
    return torch.randn(like.shape, generator=_generator(like.device), dtype=torch.float32, device=like.device).double()


def _finite(tensor: Any) -> Any:
    return torch.nan_to_num(tensor, 0.0, 0.0, 0.0)


def _typical(sizes: Any) -> float:
    sample = sizes.flatten()[:: max(1, sizes.numel() // 9973) | 1]
    sample = sample[sample > 0]
    return float(sample.median()) if len(sample) else 0.0


def _floor(call: Call, sizes: Any) -> Any:
    """Return the least magnitude that errors are measured against, however small a result is."""
    if call.kind.relative:
        return sizes.new_zeros(())
    first = call.before(call.inputs[0]) if call.kind.cancelling else None
    beside = (
        2 * _finite(widen(first).abs()) if first is not None and first.shape == sizes.shape else sizes.new_zeros(())
    )
    return beside.clamp(min=_typical(sizes))


def relative_error(value: Any, reference: Any) -> float:
    norm = torch.linalg.vector_norm
    value, reference = _finite(value), _finite(reference)
    apart = float(norm(value - reference))
    error = apart / max(float(norm(reference)), float(norm(value))) if apart else 0.0
    return error if error < HUGE else 1.0


class ErrorBound(NamedTuple):
    """The rounding allowed for one call, as standard deviations of its relative error."""

    dtype: str
    # From rounding the result to its dtype.
    result: float
    # From the arithmetic on the way, which half precision does in float32.
    working: float

    @classmethod
    def of(cls, call: Call, results: list[Any], eager: bool, tf32: bool) -> ErrorBound:
        """Return the bound for a call, by its coarsest result: a half kernel's statistics need be no better."""
        dtype = coarsest(*(precision(result.dtype) for result in results))
        working = min(UNIT[dtype], UNIT["float32"]) * (1 + call.growth(results, eager))
        return cls(dtype, UNIT[dtype] / 2, working + UNIT["tf32"] * tf32)

    def of_results(self, call: Call, results: list[Any]) -> ErrorBound:
        """Return this bound, widened if a result is the gradient of a convolution's weights on CUDA."""
        weight = call.given["weight"] if call.kind.name == "convolution_backward" else None
        transformed = weight is not None and weight.is_cuda and any(result.shape == weight.shape for result in results)
        return self._replace(working=self.working * _WINOGRAD) if transformed else self

    @property
    def total(self) -> float:
        return self.result + self.working


class ReplayCheck:
    """Compares a call's real results with its float64 replay on the same inputs."""

    def __init__(self, call: Call, inputs: list[Any]) -> None:
        self._call, self._inputs = call, inputs
        self.replayed = call.replay(inputs)
        self._spreads: list[Any] = []

    def passes(self, index: int, result: Any, bound: ErrorBound) -> bool:
        exact, bound = self.replayed[index], bound.of_results(self._call, [result])
        rounded = exact.to(result.dtype)
        if torch.equal(rounded, result):
            return True
        settled = (rounded == result) | (rounded.isnan() & result.isnan())
        errors = torch.where(settled, 0.0, (widen(result) - exact).abs())
        # Kernels may round to the result's dtype a few times on the way.
        unit, tiny = 3 * bound.result + bound.working, TINY[precision(result.dtype)]

        def within(sizes: Any) -> bool:
            sizes = torch.maximum(sizes, _floor(self._call, sizes))
            return excess((errors / (unit * sizes + tiny)).flatten()) <= 1

        sizes = _finite(exact.abs())
        # Partial sums are as large as the spread, except in softmax, whose terms cannot cancel.
        share = 3 * bound.result / unit if self._call.kind.relative and not self._call.kind.pointwise else 1
        return within(sizes) or within(torch.maximum(sizes, share * self._spread(index)))

    def worst_error(self, index: int, result: Any) -> float:
        """Return the largest relative error of any element, since a norm would hide a few bad ones."""
        sizes = _finite(self.replayed[index].abs())
        sizes = torch.maximum(sizes, _floor(self._call, sizes))
        return min(float(_finite((widen(result) - self.replayed[index]).abs() / sizes).max()), HUGE)

    def _spread(self, index: int) -> Any:
        """Return how far a result moves for a relative change of the inputs, which measures cancellation."""
        if not self._spreads:
            probes = [self._probe() for _ in range(_PROBES)]
            self._spreads = [functools.reduce(torch.maximum, moves) for moves in zip(*probes)]
        spread = self._spreads[index]
        if self._call.kind.pointwise and len(self._call.given) == 1:
            # A function of one number is expected to be accurate even where it is steep.
            return torch.minimum(spread, (8 * _finite(self.replayed[index].abs())).clamp(min=1))
        return spread

    def _probe(self) -> list[Any]:
        """Return the smaller effect of two opposite perturbations, so that a jump, as in `floor`, excuses nothing."""
        steps = [_STEP * _noise(value) for value in self._inputs]
        up, down = (
            self._call.replay([value * (1 + sign * step) for value, step in zip(self._inputs, steps)])
            for sign in (1, -1)
        )
        return [
            _finite(torch.minimum((widen(one) - exact).abs(), (widen(other) - exact).abs())) / _STEP
            for one, other, exact in zip(up, down, map(widen, self.replayed))
        ]


def perturb_input(value: Any, bound: ErrorBound) -> Any:
    """Return an input with noise the size of the kernel's intermediate rounding."""
    return value * (1 + bound.working * _noise(value))


def perturb_result(call: Call, value: Any, bound: ErrorBound) -> Any:
    """Return a result with noise, as another correct kernel might have rounded it."""
    sizes = _finite(value.abs())
    floor = TINY[bound.dtype] / 2 + bound.working * _floor(call, sizes)
    return value + (bound.total * sizes + floor) * _noise(value) * (sizes > 0)
