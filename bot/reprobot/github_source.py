"""Fetches an issue's text from GitHub for the command line."""

import os
from collections.abc import Sequence

from reprobot.github.records import Comment, Issue
from reprobot.github.repository import Repository
from reprobot.github.roles import Roles, RoleUnknown
from reprobot.github.transport import Refused, Transport
from reprobot.issues.content import thread_of
from reprobot.issues.maintainer_commands import INSIDERS
from reprobot.thread import Thread
from reprobot_core.errors import Fault


def connect(repository: str) -> Repository:
    """Return the repository, reached with GITHUB_TOKEN and GITHUB_API_URL where they are set."""
    return Repository(Transport.from_environment(os.environ), repository)


def fetch_thread(repository: str, number: int) -> Thread:
    connection = connect(repository)
    issue = connection.issue(number)
    if issue.is_pull_request:
        raise Fault(f"{repository}#{number} is a pull request", "Name an issue.")
    return complete_thread(connection, issue, connection.timeline(number).comments)


def complete_thread(repository: Repository, issue: Issue, comments: Sequence[Comment]) -> Thread:
    """Return the issue with its replies. If the token may not see roles, insiders count as maintainers."""
    try:
        return thread_of(issue, comments, Roles(repository).is_maintainer)
    except RoleUnknown as fault:
        if not (isinstance(fault.__cause__, Refused) and fault.__cause__.status in (401, 403)):
            raise
    insiders = {comment.user.login for comment in comments if comment.author_association in INSIDERS}
    return thread_of(issue, comments, insiders.__contains__)
