"""Plans the issues that a maintainer lists when starting the workflow by hand."""

import re
from collections.abc import Iterator
from datetime import timedelta

from reprobot.action.artifacts import PlannedWork
from reprobot.action.plan.admission import RunRequest, admit
from reprobot.action.plan.approval import reporter_wrote_since
from reprobot.action.plan.context import PlanContext
from reprobot.config.model import MOST_ISSUES
from reprobot.github.graphql import unedited_since
from reprobot.github.records import Issue, Timeline
from reprobot.github.repository import Gone
from reprobot.issues.content import code_digest
from reprobot_core.errors import Fault
from reprobot_core.report import Report

# This event does not carry the issue's text, so it approves only what stood well before the job began.
_SETTLED = timedelta(minutes=5)


def run_listed(context: PlanContext, listed: str) -> Iterator[PlannedWork]:
    for number in _numbers(listed):
        try:
            if work := _work_for(context, number):
                yield work
        except Gone as fault:
            context.job.annotate("warning", str(fault))


def _numbers(listed: str) -> list[int]:
    words = [word.removeprefix("#") for word in re.findall(r"[^\s,;]+", listed)]
    for word in words:
        if not re.fullmatch(r"[0-9]{1,12}", word):
            raise Fault(f"`{word}` is not an issue's number", "List numbers, such as `12, 345`.")
    if len(words) > MOST_ISSUES:
        raise Fault(f"{len(words)} issues are listed", f"List at most {MOST_ISSUES} at a time.")
    return list(dict.fromkeys(map(int, words)))


def _work_for(context: PlanContext, number: int) -> PlannedWork | None:
    issue, now = context.repository.issue(number), context.job.now
    if issue.is_pull_request or issue.locked:
        context.job.annotate("warning", f"#{number} is a pull request or is locked, and was left out.")
        return None
    timeline = context.repository.timeline(number)
    report = context.read(issue, timeline, now)
    if report.status == "not-applicable":
        context.job.annotate("warning", f"#{number} does not read as a report of a bug at run time, and was left out.")
        return None
    approves = _is_settled(context, issue, timeline, report)
    return admit(context, RunRequest(issue, timeline, now, "a manual run", approves=approves), report)


def _is_settled(context: PlanContext, issue: Issue, timeline: Timeline, report: Report) -> bool:
    """Return whether the issue has held just this code for the last few minutes."""
    moment, digest = context.job.now - _SETTLED, code_digest(report)
    if report.status != "runnable" or reporter_wrote_since(moment, issue, timeline):
        return False
    # Deleting a reply changes the script without an edit. With no comment of ours, only `updated_at` shows it.
    if context.state(issue, timeline).waiting not in ("", digest):
        return False
    if not context.has_answered(issue, timeline) and issue.updated_at >= moment:
        return False
    if code_digest(context.read(issue, timeline, moment)) != digest:
        return False
    try:
        return unedited_since(context.repository, issue, moment)
    except Fault as fault:
        context.job.annotate("warning", f"Cannot tell whether the issue has been edited. {fault}")
        return False
