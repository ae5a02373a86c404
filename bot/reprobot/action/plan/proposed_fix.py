"""Fetches the pull request that a `/test` names, as it stood when the maintainer asked."""

from datetime import datetime

from reprobot.github.pull_requests import MOST_FILES, changed_files, pull_request
from reprobot.github.repository import Repository
from reprobot.planning.patches import Diff
from reprobot_core.errors import Fault


def diff_of(repository: Repository, number: int, asked_at: datetime) -> Diff:
    pull = pull_request(repository, number)
    if pull is None:
        raise Fault(f"There is no pull request {number} in this repository", "Check the number.")
    # GitHub does not say what the head was at an earlier time. Within one second, the order is unknown.
    if pull.updated_at >= asked_at:
        raise Fault(f"Pull request {number} has changed since you asked", "Look at it, and ask again.")
    files = changed_files(repository, pull)
    refusal = (
        f"it changes {MOST_FILES} files or more" if len(files) >= MOST_FILES else "it changes nothing" * (not files)
    )
    return Diff("".join(file.diff for file in files), number, pull.head.sha, refusal)
