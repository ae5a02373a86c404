"""Keeps a float64 copy of each of the script's storages, so views and in-place writes need no special care."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

import torch

from reprobot_harness.numerics.operations import widen
from reprobot_harness.numerics.rounding import Lineage, precision


class Float64Copy(NamedTuple):
    # The first lane is the float64 reference. The others are disturbed as rounding might disturb them.
    lanes: list[Any]
    lineage: Lineage


class _StorageRecord:
    def __init__(self, tensor: Any, lanes: int) -> None:
        real = getattr(torch, precision(tensor.dtype))
        whole = torch.empty(0, dtype=real, device=tensor.device).set_(tensor.untyped_storage())
        # What the storage held when it was last traced. Numpy and custom kernels write behind our back.
        self.seen = whole.clone()
        self.lanes = [whole.to(torch.float64, copy=True) for _ in range(lanes)]
        self.lineage = Lineage()

    def fits(self, tensor: Any) -> bool:
        size = self.seen.numel() * self.seen.element_size()
        return precision(tensor.dtype) == precision(self.seen.dtype) and size == tensor.untyped_storage().nbytes()


def _window(flat: Any, tensor: Any) -> Any:
    """Return the view of `flat` that has the same place as `tensor` has in its storage."""
    if tensor.is_complex():
        flat = torch.view_as_complex(flat.view(-1, 2))
    view = flat.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    view = view.conj() if tensor.is_conj() else view
    return view._neg_view() if tensor.is_neg() else view


class Float64Copies:
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self._records: weakref.WeakKeyDictionary[Any, _StorageRecord] = weakref.WeakKeyDictionary()

    def _find(self, tensor: Any) -> _StorageRecord | None:
        record = self._records.get(tensor.untyped_storage())
        return record if record is not None and record.fits(tensor) else None

    def read(self, tensor: Any, content: Any) -> Float64Copy | None:
        """Return the tensor's float64 copy, or None for an input. `content` is what the tensor held before the call."""
        record = self._find(tensor)
        if record is None or tensor.shape != content.shape:
            return None
        seen, lanes = _window(record.seen, tensor), [_window(lane, tensor) for lane in record.lanes]
        if not torch.equal(seen, content):
            lanes = [torch.where(seen == content, lane, widen(content)) for lane in lanes]
        return Float64Copy(lanes, record.lineage)

    def write(self, tensor: Any, copy: Float64Copy) -> None:
        record = self._find(tensor)
        if record is None:
            record = self._records[tensor.untyped_storage()] = _StorageRecord(tensor, self.lanes)
        _window(record.seen, tensor).copy_(tensor)
        for lane, value in zip(record.lanes, copy.lanes):
            _window(lane, tensor).copy_(value)
        record.lineage = record.lineage.merge(copy.lineage)

    def has(self, tensor: Any) -> bool:
        return self._find(tensor) is not None
