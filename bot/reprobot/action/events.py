"""What each event on an issue leads to."""

from dataclasses import replace

from reprobot.action.artifacts import Errand
from reprobot.action.commands import obey
from reprobot.action.desk import Desk, Request
from reprobot.conversation.content import meaning_digest
from reprobot.conversation.triggers import Trigger, moment_of, recorded_at, trigger_of
from reprobot.github.records import Event, Timeline
from reprobot_core.report import Report

_REASONS = {"opened": "opened", "reopened": "reopened", "edit": "an edit", "reply": "a reply", "run-label": "a label"}


def answer(desk: Desk, event: Event) -> Errand | None:
    trigger, issue, at = trigger_of(event, desk.config), event.issue, moment_of(event)
    if trigger is None:
        return None
    if trigger == "outcome-label":
        return Errand(desk.ticket(issue, at, kind="ruling"))
    if trigger == "run-label" and not desk.roles.is_maintainer(event.sender.login):
        desk.job.say("Not run: whoever added the label is not a maintainer.")
        return None
    timeline = Timeline() if trigger == "opened" else _timeline(desk, event)
    if trigger == "command":
        return obey(desk, event, timeline)
    if trigger in ("reopened", "run-label"):
        at = recorded_at(event, timeline)
    report = desk.read(issue, timeline, at)
    if report.status == "not-applicable" or not _is_news(desk, trigger, event, timeline, report):
        return None
    by_reporter = trigger != "opened" and event.sender.is_called(issue.user.login)
    request = Request(issue, timeline, at, _REASONS[trigger], approves=trigger == "run-label", by_reporter=by_reporter)
    return desk.grant(request, report)


def _timeline(desk: Desk, event: Event) -> Timeline:
    """With the event's own comment as it was then, though it may have been edited or deleted since."""
    timeline = desk.repository.timeline(event.issue.number)
    if not event.comment:
        return timeline
    comments = {one.id: one for one in (*timeline.comments, event.comment)}
    return replace(timeline, comments=tuple(comments[key] for key in sorted(comments)))


def _is_news(desk: Desk, trigger: Trigger, event: Event, timeline: Timeline, report: Report) -> bool:
    if trigger not in ("edit", "reply"):
        return True
    if meaning_digest(_before(desk, event, timeline)) == meaning_digest(report):
        return False
    if trigger == "edit" or report.status == "runnable":
        return True
    # A fragment in a reply is worth an answer only where the reporter has been asked for code.
    state = desk.state(event.issue, timeline)
    return bool(state and "needs-repro" in (state.standing and state.standing.verdict, state.ruling.decision))


def _before(desk: Desk, event: Event, timeline: Timeline) -> Report:
    issue, changes, at = event.issue, event.changes, moment_of(event)
    if not event.comment:
        title = changes.title.text if changes.title else issue.title
        body = changes.body.text if changes.body else issue.body
        return desk.read(issue.model_copy(update={"title": title, "body": body}), timeline, at)
    former = event.comment.model_copy(update={"body": changes.body.text if changes.body else ""})
    comments = tuple(former if one.id == former.id else one for one in timeline.comments)
    return desk.read(issue, replace(timeline, comments=comments), at)
