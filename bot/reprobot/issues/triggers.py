"""Tells from an event's payload alone what the event asks of the bot."""

from datetime import datetime, timedelta
from typing import Literal

from reprobot.config.model import Config
from reprobot.github.records import Event, Timeline
from reprobot.issues.commands import find_command
from reprobot.issues.triage_decisions import outcome_labels

Trigger = Literal["opened", "reopened", "edit", "reply", "run-label", "outcome-label", "command"]

_LAG = timedelta(seconds=5)


def is_ignored(event: Event) -> bool:
    return event.issue.is_pull_request or event.issue.locked or event.sender.is_bot


def trigger_of(event: Event, config: Config) -> Trigger | None:
    if event.sender.is_called(config.bot_login):
        return None
    if event.comment:
        if event.action == "created" and find_command(event.comment.body):
            return "command"
        by_reporter = event.comment.user.is_called(event.issue.user.login)
        return "reply" if by_reporter and event.action != "deleted" and _is_live(event) else None
    if event.action in ("labeled", "unlabeled"):
        if event.action == "labeled" and event.label.casefold() == config.labels.run.casefold():
            return "run-label"
        return "outcome-label" if event.label.casefold() in outcome_labels(config.labels) else None
    of_action: dict[str, Trigger] = {"opened": "opened", "reopened": "reopened", "edited": "edit"}
    return of_action.get(event.action) if _is_live(event) else None


def moment_of(event: Event) -> datetime:
    return event.comment.updated_at if event.comment else event.issue.updated_at


def recorded_at(event: Event, timeline: Timeline) -> datetime:
    """Return the timeline's time for a reopening or a label. The payload's time can be later."""
    at = moment_of(event)
    times = (one.created_at for one in timeline.of_kind(event.action) if one.label == event.label)
    return max((time for time in times if at - _LAG <= time <= at), default=at)


def _is_live(event: Event) -> bool:
    return event.issue.state == "open" and not event.issue.user.is_bot
