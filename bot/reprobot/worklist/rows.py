"""What the page knows of one issue, from a run on this machine or from the bot's comment."""

from collections.abc import Sequence
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

from reprobot.config.labels import Decision, Labels
from reprobot.issues import stored_cells
from reprobot.issues.agreement import AnsweredIssue
from reprobot.issues.state import State, TriageDecision
from reprobot.judging.fingerprints import Fingerprint
from reprobot.judging.verdict import Verdict
from reprobot.rendering.behaviours import asks_which
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.matrix import Matrix
from reprobot_core.versions import order, public
from reprobot_core.vocabulary import Cause, Outcome, VerdictName


class Row(BaseModel):
    """One issue, without its comment. A sweep saves it, so a field is only ever added, with a default."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    title: str = ""
    # None if the code waits for approval and has never run.
    verdict: VerdictName | None = None
    labels: tuple[str, ...] = ()
    url: str = ""
    # When the issue was opened, or the report's file last changed.
    opened: AwareDatetime | None = None
    causes: tuple[Cause, ...] = ()
    # The main script's outcome on each version, oldest first.
    versions: tuple[tuple[str, Outcome], ...] = ()
    fingerprint: Fingerprint | None = None
    # What the bot has asked a maintainer for.
    question: Literal["approval", "symptom"] | None = None
    decision: Decision | None = None
    # For the decision `duplicate`, the other issue: "#12" or "owner/repo#12".
    original: str = ""
    # What a maintainer did that goes against the verdict.
    disagreement: str = ""
    # A digest of the report and the flags that it ran with.
    inputs: str = ""

    def answered(self, verdict: Verdict, labels: Labels, fingerprint: Fingerprint | None) -> "Row":
        """Return the row with what a run on this machine has found."""
        found = {"verdict": verdict.name, "causes": verdict.causes, "versions": _versions(verdict.cells)}
        question = "symptom" if asks_which(verdict) else None
        others = {"labels": labels.of_verdict(verdict), "question": question, "fingerprint": fingerprint}
        return self.model_copy(update={**found, **others})

    def decided(self, triage: TriageDecision, labels: Labels) -> "Row":
        """Return the row with what maintainers have made of the issue."""
        disagreement = AnsweredIssue(0, self.verdict, triage).difference(labels) if self.verdict else ""
        decided = {"decision": triage.decision, "original": triage.original, "disagreement": disagreement}
        return self.model_copy(update=decided)


def row_of_state(state: State, labels: Labels) -> Row:
    current = state.current
    if current is None:
        failed = bool(state.history) and state.history[-1].verdict == "error"
        row = Row(verdict="error" if failed else None)
    else:
        has_choices = current.verdict == "inconclusive" and state.choices and state.choices.shown
        is_chosen = state.stated and state.stated.symptom and state.stated.symptom.kind == "behaviour"
        row = Row(
            verdict=current.verdict,
            labels=current.labels,
            causes=current.causes,
            versions=_versions(stored_cells.unpack(current.cells)),
            fingerprint=current.fingerprint,
            question="symptom" if has_choices and not is_chosen else None,
        )
    # Without a notice, the script has run and only a further device waits. That matters if the verdict hangs on it.
    waits = state.waiting and (state.notice or row.verdict in (None, "inconclusive"))
    return row.model_copy(update={"question": "approval"} if waits else {}).decided(state.triage, labels)


def _versions(cells: Sequence[JudgedCell]) -> tuple[tuple[str, Outcome], ...]:
    ran = sorted((found for found in Matrix(tuple(cells)).history() if found.runs), key=lambda one: order(one.version))
    return tuple({public(found.version): found.outcome for found in ran}.items())
