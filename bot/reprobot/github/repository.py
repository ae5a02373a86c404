"""Reads and writes one repository through the REST API."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal
from urllib.parse import quote

from reprobot.github.records import TIMELINE_EVENTS, Comment, Issue, Timeline, TimelineEvent
from reprobot.github.transport import PAUSES, GitHubUnavailable, Refused, Transport
from reprobot_core.errors import Fault

Reaction = Literal["eyes", "rocket", "confused", "+1", "-1"]

_MAINTAINING_ROLES = ("triage", "write", "maintain", "admin")


class Gone(Fault):
    """The issue has been deleted, moved or locked. That is a warning, and does not fail the job."""


class Repository:
    def __init__(self, transport: Transport, name: str) -> None:
        if not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", name, re.ASCII):
            raise Fault(f"`{name}` is not a repository's name", "Write it as OWNER/REPO.")
        self.transport = transport
        self.name = name
        self._root = f"/repos/{name}"

    def file(self, path: str) -> bytes | None:
        """Return a file from the default branch, whatever ref the workflow runs on, or None if it is absent."""
        with _tolerating(404):
            found = self.transport.send("GET", f"{self._root}/contents/{path}")
            if not isinstance(found, dict) or found.get("encoding") != "base64":
                raise Fault(f"{path} is not a plain file under 1 MB", "Make it one.")
            return base64.b64decode(found["content"])
        return None

    def issue(self, number: int) -> Issue:
        with self._about(number) as path:
            issue = Issue.model_validate(self.transport.send("GET", path))
        # PyGithub follows the redirect that a transferred issue leaves.
        if issue.number != number or not issue.repository_url.casefold().endswith(self._root.casefold()):
            home = "/".join(issue.repository_url.split("/")[-2:])
            raise Gone(f"{self.name}#{number} has moved to {home}#{issue.number}", "Run it there.")
        return issue

    def open_issues(self) -> Iterator[Issue]:
        """Return the open issues, newest first."""
        listed = map(Issue.model_validate, self.transport.pages(f"{self._root}/issues?state=open"))
        return (issue for issue in listed if not issue.is_pull_request)

    def timeline(self, number: int) -> Timeline:
        with self._about(number) as path:
            entries = list(self.transport.pages(f"{path}/timeline"))
        return Timeline(
            tuple(Comment.model_validate(entry) for entry in entries if entry.get("event") == "commented"),
            tuple(TimelineEvent.model_validate(entry) for entry in entries if entry.get("event") in TIMELINE_EVENTS),
        )

    def may_triage(self, login: str) -> bool:
        with _tolerating(404):
            found = self.transport.send("GET", f"{self._root}/collaborators/{quote(login, safe='')}/permission")
            # A custom role has a name of its own, and shows only in what it grants.
            granted = (found.get("user") or {}).get("permissions", {}).get("triage", False)
            return bool(granted or {found.get("role_name"), found["permission"]} & set(_MAINTAINING_ROLES))
        return False

    def post(self, number: int, body: str, author: str) -> Comment:
        """Post a comment once. A failed POST may have arrived, so look for it before sending it again."""
        pauses = iter(PAUSES)
        while True:
            try:
                with self._about(number) as path:
                    return Comment.model_validate(self.transport.send_once("POST", f"{path}/comments", {"body": body}))
            except GitHubUnavailable:
                if (pause := next(pauses, None)) is None:
                    raise
                self.transport.sleep(pause)
            for comment in self.timeline(number).comments:
                if comment.user.is_called(author) and comment.body.startswith(body.partition("\n")[0]):
                    return comment

    def edit(self, comment: int, body: str) -> Comment | None:
        """Replace a comment's text and return the comment, or None if it has been deleted."""
        with _tolerating(404):
            edited = self.transport.send("PATCH", f"{self._root}/issues/comments/{comment}", {"body": body})
            return Comment.model_validate(edited)
        return None

    def delete(self, comment: int) -> None:
        with _tolerating(404):
            self.transport.send("DELETE", f"{self._root}/issues/comments/{comment}")

    def react(self, comment: int, reaction: Reaction) -> None:
        with _tolerating(404):
            self.transport.send("POST", f"{self._root}/issues/comments/{comment}/reactions", {"content": reaction})

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        """Add labels to an issue, and create any that GitHub does not create by itself."""
        path = f"{self._root}/issues/{number}/labels"
        present = set()
        with _tolerating(404, 422):
            present = {label["name"].casefold() for label in self.transport.send("POST", path, {"labels": labels})}
        absent = [label for label in labels if label.casefold() not in present]
        for label in absent:
            with _tolerating(422):
                self.transport.send("POST", f"{self._root}/labels", {"name": label})
        if absent:
            self.transport.send("POST", path, {"labels": absent})

    def remove_label(self, number: int, label: str) -> None:
        with _tolerating(404):
            self.transport.send("DELETE", f"{self._root}/issues/{number}/labels/{quote(label, safe='')}")

    @contextmanager
    def _about(self, number: int) -> Iterator[str]:
        try:
            yield f"{self._root}/issues/{number}"
        except Refused as refusal:
            if refusal.status == 410:
                raise Gone(f"{self.name}#{number} has been deleted", "There is nothing to answer.") from None
            if refusal.status == 404:
                raise Gone(
                    f"{self.name}#{number} cannot be found: it was deleted or transferred, or never existed",
                    "Check the number, and that the token can read the repository's issues.",
                ) from None
            raise


@contextmanager
def _tolerating(*statuses: int) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.status not in statuses:
            raise
