"""Looks up the commits of PyTorch's main branch between two nightly builds."""

import re
from collections.abc import Sequence
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import Field

from reprobot.github.records import Record, Text
from reprobot.github.transport import Transport
from reprobot_core.errors import Fault
from reprobot_core.follow_ups import CommitRange

_ROOT = "/repos/pytorch/pytorch"
# A nightly is built from a commit of its own, whose title names the commit of main that it was made from.
_NIGHTLY_TITLE = re.compile(r"nightly release \(([0-9a-f]{40})\)")


class CommitText(Record):
    message: Text


class ListedCommit(Record):
    sha: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    commit: CommitText

    @property
    def title(self) -> str:
        return self.commit.message.partition("\n")[0]


def commit_range(transport: Transport, nightlies: Sequence[str], paths: Sequence[str]) -> CommitRange | None:
    """Return the range for two nightlies' own commits, at one request for each path and three more.

    Returns None if GitHub cannot tell, since the verdict does not depend on it.
    """

    def get(path: str) -> Any:
        return transport.send_once("GET", f"{_ROOT}/{path}", None)

    try:
        titles = (ListedCommit.model_validate(get(f"commits?sha={sha}&per_page=1")[0]).title for sha in nightlies)
        before, after = (found[1] for found in map(_NIGHTLY_TITLE.search, titles) if found)
        compared = get(f"compare/{before}...{after}")
        between = {commit["sha"] for commit in compared["commits"]}
        histories = (get(f"commits?sha={after}&path={quote(path)}") for path in paths)
        touching = (ListedCommit.model_validate(commit) for history in histories for commit in history)
        suspects = {commit.sha: commit.title for commit in touching if commit.sha in between}
        return CommitRange(before, after, int(compared["total_commits"]), tuple(suspects.items()))
    except (Fault, ValueError, LookupError):
        return None
