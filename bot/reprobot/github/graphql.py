"""GraphQL queries for what REST cannot tell: when a body was last edited, and many issues in one request."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic.alias_generators import to_snake

from reprobot.github.records import GHOST, Comment, Issue, User
from reprobot.github.repository import Gone, Repository
from reprobot.github.transport import PAUSES, GitHubUnavailable

_LAST_EDIT = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { body lastEditedAt } }
}
"""

_LIST = """
query($owner: String!, $name: String!, $states: [IssueState!], $first: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    issues(states: $states, first: $first, after: $after, orderBy: {field: CREATED_AT, direction: DESC}) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number locked
        author { login __typename }
        comments(first: 30) { pageInfo { hasNextPage } nodes { author { login __typename } } }
      }
    }
  }
}
"""

_TEXT = """
fragment text on Issue {
  number title body locked createdAt updatedAt authorAssociation state
  author { login __typename }
  labels(first: 100) { nodes { name } }
  comments(first: 100) {
    pageInfo { hasNextPage }
    nodes {
      fullDatabaseId body createdAt updatedAt authorAssociation
      author { login __typename }
      reactionGroups { content reactors { totalCount } }
    }
  }
}
"""

# Pages in a row that must succeed before a page size that was halved is doubled again.
_RECOVERY = 10


@dataclass(frozen=True)
class ListedIssue:
    number: int
    user: User
    locked: bool
    first_commenters: frozenset[User]
    has_more_comments: bool

    def may_have_comment_by(self, login: str) -> bool:
        return self.has_more_comments or any(user.is_called(login) for user in self.first_commenters)


class _Pager:
    """Sends paged queries, and halves the page when GitHub fails one: it ends any query after ten seconds."""

    def __init__(self, repository: Repository, largest: int) -> None:
        self.size = self._largest = largest
        self._repository = repository
        self._successes = 0
        self._pauses = iter(PAUSES)

    def fetch(self, query: str, variables: Mapping[str, object]) -> Any:
        """Return the repository's data, or None to be asked again with the new `size`. Raise once retries run out."""
        transport, (owner, name) = self._repository.transport, self._repository.name.split("/")
        try:
            data = transport.query_once(query, {"owner": owner, "name": name, **variables}, allow_missing=True)
        except GitHubUnavailable:
            self._successes = 0
            pause = PAUSES[0] if self.size > 1 else next(self._pauses, None)
            if pause is None:
                raise
            self.size = max(self.size // 2, 1)
            transport.sleep(pause)
            return None
        self._pauses = iter(PAUSES)
        self._successes += 1
        if self._successes % _RECOVERY == 0:
            self.size = min(self.size * 2, self._largest)
        return data["repository"]


def unedited_since(repository: Repository, issue: Issue, moment: datetime) -> bool:
    """Return whether the body in `issue` is the one that the issue has had since before `moment`."""
    owner, name = repository.name.split("/")
    data = repository.transport.query(_LAST_EDIT, {"owner": owner, "name": name, "number": issue.number})
    body, edited = data["repository"]["issue"]["body"], data["repository"]["issue"]["lastEditedAt"]
    return body.splitlines() == issue.body.splitlines() and (edited is None or datetime.fromisoformat(edited) < moment)


def list_issues(repository: Repository, *, open_only: bool) -> Iterator[ListedIssue]:
    """Yield every issue, newest first, at one request for each hundred."""
    pager, states = _Pager(repository, 100), ["OPEN"] if open_only else None
    page = {"hasNextPage": True, "endCursor": None}
    while page["hasNextPage"]:
        if data := pager.fetch(_LIST, {"states": states, "first": pager.size, "after": page["endCursor"]}):
            yield from map(_listed, filter(None, data["issues"]["nodes"]))
            page = data["issues"]["pageInfo"]


def fetch_issues(repository: Repository, numbers: Sequence[int]) -> Iterator[tuple[Issue, tuple[Comment, ...]]]:
    """Yield these issues with their comments, at one request for each 25. Those that are gone are left out."""
    pager = _Pager(repository, 25)
    while batch := numbers[: pager.size]:
        fields = " ".join(f"i{number}: issue(number: {number}) {{ ...text }}" for number in batch)
        query = f"query($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        try:
            data = pager.fetch(query + _TEXT, {})
        except GitHubUnavailable:
            # One thread that is too heavy even by itself must not hide the issues after it. REST can still read it.
            with suppress(Gone):
                yield repository.issue(batch[0]), repository.timeline(batch[0]).comments
            numbers, pager = numbers[1:], _Pager(repository, 25)
            continue
        if data:
            numbers = numbers[len(batch) :]
            for node in filter(None, data.values()):
                with suppress(Gone):
                    yield _issue(node), _comments(repository, node)


def _listed(node: Any) -> ListedIssue:
    comments = node["comments"]
    commenters = frozenset(user_of(comment["author"]) for comment in filter(None, comments["nodes"]))
    has_more = comments["pageInfo"]["hasNextPage"]
    return ListedIssue(node["number"], user_of(node["author"]), node["locked"], commenters, has_more)


def _as_rest(node: Any, **overrides: object) -> dict[str, object]:
    """Return an issue's or a comment's fields under the names that REST gives them."""
    return {to_snake(name): value for name, value in node.items()} | {"user": user_of(node["author"]), **overrides}


def _issue(node: Any) -> Issue:
    return Issue.model_validate(_as_rest(node, labels=node["labels"]["nodes"], state=node["state"].lower(), comments=0))


def _comments(repository: Repository, node: Any) -> tuple[Comment, ...]:
    if node["comments"]["pageInfo"]["hasNextPage"]:
        return repository.timeline(node["number"]).comments
    return tuple(map(comment_of, filter(None, node["comments"]["nodes"])))


def comment_of(node: Any) -> Comment:
    counts = {group["content"]: group["reactors"]["totalCount"] for group in node.get("reactionGroups") or ()}
    reactions = {"eyes": counts.get("EYES", 0), "+1": counts.get("THUMBS_UP", 0)}
    return Comment.model_validate(_as_rest(node, id=node["fullDatabaseId"], reactions=reactions))


def user_of(author: Any) -> User:
    """Return the user under their REST login. GraphQL leaves `[bot]` off a bot's, which a person could also have."""
    if not author:
        return GHOST
    if author["__typename"] == "Bot":
        return User(login=f"{author['login']}[bot]", type="Bot")
    return User(login=author["login"])
