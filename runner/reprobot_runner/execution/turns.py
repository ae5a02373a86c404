"""Limits how many threads do something at once, and lets one of them do it alone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from reprobot_runner import cancellation


class Turns:
    """Admits threads in the order in which they ask, so that one that must be alone is not kept waiting for ever."""

    def __init__(self, capacity: int) -> None:
        self.capacity = self._free = capacity
        self._changed = threading.Condition()
        self._waiting: list[int] = []
        self._holders: set[int] = set()

    @contextmanager
    def take(self, alone: bool = False) -> Iterator[None]:
        """Hold a turn for the block, or all of them if `alone`. A thread that already has its turn goes on."""
        thread, needed = threading.get_ident(), self.capacity if alone else 1
        if thread in self._holders:
            yield
            return
        with self._changed:
            self._waiting.append(thread)
            try:
                while self._waiting[0] != thread or self._free < needed:
                    cancellation.check()
                    self._changed.wait(cancellation.POLL_SECONDS)
            finally:
                self._waiting.remove(thread)
                self._changed.notify_all()
            self._free -= needed
            self._holders.add(thread)
        try:
            yield
        finally:
            with self._changed:
                self._free += needed
                self._holders.remove(thread)
                self._changed.notify_all()
