"""Copies a script's values, and measures how far apart two of them are."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Iterator, NamedTuple

MOST_ELEMENTS = 1 << 25
HEAD = 16
# Relative and absolute: the defaults of `torch.testing.assert_close`. Python's floats get float32's.
_TOLERANCES = {
    "bfloat16": (1.6e-2, 1e-5),
    "float16": (1e-3, 1e-5),
    "float64": (1e-7, 1e-7),
    "complex128": (1e-7, 1e-7),
}
_FLOAT32 = (1.3e-6, 1e-5)


class Value(NamedTuple):
    # A numpy array; of one string, for a dtype or a device.
    array: Any
    # Such as "float16". Python's own numbers are "float", "int" and "bool".
    dtype: str
    # Empty for anything but a tensor.
    device: str = ""

    @property
    def layout(self) -> str:
        return f"{self.dtype}{list(self.array.shape)}"

    @property
    def inexact(self) -> bool:
        return self.array.dtype.kind in "fc"


class Difference(NamedTuple):
    equal: bool
    close: bool
    gap: float
    mismatch: str
    # The largest finite magnitude on either side.
    scale: float = 0.0
    # The coarser of the two dtypes.
    dtype: str = ""


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """Hide our own tensor operations from the modes that the script has entered."""
    torch = sys.modules.get("torch")
    dispatch = sys.modules.get("torch.utils._python_dispatch")
    with contextlib.ExitStack() as stack:
        if torch is not None and hasattr(torch._C, "DisableTorchFunction"):
            stack.enter_context(torch._C.DisableTorchFunction())
        if dispatch is not None and hasattr(dispatch, "_disable_current_modes"):
            stack.enter_context(dispatch._disable_current_modes())
        yield


def capture(thing: Any, depth: int = 0) -> list[Value]:
    """Return copies of the numbers in `thing`: one value, or one for each tensor in a tuple, list or dict."""
    if isinstance(thing, (str, bytes)) or thing is None or "torch" not in sys.modules:
        return []
    import numpy
    import torch

    if type(thing) in (torch.Tensor, torch.nn.Parameter):
        return _capture_tensor(torch, thing)
    if isinstance(thing, (torch.dtype, torch.device)):
        return [Value(numpy.array(str(thing)), "text")]
    if isinstance(thing, (numpy.ndarray, numpy.generic)):
        usable = thing.dtype.kind in "biufc" and thing.size <= MOST_ELEMENTS
        return [Value(numpy.array(thing), str(thing.dtype))] if usable else []
    if _is_numbers(thing):
        array = numpy.array(thing)
        kind = {"b": "bool", "i": "int", "u": "int", "f": "float", "c": "complex"}.get(array.dtype.kind)
        return [Value(array, kind)] if kind else []
    if isinstance(thing, (tuple, list, dict)) and len(thing) <= 64 and depth < 3:
        items = thing.values() if isinstance(thing, dict) else thing
        return [value for item in items for value in capture(item, depth + 1)]
    return []


def _is_numbers(thing: Any) -> bool:
    """Return whether `thing` is a number, or a rectangular nested list of numbers."""
    if not isinstance(thing, (tuple, list)):
        return isinstance(thing, (int, float, complex))
    lengths = {len(item) if isinstance(item, (tuple, list)) else -1 for item in thing}
    return len(lengths) <= 1 and all(map(_is_numbers, thing))


def _capture_tensor(torch: Any, tensor: Any) -> list[Value]:
    import numpy

    with unobserved():
        plain = tensor.layout == torch.strided and not tensor.is_quantized and not getattr(tensor, "is_nested", False)
        if not plain or tensor.device.type not in ("cpu", "cuda") or tensor.numel() > MOST_ELEMENTS:
            return []
        if tensor.is_cuda and getattr(torch.cuda, "is_current_stream_capturing", bool)():
            return []
        dtype = str(tensor.dtype).rpartition(".")[2]
        copy = tensor.detach().cpu()
        if hasattr(copy, "resolve_conj"):
            copy = copy.resolve_conj().resolve_neg()
        if dtype.startswith(("bfloat", "float8")):
            copy = copy.float()
        # `numpy()` forbids resizing the storage from then on, so it must not be the script's.
        return [Value(numpy.asarray(copy.clone().numpy()), dtype, tensor.device.type)]


def widen_array(array: Any) -> Any:
    return array.astype("complex128" if array.dtype.kind == "c" else "float64")


def summarise(value: Value) -> dict[str, Any]:
    import numpy

    if value.dtype == "text":
        return {"layout": str(value.array)}
    wide = widen_array(value.array).ravel()
    with numpy.errstate(all="ignore"):
        finite = numpy.where(numpy.isfinite(wide), wide, 0)
        mass = min(float(numpy.abs(finite).sum()), sys.float_info.max)
    return {
        "layout": value.layout,
        "head": finite[:HEAD].real.tolist(),
        "mass": mass,
        "nan": bool(numpy.isnan(wide).any()),
        "inf": bool(numpy.isinf(wide).any()),
    }


def compare(left: Value, right: Value) -> Difference:
    import numpy

    if "text" in (left.dtype, right.dtype):
        same = str(left.array) == str(right.array)
        return Difference(same, same, 0.0, "none" if same else "dtype")
    if left.array.shape != right.array.shape and left.array.ndim and right.array.ndim:
        return Difference(False, False, 0.0, "shape")
    with numpy.errstate(all="ignore"):
        a, b = numpy.broadcast_arrays(widen_array(left.array), widen_array(right.array))
        finite = numpy.isfinite(a) & numpy.isfinite(b)
        gaps = numpy.abs(a[finite] - b[finite])
        gap = min(float(gaps.max()), sys.float_info.max) if gaps.size else 0.0
        scale = min(
            max(float(numpy.abs(side).max(initial=0, where=numpy.isfinite(side))) for side in (a, b)),
            sys.float_info.max,
        )
        size = scale, max(left, right, key=_coarseness).dtype
        if not (left.inexact or right.inexact):
            same = bool((left.array == right.array).all())
            return Difference(same, same, gap, "none" if same else "integer", *size)
        if not (finite | (a == b) | (numpy.isnan(a) & numpy.isnan(b))).all():
            return Difference(False, False, gap, "non-finite", *size)
        relative, absolute = max(_TOLERANCES.get(value.dtype, _FLOAT32) for value in (left, right))
        close = bool((gaps <= absolute + relative * numpy.abs(b[finite])).all())
        return Difference(gap == 0, close, gap, "none", *size)


def _coarseness(value: Value) -> tuple[bool, bool, float]:
    """Rank a value by how much its dtype rounds. A Python number ranks below an array, whose dtype is known."""
    relative, _ = _TOLERANCES.get(value.dtype, _FLOAT32)
    return value.inexact, value.dtype not in ("float", "complex"), 1.0 if value.dtype.startswith("float8") else relative
