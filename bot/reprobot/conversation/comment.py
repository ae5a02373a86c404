"""The layout of the bot's one comment: its state, its own notes, and then the result.

Only the result holds a stranger's text. It comes last, so nothing in it can pass for the state or for a note.
"""

import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from reprobot.conversation.state import State
from reprobot.conversation.wording import ruling_note
from reprobot.github.records import Comment
from reprobot_core.errors import Fault

# Characters kept free for the state and the notes, which can grow after the result has been rendered.
RESERVE = 16_000

_VERSION = 1
_MARKER = re.compile(r"<!-- reprobot:([0-9]{1,4}) issue:([0-9]{1,12}) ([A-Za-z0-9+/=]*) -->")
_DIVIDER = "\n<!-- reprobot:result -->\n"


@dataclass(frozen=True)
class Page:
    state: State
    result: str = ""

    @property
    def text(self) -> str:
        notes = (ruling_note(self.state.ruling), self.state.notice.text if self.state.notice else "")
        head = "".join(f"\n{note}\n" for note in notes if note)
        state = base64.b64encode(self.state.model_dump_json(exclude_defaults=True).encode()).decode()
        return f"<!-- reprobot:{_VERSION} issue:{self.state.issue} {state} -->\n{head}{_DIVIDER}\n{self.result}".strip()


@dataclass(frozen=True)
class Posted:
    comment: Comment
    page: Page


def find(comments: Iterable[Comment], author: str, issue: int) -> Posted | None:
    return next(find_all(comments, author, issue), None)


def find_all(comments: Iterable[Comment], author: str, issue: int) -> Iterator[Posted]:
    for comment in comments:
        marker = _MARKER.match(comment.body)
        if not (marker and comment.user.is_called(author) and int(marker[2]) == issue):
            continue
        if int(marker[1]) > _VERSION:
            raise Fault(f"The comment on #{issue} was written by a later reprobot", "Update reprobot, or delete it.")
        # Saving a comment in the browser turns its line ends into CRLF.
        result = comment.body.replace("\r\n", "\n").partition(_DIVIDER)[2].strip()
        yield Posted(comment, Page(_state(marker[3], issue), result))


def _state(encoded: str, issue: int) -> State:
    try:
        return State.model_validate_json(base64.b64decode(encoded))
    except ValueError:
        # It is still our comment, and the next run writes it afresh.
        return State(issue=issue)
