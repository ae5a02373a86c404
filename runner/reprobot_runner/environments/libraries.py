"""Provides one version of the library under test: a release from the index, or a commit built from source."""

import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from reprobot_core.library import MAIN, Library
from reprobot_core.plan import Cell
from reprobot_core.settings import Limits
from reprobot_core.versions import order
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments import source_builds
from reprobot_runner.environments.leases import Leases
from reprobot_runner.environments.overlays import add_with_pins, make_bytecode, overlaid
from reprobot_runner.errors import Unavailable
from reprobot_runner.installers import compatibility, git, wheels
from reprobot_runner.installers.installation import Installation

# Tried in turn to find any wheel of a release, whose requirements then speak for the others.
_PYTHONS = ("3.11", "3.13", "3.9", "3.15", "3.8")


class WrongTorch(Unavailable):
    """The library's requirements rule this torch out."""

    def __init__(self, library: str, allowed: SpecifierSet) -> None:
        super().__init__(f"{library} requires `torch{allowed}`", "No such torch was part of this run.")
        self.allowed = allowed


class Repositories:
    """The git histories that one job needs. Each is fetched once, so that `main` is one commit for the whole job."""

    def __init__(self, library: Library | None, cache: Cache) -> None:
        self._library, self._cache = library or Library(""), cache
        self._histories: dict[str, git.History] = {}
        self._held, self._lock = ExitStack(), threading.Lock()

    def history(self, version: str) -> git.History:
        """Return the history that holds this version: a local checkout's, or else the repository's."""
        checkout = dict(self._library.checkouts).get(version, "")
        if not (checkout or self._library.git):
            raise Unavailable("reprobot does not know its repository", "Set `library.git` in the config.")
        with self._lock:
            if checkout not in self._histories:
                url, branch = (checkout, "") if checkout else (self._library.git, self._library.branch)
                history = self._held.enter_context(git.fetched(url, branch, self._cache))
                self._histories[checkout] = history.with_changes_in(Path(checkout)) if checkout else history
            return self._histories[checkout]

    def commit(self, version: str) -> str:
        history = self.history(version)
        return history.head if self._library.is_built(version) else history.commit_of(version)

    def close(self) -> None:
        self._held.close()


@dataclass(frozen=True)
class LibraryVersion:
    """The library as one cell wants it."""

    library: Library
    cell: Cell
    repositories: Repositories
    limits: Limits

    @property
    def is_built(self) -> bool:
        return bool(self.cell.commit) or self.library.is_built(self.cell.library)

    @property
    def commit(self) -> str:
        return self.cell.commit or self.repositories.commit(self.cell.library)

    @property
    def label(self) -> str:
        return f"{self.library.name} {self.cell.commit[:7] or self.cell.library}"

    @property
    def comes_with_torch(self) -> tuple[str, ...]:
        """The release, if it links against torch and so decides which source torch may come from."""
        is_companion = canonicalize_name(self.library.name) in compatibility.COMPANIONS
        return (self._requirement,) if is_companion and not self.is_built else ()

    @property
    def _requirement(self) -> str:
        return f"{self.library.name}=={self.cell.library}"

    def check_release(self, torch: str, cache: Cache) -> SpecifierSet:
        """Return the Pythons that it allows. Raises `WrongTorch` before a torch is installed for nothing."""
        if self.is_built:
            return SpecifierSet()
        with cache.entry(f"requirements-{self._requirement}", lambda folder: self._fetch_metadata(folder, cache)) as at:
            distribution = _distribution(at)
            if order(torch) != order(MAIN):
                # Which Python it will be is not known yet, so a requirement with a marker has to wait.
                self._check_torch([Requirement(line) for line in distribution.requires or () if ";" not in line], torch)
            return SpecifierSet(",".join(distribution.metadata.get_all("Requires-Python") or ()))

    def add_to(
        self, base: Installation, wanted: Sequence[Requirement], pins: Sequence[Requirement], leases: Leases
    ) -> Installation:
        """Return `base` with the library, with what it requires, and with the packages in `wanted`."""
        name = canonicalize_name(self.library.name)
        if not self.is_built:
            release = Requirement(f"{name}=={self.cell.library}")
            # An import that fails may be the very bug, so it is left for the script to show.
            return add_with_pins(base, [*wanted, release], pins, leases, unproved={name})

        def with_wheel(folder: Path) -> Installation:
            required = source_builds.applicable(_distribution(folder).requires or (), base)
            others = [each for each in required if each.name != "torch"]
            return overlaid(add_with_pins(base, [*wanted, *others], pins, leases, {one.name for one in others}), folder)

        def build(folder: Path) -> None:
            version = self.repositories.history(self.cell.library).version_at(self.commit)
            with self._checkout("checkout", leases.cache, lambda _: None) as checkout:
                source_builds.build_into(folder, checkout, version, base, leases, self.limits)
            make_bytecode(with_wheel(folder), [name], folder, leases)

        folder = leases.acquire(f"built-{self.commit}-{base.key}", f"Building {self.label}", build)
        self._check_torch(source_builds.applicable(_distribution(folder).requires or (), base), base.facts.torch)
        return with_wheel(folder)

    @contextmanager
    def test_tree(self, cache: Cache) -> Iterator[Path]:
        """Yield the repository's files at this version, without the sources that would shadow the installed ones."""

        def remove_sources(folder: Path) -> None:
            for path in (folder / parent / module for parent in ("", "src") for module in self.library.modules):
                if path.is_dir() and path.resolve() == path:
                    shutil.rmtree(path)

        with self._checkout("tests", cache, remove_sources) as folder:
            yield folder

    @contextmanager
    def _checkout(self, purpose: str, cache: Cache, finish: Callable[[Path], None]) -> Iterator[Path]:
        def export(folder: Path) -> None:
            self.repositories.history(self.cell.library).export(self.commit, folder)
            finish(folder)

        with cache.entry(f"{purpose}-{self.commit}", export) as folder:
            yield folder

    def _check_torch(self, required: Sequence[Requirement], torch: str) -> None:
        for requirement in required:
            # A nightly is as good as the release that it leads up to.
            if requirement.name.lower() == "torch" and order(torch).base_version not in requirement.specifier:
                raise WrongTorch(self.label, requirement.specifier)

    def _fetch_metadata(self, folder: Path, cache: Cache) -> None:
        if not wheels.fetch_metadata(self._requirement, _PYTHONS, folder, cache):
            raise Unavailable(
                f"PyPI has no wheel of {self.label}", "Check the name and the version. Source archives are not built."
            )


def _distribution(folder: Path) -> metadata.Distribution:
    found = next(iter(metadata.distributions(path=[str(folder)])), None)
    if found is None:
        raise Unavailable("its wheel has no metadata", "Check its build.")
    return found
