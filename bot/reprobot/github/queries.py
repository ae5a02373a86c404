"""The two things that REST cannot tell: when a body was last edited, and many issues' comments in one request."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from reprobot.github.records import Comment, Issue
from reprobot.github.repository import Repository

_LAST_EDIT = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { body lastEditedAt } }
}
"""

# Small pages, because GitHub ends a query after ten seconds.
_SURVEY = """
query($owner: String!, $name: String!, $states: [IssueState!], $after: String) {
  repository(owner: $owner, name: $name) {
    issues(states: $states, first: 25, after: $after, orderBy: {field: CREATED_AT, direction: DESC}) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number title body locked updatedAt authorAssociation state
        author { login __typename }
        labels(first: 100) { nodes { name } }
        comments(first: 100) {
          pageInfo { hasNextPage }
          nodes { fullDatabaseId body createdAt updatedAt author { login __typename } }
        }
      }
    }
  }
}
"""


def unedited_since(repository: Repository, issue: Issue, moment: datetime) -> bool:
    """The body in `issue` is the one that the issue had at `moment`."""
    found = _ask(repository, _LAST_EDIT, number=issue.number)["issue"]
    edited = found["lastEditedAt"]
    same = found["body"].splitlines() == issue.body.splitlines()
    return bool(same and (edited is None or datetime.fromisoformat(edited) < moment))


def survey(repository: Repository, *, open_only: bool) -> Iterator[tuple[Issue, tuple[Comment, ...]]]:
    """Every issue with its comments, newest first."""
    after = None
    while True:
        page = _ask(repository, _SURVEY, states=["OPEN"] if open_only else None, after=after)["issues"]
        for node in filter(None, page["nodes"]):
            if node["comments"]["pageInfo"]["hasNextPage"]:
                yield _issue(node), repository.timeline(node["number"]).comments
            else:
                yield _issue(node), tuple(map(_comment, filter(None, node["comments"]["nodes"])))
        if not page["pageInfo"]["hasNextPage"]:
            return
        after = page["pageInfo"]["endCursor"]


def _ask(repository: Repository, query: str, **variables: object) -> Any:
    owner, name = repository.name.split("/")
    return repository.transport.query(query, {"owner": owner, "name": name, **variables})["repository"]


def _issue(node: Any) -> Issue:
    return Issue(
        number=node["number"],
        title=node["title"],
        body=node["body"],
        user=_user(node["author"]),
        author_association=node["authorAssociation"],
        labels=node["labels"]["nodes"],
        state=node["state"].lower(),
        locked=node["locked"],
        updated_at=node["updatedAt"],
    )


def _comment(node: Any) -> Comment:
    return Comment(
        id=node["fullDatabaseId"],
        user=_user(node["author"]),
        body=node["body"],
        created_at=node["createdAt"],
        updated_at=node["updatedAt"],
    )


def _user(author: Any) -> Any:
    """GraphQL leaves `[bot]` off a bot's login, where a person could have the same one."""
    if author and author["__typename"] == "Bot":
        return {"login": f"{author['login']}[bot]", "type": "Bot"}
    return author
