"""Compares the bot's verdicts with maintainers' outcomes, for `reprobot stats`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from reprobot.config.labels import Decision, Labels
from reprobot.issues.arguments import DECISIONS
from reprobot.issues.state import SymptomStatement, TriageDecision
from reprobot.issues.triage_decisions import verdict_labels
from reprobot_core.vocabulary import VerdictName

# A mistake of the reporter's reproduces too, so `reproduced` and `expected` do not contradict each other.
_CONTRADICTIONS: dict[VerdictName, tuple[Decision, ...]] = {
    "reproduced": ("needs-repro",),
    "regression": ("needs-repro", "expected"),
    "fixed": ("needs-repro",),
    "not-reproduced": ("bug",),
    "expected-numerics": ("bug", "needs-repro"),
    "needs-repro": ("bug",),
}


@dataclass(frozen=True)
class AnsweredIssue:
    issue: int
    verdict: VerdictName
    triage: TriageDecision
    # The `/symptom` that the verdict rests on.
    stated: SymptomStatement | None = None

    def difference(self, labels: Labels) -> str:
        """Return what a maintainer did that goes against the verdict, or "" if nothing does."""
        own = {label.casefold() for label in labels.of_finding(self.verdict)}
        if self.triage.decision in _CONTRADICTIONS.get(self.verdict, ()):
            return f"said {self.triage.decision}"
        removed = [f"removed {label}" for label in self.triage.removed if label.casefold() in own]
        added = [f"set {label}" for label in self.triage.added if label.casefold() in verdict_labels(labels) - own]
        return ", ".join(removed + added)


def tabulate(answers: Sequence[AnsweredIssue], labels: Labels) -> str:
    """Return Markdown that counts verdicts by outcome, and lists the disagreements and stated symptoms."""
    counts = Counter((answer.verdict, answer.triage.decision) for answer in answers)
    columns = (*DECISIONS, None)
    rows = [["verdict", *(column or "no outcome" for column in columns)]]
    rows += [
        [verdict, *(str(counts[verdict, column]) for column in columns)]
        for verdict in get_args(VerdictName)
        if any(counts[verdict, column] for column in columns)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    table = [f"| {' | '.join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))} |" for row in rows]
    differing = [
        f"- #{answer.issue}: reprobot said {answer.verdict}, and a maintainer {difference}"
        for answer in answers
        if (difference := answer.difference(labels))
    ]
    stated = [
        f"- #{answer.issue}: {'a maintainer' if one.by_maintainer else 'the reporter'} stated the {one.symptom.kind}"
        for answer in answers
        if (one := answer.stated) and one.symptom
    ]
    lines = [*table, "", f"Maintainers differ on {len(differing)} of {len(answers)} issues.", *differing]
    lines += ["", f"The symptom was stated with /symptom on {len(stated)} of {len(answers)} issues.", *stated]
    return "\n".join(lines)
