"""Pairs and groups the issues on a page that are likely one bug, by their fingerprints and by maintainers' word."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from reprobot.judging.fingerprints import Fingerprint, find_duplicates, why_same_bug
from reprobot.worklist.rows import Row

_DECIDED = "A maintainer has named {} as the original."


class DuplicateGroup(NamedTuple):
    names: tuple[str, ...]
    # Plain text, which may quote a run.
    reason: str


class Duplicates:
    """Add every row, then ask. Issues with equal fingerprints are compared once, however many they are."""

    def __init__(self) -> None:
        self._positions: dict[str, int] = {}
        self._fingerprints: dict[str, Fingerprint] = {}
        self._holders: dict[Fingerprint, list[str]] = defaultdict(list)
        # The issue that a maintainer has named for each duplicate, and the reverse. It may not be on the page.
        self._originals: dict[str, str] = {}
        self._marked: dict[str, list[str]] = defaultdict(list)

    def add(self, name: str, row: Row) -> None:
        self._positions[name] = len(self._positions)
        if row.fingerprint:
            holders = self._holders[row.fingerprint]
            self._fingerprints[name] = self._fingerprints[holders[0]] if holders else row.fingerprint
            holders.append(name)
        if row.original and (original := row.original.removeprefix("#")) != name:
            self._originals[name] = original
            self._marked[original].append(name)

    def of(self, name: str) -> list[str]:
        """Return the issues on the page that are likely the same bug. Each of them names this one in turn."""
        others = {other for part in self._linked(name) for other in part if other != name and other in self._positions}
        return sorted(others, key=self._positions.__getitem__)

    @cached_property
    def groups(self) -> list[DuplicateGroup]:
        """The issues that pairs connect, the largest group first. One may be alone, if its original is not here."""
        groups, seen = [], set()
        for first in self._positions:
            if first in seen:
                continue
            members = [first]
            seen.add(first)
            for member in members:
                fresh = {other for other in self.of(member) if other not in seen}
                seen |= fresh
                members += fresh
            if len(members) > 1 or first in self._originals:
                members.sort(key=self._positions.__getitem__)
                groups.append(DuplicateGroup(tuple(members), next(self._reasons(members))))
        return sorted(groups, key=lambda group: -len(group.names))

    @cached_property
    def _alike(self) -> dict[Fingerprint, dict[Fingerprint, str]]:
        return find_duplicates({fingerprint: fingerprint for fingerprint in self._holders})

    def _linked(self, name: str) -> Iterator[list[str]]:
        if fingerprint := self._fingerprints.get(name):
            yield from (self._holders[alike] for alike in (fingerprint, *self._alike.get(fingerprint, ())))
        if original := self._originals.get(name):
            yield [original, *self._marked[original]]
        yield self._marked.get(name, [])

    def _reasons(self, members: list[str]) -> Iterator[str]:
        for fingerprint in filter(None, map(self._fingerprints.get, members)):
            if len(self._holders[fingerprint]) > 1:
                yield why_same_bug(fingerprint, fingerprint)
            yield from self._alike.get(fingerprint, {}).values()
        for original in filter(None, map(self._originals.get, members)):
            yield _DECIDED.format(original if "#" in original else f"#{original}")
