"""Decides where each issue stands on the page. It keeps a few small fields of each, and never the row."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from reprobot.worklist.duplicates import Duplicates
from reprobot.worklist.rows import Row
from reprobot_core.versions import last_change, order

SectionName = Literal["fixed", "regressions", "duplicates", "maintainer", "reporter", "rest"]

# In the last section, the issues with most to act on come first.
_URGENCY = ("reproduced", "regression", "fixed", "expected-numerics", "not-reproduced", "inconclusive", "error")

# Nobody can agree with these, since they say nothing about the report.
_NO_ANSWER = (None, "error", "inconclusive", "unsupported", "not-applicable")


@dataclass
class Arrangement:
    # The names in each section, in their order. Each issue is in one.
    sections: dict[SectionName, list[str]] = field(default_factory=lambda: defaultdict(list))
    duplicates: Duplicates = field(default_factory=Duplicates)
    verdicts: Counter[str] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)
    # The issues on which a maintainer has had a say, and those of them on which it goes against the verdict.
    judged: int = 0
    disputed: int = 0


def arrange(rows: Iterable[tuple[str, Row]]) -> Arrangement:
    """Arrange the rows, each of which comes with its name. Those that rank alike keep their order."""
    found = Arrangement()
    ranked: dict[SectionName, list[tuple[tuple[object, ...], str]]] = defaultdict(list)
    for name, row in rows:
        section = _section(row)
        ranked[section].append((_rank(section, row), name))
        found.duplicates.add(name, row)
        found.verdicts.update([row.verdict] if row.verdict else [])
        found.causes.update(row.causes)
        found.judged += bool(row.disagreement or (row.decision and row.verdict not in _NO_ANSWER))
        found.disputed += bool(row.disagreement)
    grouped = {name for group in found.duplicates.groups for name in group.names}
    for section, members in ranked.items():
        for _, name in sorted(members, key=lambda member: member[0], reverse=True):
            found.sections["duplicates" if section == "rest" and name in grouped else section].append(name)
    return found


def _section(row: Row) -> SectionName:
    """Return what is to be done next. A maintainer's word outranks the verdict."""
    if row.decision in ("expected", "wontfix", "duplicate"):
        return "rest"
    if row.decision == "fixed":
        return "rest" if row.verdict in ("reproduced", "regression") else "fixed"
    if row.question == "approval" or (row.question and row.decision != "needs-repro"):
        return "maintainer"
    if row.decision == "needs-repro":
        return "reporter"
    if row.disagreement:
        return "rest"
    by_verdict: dict[str | None, SectionName] = {
        "fixed": "fixed",
        "regression": "regressions",
        "needs-repro": "reporter",
    }
    return by_verdict.get(row.verdict, "rest")


def _rank(section: SectionName, row: Row) -> tuple[object, ...]:
    """Return a key that is greater for a row that stands higher."""
    opened = row.opened.timestamp() if row.opened else 0
    if section == "regressions":
        change = last_change(row.versions)
        return order(change.after if change else "0"), opened
    if section == "rest":
        return not row.decision, -(*_URGENCY, row.verdict).index(row.verdict), opened
    return (opened,)
