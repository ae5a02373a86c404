"""Picks the earlier issues that are likely the same bug, and words the suggestion."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from reprobot.github.records import FoundIssue
from reprobot.issues import bot_comment
from reprobot.issues.state import CurrentVerdict, LikelyDuplicate, State
from reprobot.judging.fingerprints import Fingerprint, why_same_bug
from reprobot.rendering.markdown import listed, sentence
from reprobot_core.errors import Fault

MOST_NAMED = 3
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")

# Returns the likely duplicates, or None if it could not look for them.
FindDuplicates = Callable[[Fingerprint], tuple[LikelyDuplicate, ...] | None]


def search_words(fingerprint: Fingerprint) -> list[str]:
    """Return a word for each signature. It is all letters, since GitHub's search splits words at other characters."""
    return [f"sig{signature.key.translate(_AS_LETTERS)}" for signature in fingerprint.signatures]


def matches(fingerprint: Fingerprint, found: Iterable[FoundIssue], bot_login: str) -> Iterator[LikelyDuplicate]:
    """Yield those of the issues whose own fingerprint matches. The search only proposes them: anyone can sway it."""
    for issue in found:
        state = _trusted_state(issue, bot_login)
        theirs = state.current.fingerprint if state and state.current else None
        if state and theirs and (why := why_same_bug(fingerprint, theirs)):
            is_duplicate = issue.reason == "DUPLICATE" or state.triage.decision == "duplicate"
            is_declined = issue.reason == "NOT_PLANNED" or state.triage.decision in ("expected", "wontfix")
            yield LikelyDuplicate(
                number=issue.number, why=why, closed=not issue.is_open, duplicate=is_duplicate, declined=is_declined
            )


def best(found: Iterable[LikelyDuplicate]) -> tuple[LikelyDuplicate, ...]:
    """Return the oldest few. Those that are duplicates themselves come last."""
    return tuple(sorted(found, key=lambda one: (one.duplicate, one.number))[:MOST_NAMED])


def suggestion(current: CurrentVerdict, *, is_decided: bool) -> str:
    """Return the paragraph that names the likely duplicates; empty if there are none."""
    by_reason: dict[str, list[str]] = {}
    for one in current.duplicates:
        by_reason.setdefault(one.why, []).append(f"#{one.number}{_remark(one, current)}")
    sentences: list[str] = []
    for why, names in by_reason.items():
        opening = f"Likewise {listed(names)}." if sentences else f"**Likely the same bug as** {listed(names)}."
        sentences += opening, sentence(why if len(names) == 1 else why.replace("Both", "All", 1))
    if current.duplicates and not is_decided:
        original = min(current.duplicates, key=lambda one: (one.duplicate, one.closed))
        sentences.append(f"If so, a maintainer can comment `/triage duplicate #{original.number}`.")
    return " ".join(sentences)


def footnote(fingerprint: Fingerprint) -> str:
    """Return the sentence by which later issues find this one. Not every GitHub searches hidden or folded text."""
    return f"To find reports like this one, search for {listed(search_words(fingerprint), 'or')}."


def _trusted_state(issue: FoundIssue, bot_login: str) -> State | None:
    # A comment that a later release wrote cannot be read, and that is no fault of this issue's.
    with suppress(Fault):
        posted = bot_comment.find(issue.comments, bot_login, issue.number)
        return posted.content.state if posted and not posted.displaced else None
    return None


def _remark(one: LikelyDuplicate, current: CurrentVerdict) -> str:
    if not one.closed:
        return ""
    if one.duplicate or one.declined:
        return " (closed as a duplicate)" if one.duplicate else " (closed without a fix)"
    return " (**closed, but the bug shows again**)" if current.verdict in ("reproduced", "regression") else " (closed)"
