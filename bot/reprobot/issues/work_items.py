"""What the plan job tells the report jobs about one issue."""

import hashlib
from typing import Literal

from reprobot.config.labels import Labels
from reprobot.issues.state import Order, StoredModel, SymptomStatement
from reprobot_core.vocabulary import Device


class WorkItem(StoredModel):
    # `run`: show the plan's result. `retest`: show it only if the answer has changed.
    # `wait`: say why nothing was run. `ruling`: show what a maintainer has decided.
    kind: Literal["run", "retest", "wait", "ruling"]
    issue: int
    reporter: str
    order: Order
    bot_login: str
    labels: Labels
    # Markdown: what started it, for the history; for `wait`, the notice.
    reason: str = ""
    # Markdown: sentences to add to the result.
    notes: tuple[str, ...] = ()
    run_url: str = ""
    # The comment with the command, if there was one.
    command_id: int = 0
    command_url: str = ""
    # For the state: the command's id if it is a maintainer's with code or an outcome, and what a `/symptom` states.
    accepted: tuple[int, ...] = ()
    stated: SymptomStatement | None = None
    # The plan's hash, the devices that get a job, and those that wait for approval.
    plan: str = ""
    devices: tuple[Device, ...] = ()
    held: tuple[Device, ...] = ()
    meaning: str = ""
    code: str = ""
    # The code's digest, if it is approved, or if a device waits for that.
    approved: str = ""
    waiting: str = ""
    # Markdown that shows the waiting code in full.
    listing: str = ""
    # The command's `env=` variables, and their digest with the code if they are approved.
    variables: tuple[tuple[str, str], ...] = ()
    approved_variables: str = ""
    # It counts against the reporter's quota.
    spends: bool = False
    # Its options leave out versions or devices, so alone it cannot speak for the whole report.
    narrowed: bool = False
    # It sets variables or the Python version. The matrix has no axis for those, so its cells stay out of it.
    experiment: bool = False
    # It is from the backlog. Nobody is waiting, so a comment without a verdict would be noise.
    unasked: bool = False
    # For `retest`: the ticket of the standing verdict that it tests.
    retests: str = ""
    dry_run: bool = False
    format: Literal[1] = 1

    def dump(self) -> bytes:
        return self.model_dump_json(by_alias=True).encode()

    @property
    def ticket(self) -> str:
        return ticket_of(self.issue, self.dump())


def ticket_of(issue: int | str, dumped: bytes) -> str:
    """Runner jobs can overwrite a run's artifacts but not the plan job's outputs, so the name vouches for the file."""
    return f"{issue}-{hashlib.sha256(dumped).hexdigest()[:32]}"
