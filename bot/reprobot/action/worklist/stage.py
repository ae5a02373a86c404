"""Runs the worklist stage: writes the page from the rows of the plan job, and from the comments as they are now."""

from collections.abc import Iterator

from reprobot.action.budget import Budget
from reprobot.action.job import ActionsJob
from reprobot.action.worklist.handover import Handover, PostedRow, posted_row, read_handover
from reprobot.github.graphql import fetch_issues
from reprobot.worklist.page import Worklist, write_page
from reprobot.worklist.saved import SavedRows
from reprobot_core.errors import Fault

_READ_PART = "The page lacks some issues: the sweep may not ask GitHub for more."
_FAILED = "GitHub failed, so some issues are missing or show what was known before this sweep."


def worklist(job: ActionsJob) -> None:
    handover, rows = read_handover(job.folder, job.variable("REPROBOT_TICKET"))
    saved = SavedRows(job.folder / "answers")
    for posted in rows:
        _save(job, saved, posted)
    notes = [f"This covers only the newest {handover.listed:,} open issues."] * handover.has_more
    notes += _refresh(job, handover, saved)
    keys = {number: number for number in saved.numbers()}
    write_page(Worklist(job.repository.name, saved, keys, "#", notes), job.folder / "worklist", job.now)
    said = f"The page has {len(keys):,} of {handover.listed:,} open issues: those that the bot has answered."
    job.say(said)
    job.summarise(f"{said} It is `index.html` in the artifact `reprobot-worklist` of [this run]({job.run_url}).")


def _refresh(job: ActionsJob, handover: Handover, saved: SavedRows) -> Iterator[str]:
    """Read the issues that the sweep has run or has not read, and yield a note for the page if some are left."""
    budget = Budget(job, requests=100, minutes=4)
    numbers = list(dict.fromkeys((*handover.running, *handover.unread)))
    try:
        for issue, comments in budget.limit(fetch_issues(job.repository, numbers), _READ_PART):
            saved.remove(str(issue.number))
            try:
                if posted := posted_row(issue, comments, handover.bot_login, handover.labels):
                    _save(job, saved, posted)
            except Fault as fault:
                job.annotate("warning", str(fault))
    except Fault as fault:
        job.annotate("warning", f"{_FAILED} {fault}")
        yield _FAILED
    if budget.ran_out:
        yield _READ_PART


def _save(job: ActionsJob, saved: SavedRows, posted: PostedRow) -> None:
    url = f"{job.required('GITHUB_SERVER_URL')}/{job.repository.name}/issues/{posted.number}"
    saved.save(str(posted.number), posted.row.model_copy(update={"url": url}), posted.comment)
