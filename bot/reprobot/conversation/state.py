"""What the bot remembers of an issue. It is stored in the comment, so a field is only ever added, with a default."""

from pydantic import AwareDatetime, BaseModel, ConfigDict

from reprobot.config.labels import Decision
from reprobot_core.vocabulary import Cause, Device, VerdictName

# The time of the event, then the workflow run's id. A greater one is newer.
Order = tuple[AwareDatetime, int]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Entry(Stored):
    """A line of the history."""

    ticket: str
    at: AwareDatetime
    reason: str
    verdict: VerdictName
    url: str = ""


class Standing(Stored):
    """The verdict that the labels stand for. A narrowed or failed run does not replace it."""

    ticket: str
    verdict: VerdictName
    causes: tuple[Cause, ...] = ()
    labels: tuple[str, ...] = ()
    meaning: str = ""
    # The target that a sweep runs beside a new release, to show that the script still can fail.
    control: str = ""
    # The targets that it has been run on.
    tested: tuple[str, ...] = ()


class Shown(Stored):
    """The run whose result the comment shows."""

    ticket: str
    order: Order
    # Devices whose job is over, and those of them that left results.
    ended: tuple[Device, ...] = ()
    reported: tuple[Device, ...] = ()


class Notice(Stored):
    """Why the latest script has not been run."""

    order: Order
    text: str


class Ruling(Stored):
    """What maintainers have said."""

    decision: Decision | None = None
    by: str = ""
    # Outcome and verdict labels that they have set or removed by hand.
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


class State(Stored):
    issue: int
    shown: Shown | None = None
    standing: Standing | None = None
    notice: Notice | None = None
    history: tuple[Entry, ...] = ()
    # A copy of what the timeline says, so that a sweep and `stats` need not fetch it.
    ruling: Ruling = Ruling()
    # The digests of the code that a maintainer last approved, and of the code that waits for approval.
    approved: str = ""
    waiting: str = ""
    # When the reporter started runs. The timeline does not show edits, nor comments that have been deleted.
    spent: tuple[AwareDatetime, ...] = ()
    # Every label that the bot has ever set here.
    labelled: tuple[str, ...] = ()
    swept: AwareDatetime | None = None
