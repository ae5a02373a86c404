"""Sends requests through PyGithub. The retries are ours, since its own repeat a POST and wait without bound."""

import copy
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, Self, TypeVar

import requests
from github import Auth, Github
from requests.utils import parse_header_links

from reprobot_core.errors import Fault
from reprobot_core.text import shorten

# How long one job may wait on rate limits in all, in seconds, and how many times.
PATIENCE = 600
MOST_WAITS = 8
# Seconds before each further try of a request that GitHub failed.
PAUSES = (2, 6, 15)

_Answer = TypeVar("_Answer")


class Refused(Fault):
    """GitHub answered with a 4xx, so the request had no effect."""

    def __init__(self, status: int, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.status = status


class GitHubUnavailable(Fault):
    """GitHub answered with a 5xx, or not at all, so the request may or may not have had its effect."""


class Transport:
    def __init__(self, api_url: str, token: str, sleep: Callable[[float], None] = time.sleep) -> None:
        self.sleep = sleep
        # How many requests have been sent, repeats included.
        self.sent = 0
        self._waits: list[float] = []
        self._may_wait = True
        self._requester = Github(
            auth=Auth.Token(token) if token else None,
            base_url=api_url.rstrip("/"),
            user_agent="reprobot",
            timeout=30,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    @classmethod
    def from_environment(cls, environment: Mapping[str, str], sleep: Callable[[float], None] = time.sleep) -> Self:
        api_url = environment.get("GITHUB_API_URL") or "https://api.github.com"
        if not api_url.startswith(("https://", "http://")):
            raise Fault(f"GITHUB_API_URL is `{api_url}`", "Set it to a URL such as https://HOST/api/v3.")
        return cls(api_url, environment.get("GITHUB_TOKEN", "").strip(), sleep)

    def without_waiting(self) -> Self:
        """Return a transport for optional requests. It fails at a rate limit, and counts its own requests."""
        other = copy.copy(self)
        other.sent, other._may_wait = 0, False
        return other

    def send(self, verb: str, path: str, body: object = None) -> Any:
        """Send a request, trying again if GitHub fails. It must do no harm if it arrives twice."""
        return self._retry(lambda: self.send_once(verb, path, body))

    def send_once(self, verb: str, path: str, body: object) -> Any:
        return self._exchange(verb, path, body)[1]

    def pages(self, path: str) -> Iterator[Any]:
        url: str | None = f"{path}{'&' if '?' in path else '?'}per_page=100"
        while url:
            headers, items = self._retry(partial(self._exchange, "GET", url, None))
            yield from items
            links = parse_header_links(headers.get("link", ""))
            url = next((link["url"] for link in links if link.get("rel") == "next"), None)

    def query(self, query: str, variables: Mapping[str, object]) -> Any:
        """Return the data of a GraphQL query, trying again if GitHub fails."""
        return self._retry(lambda: self.query_once(query, variables))

    def query_once(self, query: str, variables: Mapping[str, object], *, allow_missing: bool = False) -> Any:
        """Return the data of a GraphQL query. With `allow_missing`, a repository's field that is gone is None."""
        answer = self.send_once("POST", self._requester.graphql_url, {"query": query, "variables": variables})
        for error in answer.get("errors") or ():
            said = shorten(error.get("message", ""), 200)
            if error.get("type") in _OVERLOAD_TYPES or _OVERLOAD_MESSAGE.search(said):
                raise GitHubUnavailable(f"GitHub could not finish a query: {said}", _TRY_LATER)
            if not (allow_missing and error.get("type") == "NOT_FOUND" and len(error.get("path", ())) == 2):
                remedy = "Check the repository's name and the token's permissions."
                raise Fault(f"GitHub refused a query: {said}", remedy)
        return answer["data"]

    def _retry(self, request: Callable[[], _Answer]) -> _Answer:
        for pause in PAUSES:
            try:
                return request()
            except GitHubUnavailable:
                self.sleep(pause)
        return request()

    def _exchange(self, verb: str, path: str, body: object) -> tuple[Mapping[str, str], Any]:
        what = f"{verb} {path.partition('?')[0]}"
        while True:
            self.sent += 1
            try:
                status, headers, text = self._requester.requestJson(verb, path, input=body)
            except requests.RequestException as error:
                raise GitHubUnavailable(f"GitHub did not answer {what} ({type(error).__name__})", _TRY_LATER) from None
            except RuntimeError as error:
                raise Fault(f"GitHub redirected {what}: {error}", "Check GITHUB_API_URL.") from None
            if not _is_rate_limit(status, headers, text):
                return headers, _content(what, status, text)
            self._wait_out(headers)

    def _wait_out(self, headers: Mapping[str, str]) -> None:
        """Sleep until a rate limit should be over, or raise if this job has waited too long or too often."""
        if not self._may_wait:
            raise Fault("GitHub's rate limit has been reached", _RAISE_LIMIT)
        seconds = 60.0
        if headers.get("retry-after", "").isdecimal():
            seconds = float(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
            seconds = float(headers["x-ratelimit-reset"]) - time.time()
        # GitHub may keep saying that the limit is over now, so the shortest wait doubles each time.
        seconds = max(seconds + 1, 2 ** len(self._waits))
        if len(self._waits) >= MOST_WAITS:
            raise Fault(f"GitHub's rate limit still holds after {MOST_WAITS} waits", _RAISE_LIMIT)
        if sum(self._waits) + seconds > PATIENCE:
            raise Fault(
                f"GitHub's rate limit holds for another {seconds:.0f} s, and reprobot waits {PATIENCE} s at most",
                _RAISE_LIMIT,
            )
        self._waits.append(seconds)
        self.sleep(seconds)


_TRY_LATER = "Try again once GitHub is back."
_RAISE_LIMIT = "Try again later, or use a token with a higher limit, such as an App's."
# GraphQL reports a query that was too slow or too large with a 200. A timeout has a message and no type.
_OVERLOAD_TYPES = ("RESOURCE_LIMITS_EXCEEDED", "MAX_NODE_LIMIT_EXCEEDED", "SERVICE_UNAVAILABLE", "INTERNAL")
_OVERLOAD_MESSAGE = re.compile("something went wrong|resource limits|^timeout|^timed ?out", re.IGNORECASE)
_REMEDIES = {
    401: "Give it a valid token: the action's `token` input, or GITHUB_TOKEN on the command line.",
    403: "The token lacks a permission: the plan and report jobs need `issues: write`, and plan `contents: read`.",
    404: "Check the name, and that the token can see the repository.",
}


def _is_rate_limit(status: int, headers: Mapping[str, str], text: str) -> bool:
    spent = headers.get("x-ratelimit-remaining") == "0"
    if status == 403:
        return spent or "retry-after" in headers or "rate limit" in text.lower()
    # GraphQL reports its limit with a 200.
    return status == 429 or ((spent or "retry-after" in headers) and text.startswith('{"errors"'))


def _content(what: str, status: int, text: str) -> Any:
    if status >= 500:
        raise GitHubUnavailable(f"GitHub answered {what} with {status}", _TRY_LATER)
    try:
        content = json.loads(text or "null")
    except ValueError:
        raise GitHubUnavailable(f"The answer to {what} is not JSON ({status})", "Check GITHUB_API_URL.") from None
    if status >= 300:
        said = shorten(str(content.get("message", "")), 200) if isinstance(content, dict) else ""
        raise Refused(status, f"GitHub answered {what} with {status} ({said})", _REMEDIES.get(status, "Try again."))
    return content
