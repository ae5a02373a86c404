"""Tells which earlier commands are maintainers', at a cost that strangers cannot raise."""

from collections.abc import Callable, Collection, Iterator, Sequence

from reprobot.github.records import Comment

IsMaintainer = Callable[[str], bool]

# The values of `author_association` for people who may have a role. None of them makes anyone a maintainer.
INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
# How many authors of earlier commands are looked up on one issue.
MOST_AUTHORS = 5


def by_maintainers(
    commands: Sequence[Comment], accepted: Collection[int], is_maintainer: IsMaintainer
) -> Iterator[Comment]:
    """Yield those of `commands` that a maintainer gave, newest first, looking up roles only as they are needed.

    `accepted` holds the ids of commands whose author was found to be a maintainer when they were given.
    """
    newest_first = [comment for comment in reversed(commands) if not comment.user.is_bot]
    candidates = [comment for comment in newest_first if comment.id not in accepted and _may_have_role(comment)]
    # Anyone can add a reaction, so insiders are looked up first.
    candidates.sort(key=lambda comment: comment.author_association not in INSIDERS)
    authors = list(dict.fromkeys(comment.user.login for comment in candidates))[:MOST_AUTHORS]
    for comment in newest_first:
        if comment.id in accepted or (comment.user.login in authors and is_maintainer(comment.user.login)):
            yield comment


def _may_have_role(comment: Comment) -> bool:
    """Return whether the author is an insider, or has the reaction that the bot gives an accepted command."""
    # Only that reaction tells a private member of an organisation from a stranger.
    return comment.author_association in INSIDERS or bool(comment.eyes or comment.thumbs_up)
