"""Orders torch versions, and finds where along them the outcome changes."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from packaging.version import InvalidVersion, Version

from reprobot_core.vocabulary import Outcome

Point = TypeVar("Point")


def public(version: str) -> str:
    """Return the version without what a packager added: `2.4.1` for `2.4.1+cu121` and for `2.4.1.post300`."""
    return re.sub(r"\.post\d+$", "", version.partition("+")[0])


def order(version: str) -> Version:
    """Return a sort key for a version. A name that is no version, such as `nightly`, sorts last."""
    try:
        return Version(public(version)) if len(version) < 100 else Version("99999")
    except InvalidVersion:
        return Version("99999")


def is_version(text: str) -> bool:
    return re.fullmatch(r"\d{1,4}(\.\d{1,3}){1,3}(\.?(a|b|rc|dev|post)\d{1,10}){0,2}", public(text)) is not None


def is_release(version: str) -> bool:
    return re.fullmatch(r"\d{1,3}\.\d{1,3}\.\d{1,3}", public(version)) is not None


def is_dated_nightly(version: str) -> bool:
    return re.fullmatch(r"[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}\.dev20[0-9]{6}", public(version)) is not None


def nightly_date(version: str) -> datetime.date | None:
    """Return the day on which a nightly such as `2.6.0.dev20241115` was built, or None for any other version."""
    found = re.search(r"dev(20\d{6})(?!\d)", version)
    try:
        return datetime.date.fromisoformat(found[1]) if found else None
    except ValueError:
        return None


def matching_versions(reported: str, tried: Sequence[str]) -> set[str]:
    """Return the tried versions that match the reporter's: itself, the patches of "2.8", or a nightly's release."""
    if not is_version(reported):
        return set()
    wanted = order(reported)
    series = {version for version in tried if order(version).release[:2] == wanted.release[:2]}
    if len(wanted.release) < 3:
        return series
    first = min((order(version) for version in series if order(version) >= wanted), default=None)
    return {version for version in series if order(version) == first}


@dataclass(frozen=True)
class Change(Generic[Point]):
    """The last point with the old outcome, and the first with the one that the newest has."""

    before: Point
    after: Point


def last_change(history: Sequence[tuple[Point, Outcome]]) -> Change[Point] | None:
    """Return the last switch between `reproduced` and `clean` in a history that is sorted oldest first."""
    decided = [(point, outcome) for point, outcome in history if outcome in ("reproduced", "clean")]
    for index in range(len(decided) - 1, 0, -1):
        if decided[index - 1][1] != decided[index][1]:
            return Change(decided[index - 1][0], decided[index][0])
    return None
