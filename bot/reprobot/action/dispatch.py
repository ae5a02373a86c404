"""A maintainer starts the workflow by hand, with issue numbers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from reprobot.action.artifacts import Errand
from reprobot.action.desk import Desk, Request
from reprobot.config.model import MOST_ISSUES
from reprobot.conversation.content import code_digest
from reprobot.github.repository import Gone
from reprobot_core.errors import Fault
from reprobot_core.report import Report

# This event does not carry the issue's text, so it approves only what stood well before the job began.
_SETTLED = timedelta(minutes=5)


def dispatch(desk: Desk, listed: str) -> Iterator[Errand]:
    for number in _numbers(listed):
        try:
            if errand := _errand(desk, number):
                yield errand
        except Gone as fault:
            desk.job.annotate("warning", str(fault))


def _numbers(listed: str) -> list[int]:
    words = [word.removeprefix("#") for word in re.findall(r"[^\s,;]+", listed)]
    for word in words:
        if not re.fullmatch(r"[0-9]{1,12}", word):
            raise Fault(f"`{word}` is not an issue's number", "List numbers, such as `12, 345`.")
    if len(words) > MOST_ISSUES:
        raise Fault(f"{len(words)} issues are listed", f"List at most {MOST_ISSUES} at a time.")
    return list(dict.fromkeys(map(int, words)))


def _errand(desk: Desk, number: int) -> Errand | None:
    issue, now = desk.repository.issue(number), desk.job.now
    if issue.is_pull_request or issue.locked:
        desk.job.annotate("warning", f"#{number} is a pull request or is locked, and was left out.")
        return None
    timeline = desk.repository.timeline(number)
    report = desk.read(issue, timeline, now)
    if report.status == "not-applicable":
        desk.job.annotate("warning", f"#{number} does not read as a report of a bug at run time, and was left out.")
        return None
    request = Request(issue, timeline, now, "a manual run")
    return desk.grant(replace(request, approves=_is_settled(desk, request, report)), report)


def _is_settled(desk: Desk, request: Request, report: Report) -> bool:
    state = desk.state(request.issue, request.timeline)
    # Deleting a reply changes the script without an edit.
    if report.status != "runnable" or (state and state.waiting not in ("", code_digest(report))):
        return False
    return desk.stood_at(request.at - _SETTLED, request.issue, request.timeline, report)
