"""The parts of GitHub's objects that the bot reads."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class User(Record):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"

    def is_called(self, login: str) -> bool:
        """All deleted accounts share one name, so that name is nobody's."""
        return self != GHOST and self.login.casefold() == login.casefold()


GHOST = User(login="ghost")


def _text(value: Any) -> Any:
    """JSON can carry half of a surrogate pair, which no file or request can."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value or ""


Text = Annotated[str, BeforeValidator(_text)]
Someone = Annotated[User, BeforeValidator(lambda user: user or GHOST)]
LabelName = Annotated[str, BeforeValidator(lambda label: label["name"] if isinstance(label, dict) else label or "")]


class Reactions(Record):
    eyes: int = 0
    thumbs_up: int = Field(default=0, alias="+1")


class Comment(Record):
    id: int
    user: Someone
    body: Text = ""
    created_at: AwareDatetime
    updated_at: AwareDatetime
    html_url: str = ""
    author_association: str = "NONE"
    reactions: Reactions = Reactions()


class Issue(Record):
    number: int
    title: Text
    body: Text = ""
    user: Someone
    author_association: str = "NONE"
    labels: tuple[LabelName, ...] = ()
    state: str = "open"
    locked: bool = False
    created_at: AwareDatetime | None = None
    updated_at: AwareDatetime
    comment_count: int = Field(default=0, alias="comments")
    repository_url: str = ""
    is_pull_request: Annotated[bool, BeforeValidator(lambda links: links is not None)] = Field(
        default=False, alias="pull_request"
    )


class TimelineEvent(Record):
    """An entry of the timeline other than a comment."""

    event: str
    actor: Someone = GHOST
    created_at: AwareDatetime
    label: LabelName = ""


TIMELINE_EVENTS = ("labeled", "unlabeled", "reopened", "renamed", "locked", "unlocked", "transferred")


@dataclass(frozen=True)
class Timeline:
    """Both oldest first."""

    comments: tuple[Comment, ...] = ()
    events: tuple[TimelineEvent, ...] = ()

    def of_kind(self, *kinds: str) -> list[TimelineEvent]:
        return [one for one in self.events if one.event in kinds]

    def without(self, comment: Comment) -> "Timeline":
        return Timeline(tuple(one for one in self.comments if one.id != comment.id), self.events)

    @property
    def locked(self) -> bool:
        return [one.event for one in self.of_kind("locked", "unlocked")][-1:] == ["locked"]


class PreviousText(Record):
    text: Text = Field(alias="from")


class Changes(Record):
    title: PreviousText | None = None
    body: PreviousText | None = None


class Event(Record):
    """The payload of an `issues` or `issue_comment` event."""

    action: str
    issue: Issue
    sender: Someone
    comment: Comment | None = None
    label: LabelName = ""
    changes: Changes = Changes()
