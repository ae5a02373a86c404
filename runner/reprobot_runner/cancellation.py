"""Cancels a job promptly. A signal reaches only the main thread, so other threads call `check` while they wait."""

import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NoReturn

# The longest that a worker waits between two checks.
POLL_SECONDS = 0.1

_ENDINGS = (signal.SIGTERM, signal.SIGHUP)
_asked = threading.Event()


class Cancelled(BaseException):
    """Ends a thread of a cancelled job. It is no `Exception`, so nothing takes it for a fault of the machine."""


def check() -> None:
    if _asked.is_set():
        raise Cancelled


@contextmanager
def pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a thread pool whose threads are cancelled, and clean up, if the block is interrupted."""
    executor = ThreadPoolExecutor(threads)
    try:
        try:
            yield executor
        except Exception:
            # Not a `with` block, which would wait for the workers on an interrupt too.
            executor.shutdown()
            raise
        executor.shutdown()
    except Cancelled:
        # This pool belongs to a thread of another, which has been interrupted.
        executor.shutdown(cancel_futures=True)
        raise
    except (KeyboardInterrupt, SystemExit):
        _asked.set()
        executor.shutdown(cancel_futures=True)
        _asked.clear()
        raise


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into `SystemExit` within the block, so that installers are ended too."""

    def leave(number: int, _: object) -> NoReturn:
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in _ENDINGS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
