"""A maintainer starts the workflow by hand, with issue numbers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from reprobot.action.artifacts import PlannedWork
from reprobot.action.plan.admission import PlanContext, RunRequest
from reprobot.config.model import MOST_ISSUES
from reprobot.github.repository import Gone
from reprobot.issues.content import code_digest
from reprobot_core.errors import Fault
from reprobot_core.report import Report

# This event does not carry the issue's text, so it approves only what stood well before the job began.
_SETTLED = timedelta(minutes=5)


def dispatch(context: PlanContext, listed: str) -> Iterator[PlannedWork]:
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
    request = RunRequest(issue, timeline, now, "a manual run")
    return context.grant(replace(request, approves=_is_settled(context, request, report)), report)


def _is_settled(context: PlanContext, request: RunRequest, report: Report) -> bool:
    state = context.state(request.issue, request.timeline)
    # Deleting a reply changes the script without an edit.
    if report.status != "runnable" or (state and state.waiting not in ("", code_digest(report))):
        return False
    return context.stood_at(request.at - _SETTLED, request.issue, request.timeline, report)
