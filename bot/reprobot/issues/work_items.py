"""What the plan job tells the report jobs about one issue. An item's name in the workflow is its ticket."""

import hashlib
from typing import Literal

from reprobot.config.labels import Labels
from reprobot.issues.state import Order, StoredModel, SymptomStatement
from reprobot_core.vocabulary import Device


class _Item(StoredModel):
    issue: int
    reporter: str
    order: Order
    bot_login: str
    labels: Labels
    run_url: str
    dry_run: bool
    format: Literal[2] = 2

    def dump(self) -> bytes:
        return self.model_dump_json(by_alias=True).encode()

    @property
    def ticket(self) -> str:
        return ticket_of(self.issue, self.dump())


class TriageItem(_Item):
    """Shows what a maintainer has decided, by a label or by the `/triage` comment `command_id`."""

    kind: Literal["triage"] = "triage"
    command_id: int = 0


class _Requested(_Item):
    """The answer to a request for a run, whether or not it is granted."""

    # The command's id if it is a maintainer's with code, and what a `/symptom` states.
    accepted: tuple[int, ...] = ()
    stated: SymptomStatement | None = None
    # The digest of the code if it waits for approval, and Markdown that shows it in full.
    waiting: str = ""
    listing: str = ""


class WaitItem(_Requested):
    """Shows `notice`, which says in Markdown why nothing was run."""

    kind: Literal["wait"] = "wait"
    notice: str


class _Planned(_Item):
    # Digests of the plan, of the code, and of the scripts with their symptoms.
    plan: str
    code: str
    meaning: str
    devices: tuple[Device, ...]
    # Markdown for the history, such as "an edit".
    reason: str


class RetestItem(_Planned):
    """Tests the verdict of the ticket `retests` on newer versions, and shows the result only if the bug is gone."""

    kind: Literal["retest"] = "retest"
    retests: str


class RunItem(_Planned, _Requested):
    """Shows the result of a plan."""

    kind: Literal["run"] = "run"
    # Sentences of Markdown to add to the result.
    notes: tuple[str, ...] = ()
    command_id: int = 0
    # The devices that get no job until a maintainer approves.
    held: tuple[Device, ...] = ()
    # The digests of the code, and of the code with the `env=` variables, if they are approved.
    approved: str = ""
    approved_variables: str = ""
    # It counts against the reporter's quota.
    spends: bool = False
    # Its options leave out versions or devices, so alone it cannot speak for the whole report.
    narrowed: bool = False
    # It ran under conditions for which the matrix has no axis, so its cells stay out of the matrix.
    experiment: bool = False
    # It is from the backlog. Nobody is waiting, so a comment without a verdict would be noise.
    unasked: bool = False


WorkItem = RunItem | RetestItem | WaitItem | TriageItem


def ticket_of(issue: int | str, dumped: bytes) -> str:
    """Return a name with the item's digest, since runner jobs can overwrite artifacts but not a job's outputs."""
    return f"{issue}-{hashlib.sha256(dumped).hexdigest()[:32]}"
