"""Classifies a call of an ATen operator, estimates its rounding, and replays it in float64."""

from __future__ import annotations

import functools
import math
import re
from typing import Any, Callable, NamedTuple

import torch

# They compute nothing from their inputs: they make views, change metadata, or only take a shape from them.
_INERT = re.compile(
    r"empty.*|new_.*|.*_like|_unsafe_view|lift_fresh|detach_?|set_|resize_.*|_resize.*|record_stream|_efficientz.*"
)
_PRODUCTS = re.compile(r"_?(add|badd)?b?mm.*|(add)?mv_?|v?dot|_trilinear")
_CONVOLUTIONS = re.compile(r".*conv(olution|\dd|_).*")
_FUSED_PRODUCTS = re.compile(r".*(attention|transformer).*")
# They add one term at a time, where other reductions keep a sum in each lane of a vector.
_SEQUENTIAL = re.compile(r"(_unsafe)?_?(index_|scatter|_?embedding|cum|logcum|segment|.*pool).*")
_LANES = 8
# In eager mode these sum pairwise, so their error hardly grows with the length.
_PAIRWISE = re.compile(r"(nan)?(sum|mean)|var.*|std.*|logsumexp|.*_loss|nll_loss.*")
_MOST_PAIRWISE_GROWTH = 4.0
# What a factorisation or a Fourier transform adds. cuDNN may convolve by one.
_TRANSFORM_GROWTH = 12
_SOLVERS = re.compile(r"_?linalg_(?!vector_norm|cross).*|.*cholesky.*|triangular_solve|_fft_.*")
# They round coordinates, which are as large as the image.
_RESAMPLING = re.compile(r"_?upsample_.*(linear|cubic).*|.*grid_sampler.*")
# Their vectors have no one right answer, so only their values can be followed.
_SPECTRAL = re.compile(r".*linalg_(svd|eig).*")
# Signs, pivots or padding in their results may rightly differ from one precision to the next.
_AMBIGUOUS = re.compile(r".*(linalg_eig(vals)?$|_lu|_det|slogdet|solve_ex|lstsq|qr|ctc_loss).*")
# Their usual formulas cancel in the tails or at a root, so they are accurate only beside their first input.
_CANCELLING = re.compile(
    r"(gelu|mish|softplus|log_sigmoid|hardswish|hardsigmoid).*|(silu|elu)_backward|(di|l)gamma|sinc"
)
# These take float64 without complaint, yet read it, or a workspace of raw bytes, as if it were the original dtype.
_UNREPLAYABLE = re.compile(r"mkldnn_rnn_layer.*|_cudnn_rnn.*|.*(flash|efficient|cudnn)_attention(?!_for_cpu).*")


class Kind(NamedTuple):
    name: str
    inert: bool
    # Each result is accurate in proportion to itself, however small it is.
    relative: bool
    pointwise: bool
    cancelling: bool
    ambiguous: bool
    convolution: bool
    # A matmul, a convolution, or a kernel that is built of them.
    product: bool


@functools.lru_cache(maxsize=None)
def kind_of(op: Any) -> Kind:
    name = op._schema.name.partition("::")[2]
    pointwise = torch.Tag.pointwise in op.tags or name in ("_to_copy", "copy_") or name.startswith("_foreach_")
    pointwise = pointwise and "norm" not in name
    convolution = bool(_CONVOLUTIONS.fullmatch(name))
    return Kind(
        name=name,
        inert=op.is_view or torch.Tag.inplace_view in op.tags or bool(_INERT.fullmatch(name)),
        relative=(pointwise and not _CANCELLING.fullmatch(name)) or name in ("_softmax", "_safe_softmax"),
        pointwise=pointwise,
        cancelling=bool(_CANCELLING.fullmatch(name)),
        ambiguous=bool(_AMBIGUOUS.fullmatch(name)),
        convolution=convolution,
        product=convolution or bool(_PRODUCTS.fullmatch(name) or _FUSED_PRODUCTS.fullmatch(name)),
    )


def is_inexact(thing: Any) -> bool:
    return isinstance(thing, torch.Tensor) and (thing.is_floating_point() or thing.is_complex())


def widen(tensor: Any) -> Any:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def tensors_in(thing: Any) -> list[Any]:
    if isinstance(thing, (list, tuple)):
        return [tensor for item in thing for tensor in tensors_in(item)]
    return [thing] if isinstance(thing, torch.Tensor) else []


class Call:
    """One operator call. Create it before the operator runs, since that may overwrite its inputs."""

    def __init__(self, op: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.op, self.kind = op, kind_of(op)
        self._positional = len(arguments)
        declared = op._schema.arguments
        self.given = {**{argument.name: value for argument, value in zip(declared, arguments)}, **keywords}
        written = [argument.name for argument in declared if argument.alias_info and argument.alias_info.is_write]
        # Batch norm updates its statistics without declaring it.
        if "batch_norm" in self.kind.name and "backward" not in self.kind.name:
            written += ["running_mean", "running_var"]
        self._written = [name for name in dict.fromkeys(written) if name in self.given]
        self.inputs = [tensor for tensor in tensors_in(list(self.given.values())) if is_inexact(tensor)]
        self.overwritten = tensors_in([self.given[name] for name in self._written])
        self._before = {id(tensor): tensor.clone() for tensor in self.overwritten}

    def before(self, tensor: Any) -> Any:
        return self._before.get(id(tensor), tensor)

    @property
    def draws(self) -> bool:
        """Return whether the results are random numbers, which the reference takes over unchanged."""
        dropout = [
            self.given.get(argument.name, 0) for argument in self.op._schema.arguments if "dropout" in argument.name
        ]
        idle = bool(dropout) and (not dropout[0] or self.given.get("train") is False)
        return torch.Tag.nondeterministic_seeded in self.op.tags and not idle

    def results(self, returned: Any, given: dict[str, Any] | None = None) -> list[Any]:
        """Return every tensor that the call returned or wrote to, each once."""
        written = tensors_in([(given or self.given)[name] for name in self._written])
        return list({id(tensor): tensor for tensor in (*tensors_in(returned), *written)}.values())

    def is_arbitrary(self, result: Any) -> bool:
        return bool(_SPECTRAL.fullmatch(self.kind.name)) and result.dim() == self.inputs[0].dim()

    def replay(self, values: list[Any]) -> list[Any]:
        """Run the call in float64, with `values` in place of the floating-point inputs, and return its results."""
        if _UNREPLAYABLE.fullmatch(self.kind.name) or "c10d" in self.op._schema.name:
            raise NotImplementedError
        waiting = iter(values)

        def substitute(tensor: Any) -> Any:
            value = next(waiting) if is_inexact(tensor) else self.before(tensor)
            return value.clone() if id(tensor) in self._before else value

        given = {name: _promote(value, substitute) for name, value in self.given.items()}
        if "half_to_float" in given:
            given["half_to_float"] = False
        items, default = list(given.items()), torch.get_default_dtype()
        torch.set_default_dtype(torch.float64)
        try:
            returned = self.op(*(value for _, value in items[: self._positional]), **dict(items[self._positional :]))
        finally:
            torch.set_default_dtype(default)
        return self.results(returned, given)

    def growth(self, results: list[Any], eager: bool) -> float:
        """Return the rounding that the call's sums gather, as a random walk, in units of the accumulator's rounding."""
        name = self.kind.name
        if self.kind.pointwise or not self.inputs:
            return 0.0
        if _RESAMPLING.fullmatch(name):
            return float(max(self.inputs[0].shape[2:]))
        growth = 0.3 * math.sqrt(self._terms(results))
        if _SOLVERS.fullmatch(name) or (self.kind.convolution and self.inputs[0].is_cuda):
            return growth + _TRANSFORM_GROWTH
        return min(growth, _MOST_PAIRWISE_GROWTH) if eager and _PAIRWISE.fullmatch(name) else growth

    def _terms(self, results: list[Any]) -> float:
        name, largest = self.kind.name, max(self.inputs, key=torch.numel)
        if _PRODUCTS.fullmatch(name):
            first = next((self.given[key] for key in ("mat1", "batch1", "mat") if key in self.given), self.inputs[0])
            return float(first.shape[-1] / (_LANES if first.dim() == 1 else 1))
        shrinkage = largest.numel() / min((result.numel() for result in results if result.numel()), default=1)
        weight = self.given.get("weight")
        if self.kind.convolution and isinstance(weight, torch.Tensor):
            gradient = self.given.get("grad_output")
            positions = 0 if gradient is None else gradient.numel() / gradient.shape[1]
            return float(max(weight.numel() / weight.shape[0], positions))
        dim = self.given.get("dim")
        along = largest.shape[dim if isinstance(dim, int) and dim < largest.dim() else -1] if largest.dim() else 1
        terms = max(shrinkage, along) if shrinkage < 2 else shrinkage
        return float(terms if _SEQUENTIAL.fullmatch(name) or _SOLVERS.fullmatch(name) else terms / _LANES)


def _promote(value: Any, substitute: Callable[[Any], Any]) -> Any:
    if isinstance(value, torch.Tensor):
        return substitute(value)
    if isinstance(value, (list, tuple)):
        return [_promote(item, substitute) for item in value]
    if isinstance(value, torch.dtype) and (value.is_floating_point or value.is_complex):
        return torch.complex128 if value.is_complex else torch.float64
    return value
