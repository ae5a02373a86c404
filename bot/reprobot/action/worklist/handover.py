"""Passes the issues that a sweep's plan job has read on to the worklist job, which need not ask GitHub again.

The file has one JSON object a line: a `Handover`, then each `PostedRow`. Runner jobs can overwrite it, so its hash is
an output of the plan job.
"""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from reprobot.action.artifacts import plain_file
from reprobot.config.labels import Labels
from reprobot.github.records import Comment, Issue
from reprobot.issues import bot_comment
from reprobot.worklist.rows import Row, row_of_state
from reprobot_core.errors import Fault

_PATH = Path("rows", "rows.jsonl")


class Handover(BaseModel):
    bot_login: str
    labels: Labels
    # The issues that this sweep runs, and those that may have a comment of the bot's but were not read.
    running: tuple[int, ...]
    unread: tuple[int, ...]
    # How many open issues were listed, and whether there are more.
    listed: int
    has_more: bool


class PostedRow(BaseModel):
    number: int
    row: Row
    comment: str


def posted_row(issue: Issue, comments: Iterable[Comment], bot_login: str, labels: Labels) -> PostedRow | None:
    """Return what the bot's comment says of an open issue. None if there is no such comment, or it says nothing."""
    posted = bot_comment.find(comments, bot_login, issue.number)
    if posted is None or issue.locked or issue.state != "open":
        return None
    content, notice = posted.content, posted.content.state.notice
    row = row_of_state(content.state, labels).model_copy(update={"title": issue.title, "opened": issue.created_at})
    # The first paragraph becomes the headline.
    asked = (notice.text, content.listing) if notice else ()
    parts = (*asked, content.result) if row.question == "approval" else (content.result, *asked)
    comment = "\n\n".join(filter(None, parts))
    return PostedRow(number=issue.number, row=row, comment=comment) if comment or row.decision else None


def write_handover(folder: Path, handover: Handover, rows: Iterable[PostedRow]) -> str:
    """Write the file, and return its hash."""
    (folder / _PATH).parent.mkdir(exist_ok=True)
    with (folder / _PATH).open("w+b") as file:
        file.write(f"{handover.model_dump_json(by_alias=True)}\n".encode())
        file.writelines(f"{row.model_dump_json()}\n".encode() for row in rows)
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_handover(folder: Path, digest: str) -> tuple[Handover, Iterator[PostedRow]]:
    with plain_file(folder, _PATH) as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != digest:
            remedy = "Pass the plan stage's output `worklist` as `ticket`. If the workflow does, check your runners."
            raise Fault("The rows are not those that the plan job wrote", remedy)
        file.seek(0)
        try:
            return Handover.model_validate_json(file.readline()), _rows(folder)
        except ValidationError:
            raise Fault("The rows are from another reprobot", "Use the same release in every job.") from None


def _rows(folder: Path) -> Iterator[PostedRow]:
    with plain_file(folder, _PATH) as file:
        file.readline()
        yield from map(PostedRow.model_validate_json, file)
