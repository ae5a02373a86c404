"""An issue's text for the command line."""

import os

from reprobot.conversation.content import thread_of
from reprobot.github.records import Issue
from reprobot.github.repository import Repository
from reprobot.github.roles import Roles
from reprobot.github.transport import Transport
from reprobot.thread import Thread
from reprobot_core.errors import Fault


def connect(repository: str) -> Repository:
    """With GITHUB_TOKEN and GITHUB_API_URL, where they are set."""
    return Repository(Transport.from_environment(os.environ), repository)


def fetch_thread(repository: str, number: int) -> Thread:
    connection = connect(repository)
    issue = connection.issue(number)
    if issue.is_pull_request:
        raise Fault(f"{repository}#{number} is a pull request", "Name an issue.")
    return complete_thread(connection, issue)


def complete_thread(repository: Repository, issue: Issue) -> Thread:
    return thread_of(issue, repository.timeline(issue.number).comments, Roles(repository).is_maintainer)
