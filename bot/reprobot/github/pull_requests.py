"""Reads a pull request's head, and its diff up to a given commit."""

from pydantic import AwareDatetime

from reprobot.github.records import Record, Text
from reprobot.github.repository import Repository
from reprobot.github.transport import Refused

# GitHub lists no more files than this in a comparison.
MOST_FILES = 300


class Branch(Record):
    sha: str


class PullRequest(Record):
    number: int
    base: Branch
    head: Branch
    # Any push moves this, whatever dates its commits claim.
    updated_at: AwareDatetime


class ChangedFile(Record):
    filename: Text
    previous_filename: Text = ""
    status: str
    changes: int
    # Absent for an empty, a binary or a very large file.
    patch: Text = ""

    @property
    def diff(self) -> str:
        old, new = f"a/{self.previous_filename or self.filename}", f"b/{self.filename}"
        before, after = "/dev/null" if self.status == "added" else old, "/dev/null" if self.status == "removed" else new
        if not self.patch and (self.changes or self.status == "modified"):
            return f"diff --git {old} {new}\nBinary files {old} and {new} differ\n"
        return f"--- {before}\n+++ {after}\n" + f"{self.patch}\n" * bool(self.patch)


def pull_request(repository: Repository, number: int) -> PullRequest | None:
    """Return the pull request, or None if that number is not one."""
    try:
        return PullRequest.model_validate(repository.transport.send("GET", f"/repos/{repository.name}/pulls/{number}"))
    except Refused as refusal:
        if refusal.status != 404:
            raise
        return None


def changed_files(repository: Repository, pull: PullRequest) -> list[ChangedFile]:
    """Return its changes. They are asked for by commit, so that a later push cannot alter them."""
    path = f"/repos/{repository.name}/compare/{pull.base.sha}...{pull.head.sha}?per_page=1"
    return [ChangedFile.model_validate(file) for file in repository.transport.send("GET", path).get("files", ())]
