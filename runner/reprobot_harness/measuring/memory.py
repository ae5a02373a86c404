"""Reads how much memory the script holds, and how much it held at most."""

from __future__ import annotations

import ast
import ctypes
import functools
import gc
import sys
from contextlib import suppress
from typing import Any, Callable

from reprobot_harness.settings.hooks import after_import
from reprobot_harness.supervisor.hardening import libc
from reprobot_harness.supervisor.usage import figures

_DISABLE_HUGE_PAGES = 41
_MALLINFO_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


class _Mallinfo(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_size_t) for name in _MALLINFO_FIELDS.split())


def use_small_pages() -> None:
    """With huge pages, resident memory would rise in steps of 2 MB, which hide a slow leak."""
    libc.prctl(_DISABLE_HUGE_PAGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def held_bytes() -> tuple[int, int, int, int]:
    """Collect garbage, and return the resident memory, the heap in use, CUDA's allocations and the free heap."""
    gc.collect()
    cuda = _started_cuda()
    in_use, free = _heap_bytes()
    return _resident_bytes(), in_use, cuda.memory_allocated() if cuda else 0, free


def _started_cuda() -> Any:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if cuda is not None and cuda.is_initialized() else None


def _resident_bytes() -> int:
    """Return this process's memory without mapped files, plus what its children, such as workers, do not share."""
    own = figures("/proc/self/smaps_rollup")
    kilobytes = own["Anonymous"] + own.get("Pss_Shmem", 0) if own else figures("/proc/self/status").get("VmRSS", 0)
    for child in list(getattr(sys.modules.get("multiprocessing.process"), "_children", ())):
        kilobytes += figures(f"/proc/{child.pid}/smaps_rollup").get("Private_Dirty", 0)
    return kilobytes * 1024


def _heap_bytes() -> tuple[int, int]:
    """Return what `malloc` has handed out, and what it keeps free; zeros before glibc 2.33."""
    if not hasattr(libc, "mallinfo2"):
        return 0, 0
    libc.mallinfo2.restype = _Mallinfo
    heap = libc.mallinfo2()
    return heap.uordblks + heap.hblkhd, heap.fordblks


class PeakMeter:
    """Reports the most memory that the script held beyond what importing torch takes."""

    def __init__(self, options: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> None:
        self._emit = emit
        self._start_kb = self._cuda_peak = 0
        after_import("torch", self._start)

    def _start(self, torch: Any) -> None:
        with suppress(OSError), open("/proc/self/clear_refs", "w") as file:
            file.write("5")  # forget the peak so far
        status = figures("/proc/self/status")
        self._start_kb = status.get("VmRSS", 0) - status.get("RssFile", 0)
        reset = torch.cuda.reset_peak_memory_stats

        @functools.wraps(reset)
        def note_and_reset(*arguments: Any, **keywords: Any) -> None:
            self._note_cuda_peak()
            reset(*arguments, **keywords)

        torch.cuda.reset_peak_memory_stats = torch.cuda.memory.reset_peak_memory_stats = note_and_reset

    def _note_cuda_peak(self) -> None:
        cuda = _started_cuda()
        self._cuda_peak = max(self._cuda_peak, cuda.max_memory_allocated() if cuda else 0)

    def rewrite(self, tree: ast.Module, source: str) -> None:
        """The kernel and torch keep the peaks, so the script stays as it is."""

    def finish(self) -> None:
        self._note_cuda_peak()
        status = figures("/proc/self/status")
        if self._cuda_peak:
            self._emit({"peak": {"label": "CUDA memory", "value": self._cuda_peak}})
        elif "VmHWM" in status:
            # Pages of torch's own libraries count as resident too, and each release has other ones.
            kilobytes = status["VmHWM"] - status.get("RssFile", 0) - self._start_kb
            self._emit({"peak": {"label": "memory", "value": max(kilobytes, 1) * 1024}})
