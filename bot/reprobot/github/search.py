"""Finds the issues whose comments hold a word, and reads one account's comments on them."""

from collections.abc import Iterator, Sequence
from typing import Any

from reprobot.github.graphql import comment_of, user_of
from reprobot.github.records import FoundIssue
from reprobot.github.repository import Repository
from reprobot_core.errors import Fault

MOST_REQUESTS = 10
_MOST_IDS = 100

_HITS = """
fragment hits on SearchResultItemConnection {
  pageInfo { hasNextPage endCursor }
  nodes {
    ... on Issue { number state stateReason comments(first: 100) { nodes { id author { login __typename } } } }
  }
}
"""
_COMMENTS = """
query($ids: [ID!]!) {
  nodes(ids: $ids) { ... on IssueComment { id fullDatabaseId body createdAt updatedAt author { login __typename } } }
}
"""


def issues_with_words(repository: Repository, words: Sequence[str], login: str, before: int) -> Iterator[FoundIssue]:
    """Yield the issues below a number on which `login` has commented, and any comment has one of the words.

    The oldest come first, so new issues cannot push them out. No request is repeated or waits for a rate limit, and
    this raises a `Fault` in place of sending more than `MOST_REQUESTS`.
    """
    transport = repository.transport.without_waiting()

    def query(text: str, **variables: object) -> Any:
        if transport.sent >= MOST_REQUESTS:
            raise Fault("Too many issues have a comment with the signature", "Delete the comments that paste it.")
        return transport.query_once(text, variables, allow_missing=True)

    account = f"app/{login.removesuffix('[bot]')}" if login.endswith("[bot]") else login
    scope = f"repo:{repository.name} is:issue commenter:{account} in:comments sort:created-asc"
    # One search for each word, since GitHub's two search syntaxes give OR different meanings.
    cursors: dict[str, str | None] = dict.fromkeys(words)
    seen: set[int] = set()
    while cursors:
        searches = {f"q{at}": f'{scope} "{word}"' for at, word in enumerate(cursors)}
        places = {f"after{at}": cursor for at, cursor in enumerate(cursors.values())}
        pages = dict(zip(cursors, query(_searches(len(cursors)), **searches, **places).values(), strict=True))
        hits = {node["number"]: node for page in pages.values() for node in page["nodes"] if node}
        wanted = [hits[number] for number in sorted(hits.keys() - seen) if number < before]
        seen.update(hits)
        for batch in _batches(wanted, login):
            ids = [name for _, names in batch for name in names]
            comments = {node["id"]: comment_of(node) for node in query(_COMMENTS, ids=ids)["nodes"] if node}
            for node, names in batch:
                own = tuple(comments[name] for name in names if name in comments)
                yield FoundIssue(node["number"], node["state"] == "OPEN", node["stateReason"] or "", own)
        cursors = {word: page["pageInfo"]["endCursor"] for word, page in pages.items() if _goes_on(page, before)}


def _searches(count: int) -> str:
    declared = ", ".join(f"$q{at}: String!, $after{at}: String" for at in range(count))
    search = "s{0}: search(query: $q{0}, type: ISSUE, first: 100, after: $after{0}) {{ ...hits }}"
    return f"query({declared}) {{ {' '.join(map(search.format, range(count)))} }}{_HITS}"


def _goes_on(page: Any, before: int) -> bool:
    return page["pageInfo"]["hasNextPage"] and any(node["number"] < before for node in page["nodes"][-1:] if node)


def _batches(issues: Sequence[Any], login: str) -> Iterator[list[tuple[Any, list[str]]]]:
    """Yield the issues with the ids of the account's comments, as many at a time as one request can read."""
    batch: list[tuple[Any, list[str]]] = []
    for issue in issues:
        comments = filter(None, issue["comments"]["nodes"])
        if ids := [comment["id"] for comment in comments if user_of(comment["author"]).is_called(login)]:
            if len(ids) + sum(len(others) for _, others in batch) > _MOST_IDS:
                yield batch
                batch = []
            batch.append((issue, ids))
    if batch:
        yield batch
