"""Lays out the strip of versions that a row shows."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from reprobot_core.text import shorten
from reprobot_core.versions import is_release, nightly_date
from reprobot_core.vocabulary import Outcome

_MOST_MARKS = 7


class Mark(NamedTuple):
    shape: Literal["reproduced", "clean", "unknown"]
    label: str
    description: str


def strip_of(versions: Sequence[tuple[str, Outcome]]) -> list[Mark]:
    """Return a mark for each version. Of too many, it keeps the newest of those that begin or end an outcome."""
    if len(versions) > _MOST_MARKS:
        spans = (list(alike) for _, alike in groupby(versions, key=lambda pair: pair[1]))
        versions = list(dict.fromkeys(end for span in spans for end in (span[0], span[-1])))[-_MOST_MARKS:]
    labels = [_label(version) for version, _ in versions]
    return [
        Mark(
            outcome if outcome in ("reproduced", "clean") else "unknown",
            version if is_release(version) and labels.count(label) > 1 else label,
            f"{shorten(version, 40)}: {outcome.replace('-', ' ')}",
        )
        for (version, outcome), label in zip(versions, labels, strict=True)
    ]


def _label(version: str) -> str:
    if day := nightly_date(version):
        return f"{day:%m-%d}"
    return version.rpartition(".")[0] if is_release(version) else shorten(version, 7)
