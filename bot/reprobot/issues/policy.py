"""Limits whose code runs, how often a reporter may start a run, and how often the bot replies."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from reprobot.config.model import Config
from reprobot.github.records import Comment, Issue, Timeline
from reprobot.issues.arguments import is_well_formed
from reprobot.issues.commands import find_command
from reprobot.issues.maintainer_commands import INSIDERS
from reprobot_core.vocabulary import Device

DAY = timedelta(hours=24)
MOST_REPLIES_A_DAY = 3
_REPLY_MARKER = "<!-- reprobot:reply "

# These let a person's code run under the policy `contributors`.
_CONTRIBUTORS = (*INSIDERS, "CONTRIBUTOR")


def needing_approval(devices: Iterable[Device], issue: Issue, config: Config) -> tuple[Device, ...]:
    allowed = ("everyone", "contributors") if issue.author_association in _CONTRIBUTORS else ("everyone",)
    return tuple(device for device in devices if not (runner := config.runners.of(device)) or runner.who not in allowed)


def within_quota(now: datetime, issue: Issue, timeline: Timeline, spent: Iterable[datetime], config: Config) -> bool:
    """Return whether the reporter may start a run at `now`. `spent` adds runs that the timeline does not show."""
    reporter, most = issue.user.login, config.commands.reporter_runs_per_day
    attempts = {
        *spent,
        *(one.created_at for one in timeline.comments if one.user.is_called(reporter) and _asks_for_run(one, config)),
        *(one.created_at for one in timeline.of_kind("reopened") if one.actor.is_called(reporter)),
    }
    granted: list[datetime] = []
    # Replayed in order, so that an attempt that was refused does not count against a later one.
    for attempt in [*sorted(one for one in attempts if one < now), now]:
        granted = [one for one in granted if attempt - one < DAY]
        if len(granted) < most:
            granted.append(attempt)
    return now in granted


def _asks_for_run(comment: Comment, config: Config) -> bool:
    command = find_command(comment.body)
    return command is not None and is_well_formed(command, config.commands)


class Reply(NamedTuple):
    body: str
    # The earlier reply to rewrite, once the day's replies are used up.
    replaces: Comment | None = None


def reply_to(command: Comment, text: str, comments: Iterable[Comment], author: str) -> Reply | None:
    """Return the reply, or None if this command has one already or the same thing was said in the last day."""
    marker = f"{_REPLY_MARKER}{command.id} -->"
    ours = [one for one in comments if one.user.is_called(author) and one.body.startswith(_REPLY_MARKER)]
    recent = [reply for reply in ours if command.created_at - reply.created_at < DAY]
    if any(reply.body.startswith(marker) for reply in ours):
        return None
    if any(reply.body.partition("\n")[2].strip() == text for reply in recent):
        return None
    return Reply(f"{marker}\n{text}", recent[-1] if len(recent) >= MOST_REPLIES_A_DAY else None)
