"""What each event on an issue leads to."""

from dataclasses import replace

from reprobot.action.artifacts import PlannedWork
from reprobot.action.plan.admission import PlanContext, RunRequest
from reprobot.action.plan.commands import answer_command
from reprobot.github.records import Event, Timeline
from reprobot.issues.content import meaning_digest
from reprobot.issues.triggers import Trigger, moment_of, recorded_at, trigger_of
from reprobot_core.report import Report

_REASONS = {"opened": "opened", "reopened": "reopened", "edit": "an edit", "reply": "a reply", "run-label": "a label"}


def answer(context: PlanContext, event: Event) -> PlannedWork | None:
    trigger, issue, at = trigger_of(event, context.config), event.issue, moment_of(event)
    if trigger is None:
        return None
    if trigger == "outcome-label":
        return PlannedWork(context.item(issue, at, kind="ruling"))
    if trigger == "run-label" and not context.roles.is_maintainer(event.sender.login):
        context.job.say("Not run: whoever added the label is not a maintainer.")
        return None
    timeline = Timeline() if trigger == "opened" else _timeline(context, event)
    if trigger == "command":
        return answer_command(context, event, timeline)
    if trigger in ("reopened", "run-label"):
        at = recorded_at(event, timeline)
    report = context.read(issue, timeline, at)
    if report.status == "not-applicable" or not _is_new(context, trigger, event, timeline, report):
        return None
    by_reporter = trigger != "opened" and event.sender.is_called(issue.user.login)
    request = RunRequest(
        issue, timeline, at, _REASONS[trigger], approves=trigger == "run-label", by_reporter=by_reporter
    )
    return context.grant(request, report)


def _timeline(context: PlanContext, event: Event) -> Timeline:
    """With the event's own comment as it was then, though it may have been edited or deleted since."""
    timeline = context.repository.timeline(event.issue.number)
    if not event.comment:
        return timeline
    comments = {one.id: one for one in (*timeline.comments, event.comment)}
    return replace(timeline, comments=tuple(comments[key] for key in sorted(comments)))


def _is_new(context: PlanContext, trigger: Trigger, event: Event, timeline: Timeline, report: Report) -> bool:
    if trigger not in ("edit", "reply"):
        return True
    if meaning_digest(_before(context, event, timeline)) == meaning_digest(report):
        return False
    if trigger == "edit" or report.status == "runnable":
        return True
    # A fragment in a reply is worth an answer only where the reporter has been asked for code.
    state = context.state(event.issue, timeline)
    return bool(state and "needs-repro" in (state.current and state.current.verdict, state.triage.decision))


def _before(context: PlanContext, event: Event, timeline: Timeline) -> Report:
    issue, changes, at = event.issue, event.changes, moment_of(event)
    if not event.comment:
        title = changes.title.text if changes.title else issue.title
        body = changes.body.text if changes.body else issue.body
        return context.read(issue.model_copy(update={"title": title, "body": body}), timeline, at)
    former = event.comment.model_copy(update={"body": changes.body.text if changes.body else ""})
    comments = tuple(former if one.id == former.id else one for one in timeline.comments)
    return context.read(issue, replace(timeline, comments=comments), at)
