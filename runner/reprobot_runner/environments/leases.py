"""Holds the cache entries that one environment uses, so that none is evicted meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from reprobot_runner.cache.store import Cache
from reprobot_runner.environments.verification import Verifier


class NotCached(Exception):
    """An entry would have to be built, and that was not allowed."""


@dataclass(frozen=True)
class Leases:
    cache: Cache
    held: ExitStack
    say: Callable[[str], None]
    verifier: Verifier
    may_build: bool = True

    def acquire(self, key: str, message: str, build: Callable[[Path], None]) -> Path:
        def announce_and_build(folder: Path) -> None:
            self.say(message)
            build(folder)

        if self.may_build:
            return self.held.enter_context(self.cache.entry(key, announce_and_build))
        if folder := self.held.enter_context(self.cache.existing(key)):
            return folder
        raise NotCached

    @contextmanager
    def attempt(self, may_build: bool = True) -> Iterator["Leases"]:
        """Yield leases whose entries stay held only if the block succeeds."""
        with ExitStack() as held:
            yield replace(self, held=held, may_build=may_build)
            self.held.push(held.pop_all())
