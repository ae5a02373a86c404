"""A proposed fix, as changes to the Python files of an installed package."""

from dataclasses import dataclass
from typing import Literal

PatchAnswer = Literal["fixes", "no-effect", "other-error", "not-applicable"]


@dataclass(frozen=True)
class Hunk:
    # Where `before` starts in the file that the diff was made from.
    line: int
    # Both include the unchanged lines around the change.
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True)
class FileChange:
    # Such as "torch/_dynamo/exc.py". It has no `..` in it.
    path: str
    hunks: tuple[Hunk, ...] = ()
    action: Literal["edit", "create", "delete"] = "edit"


@dataclass(frozen=True)
class Patch:
    """All of it is untrusted."""

    # The pull request's number and the commit that the diff ends at. A file on the command line has neither.
    pull_request: int = 0
    commit: str = ""
    changes: tuple[FileChange, ...] = ()
    # The library is built from `commit`, and no changes are laid over it.
    build: bool = False
    # Why it cannot be tested, such as that it changes compiled code; empty if it can.
    refusal: str = ""
