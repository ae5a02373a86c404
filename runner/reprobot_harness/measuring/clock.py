"""A clock that waits for the GPU, and leaves out compiling and the time for which other work had the core."""

from __future__ import annotations

import functools
import re
import sys
import time
import timeit
from collections import Counter
from contextlib import contextmanager
from typing import Any, Callable, Iterator

from reprobot_harness.supervisor import usage

# Dynamo's names for the whole compile of a frame and for that of its backward pass, which comes later.
_WHOLE_COMPILE = re.compile(r"_compile\..*compile_inner|.*bw_compiler")
# A function is compiled once for its first shapes and once for any. More often between two readings is no warm-up.
_USUAL_COMPILES = 2
# A reading that takes longer was interrupted, which counts as waiting already.
_MOST_OVERHEAD = 1e-4
_CLOCKS = ("time", "perf_counter", "monotonic")


class Clock:
    def __init__(self, counts_compiling: bool, counts_waiting: bool) -> None:
        self._counts_compiling, self._counts_waiting = counts_compiling, counts_waiting
        self._read = time.perf_counter
        # Our own overhead, and Dynamo's compile times so far.
        self._own = self._compiling = self._last_total = 0.0
        self._compiles: Counter[int] = Counter()
        self._last = (self._read(), 0.0 if counts_waiting else _seconds_without_a_core())

    def now(self) -> float:
        left_out = self._seconds_left_out()
        return self._read() - left_out

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Set the clock back by the time that the block takes."""
        began = self.now()
        yield
        taken = self.now() - began
        self._own += taken

    def _seconds_left_out(self) -> float:
        _wait_for_the_gpu()
        began = self._read()
        waited = 0.0 if self._counts_waiting else _seconds_without_a_core()
        if not self._counts_compiling:
            phases = getattr(sys.modules.get("torch._dynamo.utils"), "compilation_time_metrics", {})
            total = sum(sum(times) for name, times in list(phases.items()) if _is_whole_compile(name))
            # Dynamo's times hold the waiting that fell into them. A script can also clear them.
            added, self._last_total = max(0.0, total - self._last_total), total
            added *= self._share_running(began, waited)
            self._compiling += 0.0 if not added or self._kept_recompiling() else added
        self._own += min(self._read() - began, _MOST_OVERHEAD)
        return waited + self._compiling + self._own

    def _kept_recompiling(self) -> bool:
        counts = Counter(getattr(sys.modules.get("torch._dynamo.convert_frame"), "FRAME_COMPILE_COUNTER", {}))
        added, self._compiles = counts - self._compiles, counts
        return max(added.values(), default=0) > _USUAL_COMPILES

    def _share_running(self, now: float, waited: float) -> float:
        """Return the share of the time since the last reading in which this thread did not wait for a core."""
        (then, waited_then), self._last = self._last, (now, waited)
        return max(0.0, 1 - (waited - waited_then) / max(now - then, 1e-9))

    def replace_the_scripts_clocks(self, script: str) -> None:
        """Make the clocks behave like this one where the script or `timeit` reads them."""
        original_timer = timeit.default_timer
        for name in _CLOCKS:
            setattr(time, name, self._corrected(getattr(time, name), script, 1))
            setattr(time, f"{name}_ns", self._corrected(getattr(time, f"{name}_ns"), script, 10**9))
        timeit.default_timer = time.perf_counter
        for function in (timeit.timeit, timeit.repeat, timeit.Timer.__init__):
            defaults = function.__defaults__ or ()
            function.__defaults__ = tuple(time.perf_counter if one is original_timer else one for one in defaults)

    def _corrected(self, read: Callable[[], Any], script: str, ticks: int) -> Callable[[], Any]:
        @functools.wraps(read)
        def corrected() -> Any:
            if sys._getframe(1).f_code.co_filename not in (script, "<timeit-src>"):
                return read()
            left_out = self._seconds_left_out()
            reading = read()
            return reading - type(reading)(left_out * ticks)

        return corrected


@functools.lru_cache(maxsize=None)
def _is_whole_compile(phase: str) -> bool:
    return _WHOLE_COMPILE.fullmatch(phase) is not None


def _seconds_without_a_core() -> float:
    """Return how long this process's first thread was ready to run and had to wait; 0 if the kernel does not say."""
    times = usage.read("/proc/self/schedstat").split()
    return int(times[1]) / 1e9 if times else 0.0


def _wait_for_the_gpu() -> None:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is not None and cuda.is_initialized() and not cuda.is_current_stream_capturing():
        cuda.synchronize()
