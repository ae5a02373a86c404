"""Turns an event on an issue into work: a run, a notice or a triage decision."""

from dataclasses import replace

from reprobot.action.artifacts import PlannedWork
from reprobot.action.plan.admission import RunRequest, admit
from reprobot.action.plan.commands import answer_command
from reprobot.action.plan.context import PlanContext
from reprobot.github.records import Event, Timeline
from reprobot.issues.content import meaning_digest
from reprobot.issues.triggers import Trigger, moment_of, recorded_at, trigger_of
from reprobot.issues.work_items import TriageItem
from reprobot_core.report import Report

_REASONS = {"opened": "opened", "reopened": "reopened", "edit": "an edit", "reply": "a reply", "run-label": "a label"}


def answer(context: PlanContext, event: Event) -> PlannedWork | None:
    trigger, issue, at = trigger_of(event, context.config), event.issue, moment_of(event)
    if trigger is None:
        return None
    if trigger == "outcome-label":
        return PlannedWork(TriageItem(**context.item_fields(issue, at)))
    if trigger == "run-label" and not context.roles.is_maintainer(event.sender.login):
        context.job.say("Not run: whoever added the label is not a maintainer.")
        return None
    timeline = Timeline() if trigger == "opened" else context.repository.timeline(issue.number)
    if event.comment:
        # The comment may have been edited or deleted since, and this event is about its text at the time.
        timeline = timeline.including(event.comment)
    if trigger == "command":
        return answer_command(context, event, timeline)
    if trigger in ("reopened", "run-label"):
        at = recorded_at(event, timeline)
    report = context.read(issue, timeline, at)
    if report.status == "not-applicable" or not _is_new(context, trigger, event, timeline, report):
        return None
    by_reporter = trigger != "opened" and event.sender.is_called(issue.user.login)
    request = RunRequest(issue, timeline, at, _REASONS[trigger], by_reporter=by_reporter)
    return admit(context, replace(request, approves=trigger == "run-label"), report)


def _is_new(context: PlanContext, trigger: Trigger, event: Event, timeline: Timeline, report: Report) -> bool:
    if trigger not in ("edit", "reply"):
        return True
    if meaning_digest(_before(context, event, timeline)) == meaning_digest(report):
        return False
    if trigger == "edit" or report.status == "runnable":
        return True
    # A fragment in a reply is worth an answer only where the reporter has been asked for code.
    state = context.state(event.issue, timeline)
    return "needs-repro" in (state.current and state.current.verdict, state.triage.decision)


def _before(context: PlanContext, event: Event, timeline: Timeline) -> Report:
    """Return the report as it read just before the event."""
    issue, at = event.issue, moment_of(event)
    if not event.comment:
        changed = {"title": event.previous_title, "body": event.previous_body}
        issue = issue.model_copy(update={field: text for field, text in changed.items() if text is not None})
        return context.read(issue, timeline, at)
    return context.read(
        issue, timeline.including(event.comment.model_copy(update={"body": event.previous_body or ""})), at
    )
