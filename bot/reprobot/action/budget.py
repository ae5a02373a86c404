"""Keeps a sweep within the token's hourly requests and its job's time."""

from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

from reprobot.action.job import ActionsJob

_Item = TypeVar("_Item")


class Budget:
    """The requests and the time that one phase of a sweep may take, counted from now."""

    def __init__(self, job: ActionsJob, requests: int, minutes: int) -> None:
        self._job, self._transport = job, job.repository.transport
        self._last_request, self._deadline = self._transport.sent + requests, monotonic() + minutes * 60
        self.ran_out = False

    def limit(self, items: Iterable[_Item], warning: str) -> Iterator[_Item]:
        """Yield items until the budget is spent, and then warn. `{}` in the warning is how many were yielded."""
        for count, item in enumerate(items):
            if self._transport.sent > self._last_request or monotonic() > self._deadline:
                self._job.annotate("warning", warning.format(count))
                self.ran_out = True
                return
            yield item
