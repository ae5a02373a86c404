"""The short reply to a command that cannot be carried out."""

from collections.abc import Iterable

from reprobot.conversation.policy import DAY
from reprobot.github.records import Comment


def reply_to(command: Comment, text: str, comments: Iterable[Comment], author: str) -> str | None:
    """None if this command has its reply already, or the same thing was said in the last day."""
    marker = f"<!-- reprobot:reply {command.id} -->"
    for comment in comments:
        first, _, said = comment.body.partition("\n")
        repeated = said.strip() == text and command.created_at - comment.created_at < DAY
        if comment.user.is_called(author) and (first == marker or repeated):
            return None
    return f"{marker}\n{text}"
