"""The library under test: a distribution built on torch, whose versions the verdict runs along."""

import re
from dataclasses import dataclass

from packaging.utils import canonicalize_name

# Stands for the repository's default branch, whatever that is called.
MAIN = "main"

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Library:
    # The distribution's name on PyPI.
    name: str
    # The top-level names that scripts import it by.
    modules: tuple[str, ...] = ()
    # Its git repository, as a URL or as a folder on the runner. Without one there is no `main`, commit or test.
    git: str = ""
    # The branch that `main` stands for. Empty takes the repository's default.
    branch: str = ""
    # What its own tests need installed.
    test_packages: tuple[str, ...] = ("pytest",)
    # The repository's page, for links to commits.
    url: str = ""

    # The planner fills in the rest.

    # The torch target on which its versions are compared.
    torch: str = ""
    # The torch version as the reporter gave it.
    reported_torch: str = ""
    # The torch releases that bisection may add, or that may stand in where a version rules `torch` out.
    torch_releases: tuple[str, ...] = ()
    # Local checkouts that are tested as versions: the name in the cells, and the folder.
    checkouts: tuple[tuple[str, str], ...] = ()

    def is_built(self, version: str) -> bool:
        """Return whether this version is built from source, and not installed from an index."""
        return version == MAIN or version in dict(self.checkouts)


def is_commit(text: str) -> bool:
    return _COMMIT.fullmatch(text) is not None


def usual_modules(name: str) -> tuple[str, ...]:
    """Return the names that a distribution is likely imported by: `pytorch-ignite` may be `ignite`."""
    module = canonicalize_name(name).replace("-", "_")
    return tuple(dict.fromkeys((module, re.sub(r"^pytorch_|_(?:pytorch|torch|ppl)$", "", module))))
