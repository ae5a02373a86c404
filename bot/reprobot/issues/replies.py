"""The short reply to a command that cannot be carried out."""

from collections.abc import Iterable
from typing import NamedTuple

from reprobot.github.records import Comment
from reprobot.issues.policy import DAY

MOST_A_DAY = 3

_MARKER = "<!-- reprobot:reply "


class Reply(NamedTuple):
    body: str
    # The earlier reply to rewrite, once the day's replies are used up.
    replaces: Comment | None = None


def reply_to(command: Comment, text: str, comments: Iterable[Comment], author: str) -> Reply | None:
    """Return the reply, or None if this command has one already or the same thing was said in the last day."""
    marker = f"{_MARKER}{command.id} -->"
    ours = [comment for comment in comments if comment.user.is_called(author) and comment.body.startswith(_MARKER)]
    recent = [reply for reply in ours if command.created_at - reply.created_at < DAY]
    if any(reply.body.startswith(marker) for reply in ours):
        return None
    if any(reply.body.partition("\n")[2].strip() == text for reply in recent):
        return None
    return Reply(f"{marker}\n{text}", recent[-1] if len(recent) >= MOST_A_DAY else None)
