"""Requests through PyGithub, with our own retries: its own repeat a POST, and wait on a rate limit without bound."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import requests
from github import Auth, Github
from requests.utils import parse_header_links

from reprobot_core.errors import Fault
from reprobot_core.text import shorten

# Seconds that one job may wait on rate limits, in all.
PATIENCE = 600
# Seconds before each further try of a request that GitHub failed.
PAUSES = (2, 6, 15)


class Refused(Fault):
    """GitHub answered with a 4xx, so the request had no effect."""

    def __init__(self, status: int, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.status = status


class Unavailable(Fault):
    """GitHub answered with a 5xx, or not at all, so the request may or may not have had its effect."""


class Transport:
    def __init__(self, api_url: str, token: str, sleep: Callable[[float], None] = time.sleep) -> None:
        self.sleep = sleep
        self._waited = 0.0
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

    def send(self, verb: str, path: str, body: object = None) -> Any:
        """For a request that does no harm if it arrives twice."""
        return self._persist(verb, path, body)[1]

    def send_once(self, verb: str, path: str, body: object) -> Any:
        return self._exchange(verb, path, body)[1]

    def pages(self, path: str) -> Iterator[Any]:
        url: str | None = f"{path}{'&' if '?' in path else '?'}per_page=100"
        while url:
            headers, items = self._persist("GET", url, None)
            yield from items
            links = parse_header_links(headers.get("link", ""))
            url = next((link["url"] for link in links if link.get("rel") == "next"), None)

    def query(self, query: str, variables: Mapping[str, object]) -> Any:
        answer = self.send("POST", self._requester.graphql_url, {"query": query, "variables": variables})
        if answer.get("errors"):
            said = shorten(answer["errors"][0].get("message", ""), 200)
            raise Fault(f"GitHub refused a query: {said}", "Check the repository's name and the token's permissions.")
        return answer["data"]

    def _persist(self, verb: str, path: str, body: object) -> tuple[Mapping[str, str], Any]:
        for pause in PAUSES:
            try:
                return self._exchange(verb, path, body)
            except Unavailable:
                self.sleep(pause)
        return self._exchange(verb, path, body)

    def _exchange(self, verb: str, path: str, body: object) -> tuple[Mapping[str, str], Any]:
        what = f"{verb} {path.partition('?')[0]}"
        while True:
            try:
                status, headers, text = self._requester.requestJson(verb, path, input=body)
            except requests.RequestException as error:
                raise Unavailable(f"GitHub did not answer {what} ({type(error).__name__})", _TRY_LATER) from None
            except RuntimeError as error:
                raise Fault(f"GitHub redirected {what}: {error}", "Check GITHUB_API_URL.") from None
            if not _is_rate_limit(status, headers, text):
                return headers, _content(what, status, text)
            self._wait_out(headers)

    def _wait_out(self, headers: Mapping[str, str]) -> None:
        seconds = 60.0
        if headers.get("retry-after", "").isdecimal():
            seconds = float(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
            seconds = float(headers["x-ratelimit-reset"]) - time.time()
        seconds = max(seconds, 0) + 1
        if self._waited + seconds > PATIENCE:
            raise Fault(
                f"GitHub's rate limit holds for another {seconds:.0f} s, and reprobot waits {PATIENCE} s at most",
                "Try again later, or use a token with a higher limit, such as an App's.",
            )
        self._waited += seconds
        self.sleep(seconds)


_TRY_LATER = "Try again once GitHub is back."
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
    return status == 429 or (spent and text.startswith('{"errors"'))


def _content(what: str, status: int, text: str) -> Any:
    if status >= 500:
        raise Unavailable(f"GitHub answered {what} with {status}", _TRY_LATER)
    try:
        content = json.loads(text or "null")
    except ValueError:
        raise Unavailable(f"The answer to {what} is not JSON ({status})", "Check GITHUB_API_URL.") from None
    if status >= 300:
        said = shorten(str(content.get("message", "")), 200) if isinstance(content, dict) else ""
        raise Refused(status, f"GitHub answered {what} with {status} ({said})", _REMEDIES.get(status, "Try again."))
    return content
