"""The two things that REST cannot tell: when a body was last edited, and many issues' comments in one request."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from reprobot.github.backlog import WithComments, fetch_issues, list_issues
from reprobot.github.records import Issue
from reprobot.github.repository import Repository

_LAST_EDIT = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { body lastEditedAt } }
}
"""


def unedited_since(repository: Repository, issue: Issue, moment: datetime) -> bool:
    """The body in `issue` is the one that the issue had at `moment`."""
    found = _ask(repository, _LAST_EDIT, number=issue.number)["issue"]
    edited = found["lastEditedAt"]
    same = found["body"].splitlines() == issue.body.splitlines()
    return bool(same and (edited is None or datetime.fromisoformat(edited) < moment))


def survey(repository: Repository, *, open_only: bool) -> Iterator[WithComments]:
    """Yield every issue that has comments, with its comments, newest first."""
    listed = list_issues(repository, open_only=open_only)
    return fetch_issues(repository, [issue.number for issue in listed if issue.first_commenters])


def _ask(repository: Repository, query: str, **variables: object) -> Any:
    owner, name = repository.name.split("/")
    return repository.transport.query(query, {"owner": owner, "name": name, **variables})["repository"]
