"""Who gets a runner, and how often."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from reprobot.config.model import Config
from reprobot.conversation.arguments import is_well_formed
from reprobot.conversation.commands import find_command
from reprobot.conversation.content import IsMaintainer
from reprobot.github.records import Comment, Issue, Timeline
from reprobot_core.vocabulary import Device

DAY = timedelta(hours=24)

# These let a person's code run under the policy `contributors`, and never make anyone a maintainer.
INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_CONTRIBUTORS = (*INSIDERS, "CONTRIBUTOR")


def needing_approval(devices: Iterable[Device], issue: Issue, config: Config) -> tuple[Device, ...]:
    allowed = ("everyone", "contributors") if issue.author_association in _CONTRIBUTORS else ("everyone",)
    return tuple(device for device in devices if not (runner := config.runners.of(device)) or runner.who not in allowed)


def last_approval(timeline: Timeline, config: Config, is_maintainer: IsMaintainer) -> datetime | None:
    """When a maintainer last added the run label or asked for a run."""
    acts = [(comment.created_at, comment.user) for comment in timeline.comments if _asks_for_run(comment, config)]
    acts += [
        (happening.created_at, happening.actor)
        for happening in timeline.of_kind("labeled")
        if happening.label.casefold() == config.labels.run.casefold()
    ]
    acts.sort(key=lambda act: act[0], reverse=True)
    return next((at for at, person in acts if not person.is_bot and is_maintainer(person.login)), None)


def reply_edited_since(moment: datetime, issue: Issue, timeline: Timeline) -> bool:
    replies = (comment for comment in timeline.comments if comment.user.is_called(issue.user.login))
    return any(reply.created_at <= moment < reply.updated_at for reply in replies)


def renamed_since(moment: datetime, timeline: Timeline) -> bool:
    return any(happening.created_at >= moment for happening in timeline.of_kind("renamed"))


def lacks_comments(moment: datetime, issue: Issue, timeline: Timeline) -> bool:
    """`issue` counts comments that are not in the timeline. A deleted one leaves no other trace."""
    counted_at = max(moment, issue.updated_at)
    return sum(comment.created_at <= counted_at for comment in timeline.comments) < issue.comment_count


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
