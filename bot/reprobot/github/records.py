"""The parts of GitHub's objects that the bot reads."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AliasPath, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class User(Record):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"

    def is_called(self, login: str) -> bool:
        """Return whether this user has that login. Deleted accounts all share one, so they match none."""
        return self != GHOST and self.login.casefold() == login.casefold()


GHOST = User(login="ghost")


def _text(value: Any) -> Any:
    """Return the text without lone surrogates, which JSON can carry but no file or request can."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value or ""


Text = Annotated[str, BeforeValidator(_text)]
OptionalText = Annotated[str | None, BeforeValidator(_text)]
Someone = Annotated[User, BeforeValidator(lambda user: user or GHOST)]
LabelName = Annotated[str, BeforeValidator(lambda label: label["name"] if isinstance(label, dict) else label or "")]


class Comment(Record):
    id: int
    user: Someone
    body: Text = ""
    created_at: AwareDatetime
    updated_at: AwareDatetime
    html_url: str = ""
    author_association: str = "NONE"
    eyes: int = Field(default=0, validation_alias=AliasPath("reactions", "eyes"))
    thumbs_up: int = Field(default=0, validation_alias=AliasPath("reactions", "+1"))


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
    html_url: str = ""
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
    """An issue's comments and other events, each oldest first."""

    comments: tuple[Comment, ...] = ()
    events: tuple[TimelineEvent, ...] = ()

    def of_kind(self, *kinds: str) -> list[TimelineEvent]:
        return [one for one in self.events if one.event in kinds]

    def without(self, comment: Comment) -> "Timeline":
        return Timeline(tuple(one for one in self.comments if one.id != comment.id), self.events)

    def including(self, comment: Comment) -> "Timeline":
        """Return the timeline with this comment, in place of any that has its id."""
        return Timeline(tuple(sorted((*self.without(comment).comments, comment), key=lambda one: one.id)), self.events)

    @property
    def locked(self) -> bool:
        return [one.event for one in self.of_kind("locked", "unlocked")][-1:] == ["locked"]


@dataclass(frozen=True)
class FoundIssue:
    """An issue that a search for a word turned up."""

    number: int
    is_open: bool
    # Why it was closed, as GitHub spells it: "COMPLETED", "NOT_PLANNED" or "DUPLICATE". It may be empty.
    reason: str
    # The comments of the account that was asked for. The word may be in anyone's.
    comments: tuple[Comment, ...]


class Event(Record):
    """The payload of an `issues` or `issue_comment` event."""

    action: str
    issue: Issue
    sender: Someone
    comment: Comment | None = None
    label: LabelName = ""
    # For an edit, the text that it replaced. None if that part was not edited.
    previous_title: OptionalText = Field(default=None, validation_alias=AliasPath("changes", "title", "from"))
    previous_body: OptionalText = Field(default=None, validation_alias=AliasPath("changes", "body", "from"))
