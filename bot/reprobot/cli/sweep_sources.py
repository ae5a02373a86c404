"""The two things that `reprobot sweep` goes through: a folder of report files, and a repository's open issues."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from reprobot.cli.report_folder import as_text, reports_in
from reprobot.config import Config
from reprobot.github.records import Comment, Issue
from reprobot.github.repository import Gone
from reprobot.github_source import complete_thread, connect
from reprobot.issues import bot_comment
from reprobot.issues.content import digest
from reprobot.issues.state import TriageDecision
from reprobot.issues.triage_decisions import decision_labels
from reprobot.rendering.markdown import code
from reprobot.source import load
from reprobot.thread import Thread
from reprobot.worklist.page import Worklist, write_page
from reprobot.worklist.rows import Row
from reprobot.worklist.saved import SavedRows, replacing
from reprobot_core.errors import Fault

_EARLIEST = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Fetched:
    name: str
    # The row's title, link, age and inputs.
    row: Row
    # The text, or why this one report cannot be read.
    thread: Thread | Fault
    triage: TriageDecision = TriageDecision()


class FolderSource:
    """`flags` is a digest of all that an answer depends on besides the report."""

    prefix = ""

    def __init__(self, folder: Path, out: Path, flags: str) -> None:
        self.out, self.saved = out, SavedRows(out / "answers")
        self._title, self._flags = as_text(folder.resolve().name), flags
        self._paths, self.left_out = reports_in(folder)
        # An answer to other inputs is left off the page, but kept until a new one takes its place.
        self._inputs: dict[str, str] = {}

    def key(self, name: str) -> str:
        """Return a key that is a safe file name, whatever the report's file is called."""
        return hashlib.sha256(os.fsencode(self._paths[name].name)).hexdigest()[:24]

    def due(self, most: int | None) -> tuple[int, Iterator[Fetched]]:
        """Return how many reports need a run, and those. Any that failed come last, so that they block no other."""
        fresh, failed = [], []
        for name in self._paths:
            saved, now = self.saved.row(self.key(name)), self._fetch(name).row
            if self.saved.has_failed(self.key(name), now.inputs):
                failed.append(name)
            elif saved is None or saved.inputs != now.inputs:
                fresh.append(name)
            elif (saved.url, saved.opened) != (now.url, now.opened):
                moved = saved.model_copy(update={"url": now.url, "opened": now.opened})
                self.saved.save(self.key(name), moved, self.saved.comment(self.key(name)))
        names = [*fresh, *failed][:most]
        return len(names), map(self._fetch, names)

    def _fetch(self, name: str) -> Fetched:
        path = self._paths[name]
        url = quote(os.fsencode(os.path.relpath(path.parent.resolve() / path.name, self.out.resolve())))
        try:
            # Opening a named pipe would wait for ever.
            if not os.path.isfile(path):
                raise Fault(f"{as_text(path.name)} is no file that can be read", "Check where it leads, or remove it.")
            changed, thread = datetime.fromtimestamp(os.path.getmtime(path), UTC), load(str(path))
        except Fault as fault:
            self._inputs[name] = ""
            # The page may be published, and should not tell where the folder lies.
            cause = fault.cause.replace(str(path), as_text(path.name))
            return Fetched(name, Row(url=url), Fault(cause, fault.remedy))
        inputs = self._inputs[name] = digest([self._flags, thread.title, thread.body])
        return Fetched(name, Row(title=thread.title, url=url, opened=changed, inputs=inputs), thread)

    def write(self) -> None:
        rows = ((name, self.saved.row(self.key(name))) for name in self._paths)
        keys = {name: self.key(name) for name, row in rows if row and row.inputs == self._inputs[name]}
        waiting = len(self._paths) - len(keys)
        notes = [f"{waiting} of the folder's {len(self._paths)} reports have not run yet."] if waiting else []
        write_page(Worklist(self._title, self.saved, keys, notes=notes), self.out, datetime.now(UTC))


class RepositorySource:
    prefix = "#"
    left_out = 0

    def __init__(self, name: str, out: Path, flags: str, config: Config) -> None:
        self._repository, self._flags, self._config = connect(name), flags, config
        self.out, self.saved = out / name, SavedRows(out / name)
        # The open issues that have been listed, newest first, down to those opened at this time.
        self._open: set[str] = set()
        self._listed_to = datetime.max.replace(tzinfo=UTC)

    def key(self, name: str) -> str:
        return name

    def due(self, most: int | None) -> tuple[int, Iterator[Fetched]]:
        """Return how many issues need a run, and those. Listing them twice is cheap, and keeps none in memory."""
        try:
            count = sum(1 for _ in islice(self._unanswered(), most or self._config.sweep.issues))
        except Fault as fault:
            if Path(self._repository.name).exists():
                raise
            # The name may be a mistyped folder's.
            raise Fault(f"There is no folder {self._repository.name}, and {fault.cause}", fault.remedy) from None
        return count, self._fetch(islice(self._unanswered(), count))

    def _unanswered(self) -> Iterator[Issue]:
        """Yield the open issues that need a run. Any that failed come last, so that they block no other."""
        failed = []
        for issue in self._repository.open_issues():
            self._open.add(str(issue.number))
            self._listed_to = min(self._listed_to, issue.created_at or self._listed_to)
            saved, inputs = self.saved.row(str(issue.number)), self._inputs(issue)
            if self.saved.has_failed(str(issue.number), inputs):
                failed.append(issue)
            elif saved is None or saved.inputs not in ("", inputs):
                yield issue
        self._listed_to = _EARLIEST
        yield from failed

    def _has_closed(self, number: str) -> bool:
        """Return whether the listing has passed an answered issue by."""
        opened = (self.saved.row(number) or Row()).opened
        return number not in self._open and (opened or _EARLIEST) >= self._listed_to

    def _inputs(self, issue: Issue) -> str:
        return digest([self._flags, issue.title, issue.body])

    def _fetch(self, issues: Iterator[Issue]) -> Iterator[Fetched]:
        for issue in issues:
            with suppress(Gone):
                comments = self._repository.timeline(issue.number).comments
                row = Row(title=issue.title, url=issue.html_url, opened=issue.created_at, inputs=self._inputs(issue))
                thread = complete_thread(self._repository, issue, comments)
                yield Fetched(str(issue.number), row, thread, self._triage(issue, comments))

    def _triage(self, issue: Issue, comments: Sequence[Comment]) -> TriageDecision:
        """Return maintainers' outcome from the bot's comment. Where the bot has said nothing, the labels tell it."""
        with suppress(Fault):  # a comment of a later reprobot's
            if posted := bot_comment.find(comments, self._config.bot_login, issue.number):
                return posted.content.state.triage
        decisions = decision_labels(self._config.labels)
        labelled = (decisions.get(label.casefold()) for label in issue.labels)
        return TriageDecision(decision=next(filter(None, labelled), None))

    def write(self) -> None:
        keys = {number: number for number in self.saved.numbers() if not self._has_closed(number)}
        notes = ["This is a dry run on one machine. None of it was posted."]
        worklist = Worklist(self._repository.name, self.saved, keys, self.prefix, notes)
        write_page(worklist, self.out, datetime.now(UTC))
        with replacing(self.out / "README.md") as file:
            file.writelines(f"{line}\n" for line in self._as_markdown(worklist))

    def _as_markdown(self, worklist: Worklist) -> Iterator[str]:
        yield f"# What reprobot would say on {worklist.title}"
        for verdict, count in Counter(row.verdict for _, row in worklist.rows()).most_common():
            yield f"\n## {verdict}: {count}\n"
            for number, row in worklist.rows():
                if row.verdict == verdict:
                    link = f"[{number}]({number}.md)" if (self.out / f"{number}.md").exists() else number
                    labels = f" ({', '.join(map(code, row.labels))})" if row.labels else ""
                    yield f"- {link} {code(row.title)}{labels}"
