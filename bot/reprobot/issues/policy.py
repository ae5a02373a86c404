"""Who gets a runner, and how often."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from reprobot.config.model import Config
from reprobot.github.records import Comment, Issue, Timeline
from reprobot.issues.arguments import is_well_formed
from reprobot.issues.commands import find_command
from reprobot.issues.maintainers import INSIDERS
from reprobot_core.vocabulary import Device

DAY = timedelta(hours=24)

# These let a person's code run under the policy `contributors`.
_CONTRIBUTORS = (*INSIDERS, "CONTRIBUTOR")


def needing_approval(devices: Iterable[Device], issue: Issue, config: Config) -> tuple[Device, ...]:
    allowed = ("everyone", "contributors") if issue.author_association in _CONTRIBUTORS else ("everyone",)
    return tuple(device for device in devices if not (runner := config.runners.of(device)) or runner.who not in allowed)


def within_quota(now: datetime, issue: Issue, timeline: Timeline, spent: Iterable[datetime], config: Config) -> bool:
    """The reporter may start a run at `now`. `spent` adds the runs that the timeline does not show."""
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
