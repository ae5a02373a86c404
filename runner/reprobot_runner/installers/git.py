"""Keeps a copy of a library's git history in the cache, and reads commits and files from it. It runs none of them."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.version import InvalidVersion, Version

from reprobot_core.results import Commit
from reprobot_core.text import shorten
from reprobot_core.versions import order
from reprobot_runner.cache.store import Cache
from reprobot_runner.errors import Unavailable, without_secrets
from reprobot_runner.installers import subprocesses
from reprobot_runner.installers.installation import digest

# With these, the same files on the same parent always make the same commit, so its build is found in the cache.
_FIXED_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "reprobot"), ("EMAIL", "reprobot@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}
_TAGGED_VERSION = re.compile(r"(?:.*[-_/@])?[vV]?(\d.*)")


@dataclass(frozen=True)
class History:
    """A bare copy of a repository. No sandbox sees it, since its address may hold a credential."""

    folder: Path
    url: str = field(repr=False)
    # The commit at the tip of the branch that was fetched.
    head: str

    def commit_of(self, version: str) -> str:
        """Return the commit that is tagged as this release, such as `v1.3.2`. Raises `Unavailable` if none is."""
        tags = {tag: found for tag in _git(self.folder, "tag").split() if (found := _version_of(tag))}
        # A post-release often has no tag of its own.
        for wanted in (Version(version), order(version)):
            if named := [tag for tag, found in tags.items() if found == wanted]:
                return _git(self.folder, "rev-parse", f"refs/tags/{min(named, key=len)}^{{commit}}").strip()
        raise Unavailable(f"The repository has no tag for {version}", f"Tag that release as v{version}.")

    def version_at(self, commit: str) -> str:
        """Return the newest version that is tagged at or before a commit, or "0" if none is."""
        tags = _git(self.folder, "tag", "--merged", commit).split()
        return str(max(filter(None, map(_version_of, tags)), default=0))

    def commits(self, old: str, new: str) -> list[Commit]:
        """Return the commits that lead to `new`, starting with the last one that `old` has too.

        A merged branch counts as one commit, since the steps inside it need not work.
        """
        parents = _git(self.folder, "rev-list", "--first-parent", "--reverse", f"{old}..{new}").split()
        if not parents:
            return []
        log = _git(self.folder, "log", "--first-parent", f"-{len(parents) + 1}", "--format=%H %s", new, "--")
        entries = (line.partition(" ") for line in reversed(log.rstrip("\n").split("\n")))
        return [Commit(name, at, shorten(subject, 200)) for at, (name, _, subject) in enumerate(entries)]

    def branch_point(self, commit: str) -> str:
        """Fetch a pull request's commit, and return the last commit of this branch that it builds on."""
        fetching = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        _git(self.folder, "-c", "fetch.fsckObjects=true", *fetching, "--", self.url, commit)
        return _git(self.folder, "merge-base", self.head, commit).strip()

    def export(self, commit: str, folder: Path) -> None:
        """Write a commit's files into `folder`."""
        with _own_index() as variables:
            _git(self.folder, f"--work-tree={folder}", "read-tree", "--reset", "-u", commit, variables=variables)

    def with_changes_in(self, checkout: Path) -> "History":
        """Return it with a commit on top for the checkout's uncommitted changes. The checkout is left as it is."""
        with _own_index() as variables:
            _git(self.folder, "read-tree", self.head, variables=variables)
            # Only the checkout's own git folder knows all that it ignores, such as a file of secrets.
            theirs = {"GIT_DIR": str(checkout / ".git"), "GIT_OBJECT_DIRECTORY": str(self.folder / "objects")}
            adding = ("-c", "core.splitIndex=false", f"--work-tree={checkout}", "add", "--all")
            _git(self.folder, *adding, variables=variables | theirs)
            tree = _git(self.folder, "write-tree", variables=variables).strip()
        if tree == _git(self.folder, "rev-parse", f"{self.head}^{{tree}}").strip():
            return self
        command = ("commit-tree", "--no-gpg-sign", "-m", "Uncommitted changes", "-p", self.head, tree)
        return replace(self, head=_git(self.folder, *command, variables=_FIXED_AUTHOR).strip())


@contextmanager
def fetched(url: str, branch: str, cache: Cache) -> Iterator[History]:
    """Yield the up-to-date history of a branch, or of the default branch, with all the repository's tags."""
    # A relative path would be read from the wrong folder.
    url = os.path.abspath(url) if os.path.isdir(url) else url
    with cache.downloads(f"git-{digest((url, branch))}") as folder:
        with cache.exclusive(f"fetching-{folder.name}"):
            _git(folder, "init", "--quiet", "--bare")
            tip = f"+refs/heads/{branch}" if branch else "+HEAD"
            refs = (f"{tip}:refs/heads/tested", "+refs/tags/*:refs/tags/*")
            _git(folder, "fetch", "--quiet", "--prune", "--update-shallow", "--no-write-fetch-head", "--", url, *refs)
            head = _git(folder, "rev-parse", "refs/heads/tested").strip()
        yield History(folder, url, head)


def _version_of(tag: str) -> Version | None:
    found = _TAGGED_VERSION.fullmatch(tag)
    try:
        return Version(found[1]) if found else None
    except InvalidVersion:
        return None


@contextmanager
def _own_index() -> Iterator[dict[str, str]]:
    """Yield the variables that give git an index of its own, since jobs share the copy."""
    with tempfile.TemporaryDirectory(prefix="reprobot-") as scratch:
        yield {"GIT_INDEX_FILE": f"{scratch}/index"}


def _git(folder: Path, *arguments: str, variables: dict[str, str] | None = None) -> str:
    inherited = {name: value for name, value in os.environ.items() if name not in ("GIT_WORK_TREE", "GIT_INDEX_FILE")}
    own = {"GIT_DIR": str(folder), "GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1", **(variables or {})}
    done = subprocesses.run(["git", *arguments], folder, inherited | own)
    if done.returncode:
        raise Unavailable(
            f"The library's repository could not be read: {shorten(without_secrets(done.stderr), 240)}",
            "The runner has no token, so for a private repository set `library.git` to a clone that it can read.",
        )
    return done.stdout
