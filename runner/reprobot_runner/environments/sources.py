"""Builds one torch version from one source."""

import platform
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from reprobot_core.errors import Fault
from reprobot_core.settings import Source
from reprobot_core.vocabulary import Device
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments import cuda, nightlies, verification
from reprobot_runner.environments.leases import Leases
from reprobot_runner.errors import Unavailable, without_secrets
from reprobot_runner.installers import compatibility, conda, wheels
from reprobot_runner.installers.installation import digest
from reprobot_runner.sandboxes.gpus import Gpu

# Increase this when a change to the recipe must reach environments that are already cached.
_RECIPE = 1


@dataclass(frozen=True)
class Recipe:
    # `None` stands for the nightly.
    version: Version | None
    device: Device
    source: Source
    # The only Python minor version that will do. Empty takes the one that suits this torch best.
    python: str = ""
    # The GPU that the build must run on.
    gpu: Gpu | None = None

    @property
    def name(self) -> str:
        return f"torch {self.version or 'nightly'}" + (f" for Python {self.python}" if self.python else "")

    @property
    def pythons(self) -> tuple[str, ...]:
        return (self.python,) if self.python else compatibility.pythons(self.version)

    @property
    def key(self) -> str:
        name = str(self.version or f"nightly-{nightlies.today():%Y%m%d}")
        name += f"-py{self.python}" if self.python else ""
        # An index has one wheel for a version, which serves both devices.
        flavour = self.device if self.source.kind == "conda-forge" else "wheel"
        return f"torch-{name}-{self.source.kind}-{flavour}-{digest((self.source.url, platform.machine(), _RECIPE))}"

    def pinned(self, wanted: Sequence[Requirement], leases: Leases) -> "Recipe":
        """Return this recipe with an exact version: for the nightly, today's choice for a run that needs `wanted`."""
        if self.version:
            return self

        def choose(folder: Path) -> None:
            (folder / "version").write_text(str(nightlies.choose(self.source.url, self.pythons, wanted, leases.cache)))

        choice = leases.acquire(f"chosen-{self.key}-{digest(wanted)}", f"Looking up {self.name}", choose)
        return replace(self, version=Version((choice / "version").read_text()))

    def build(self, prefix: Path, leases: Leases) -> None:
        """Install and verify a pinned recipe in `prefix`."""
        assert self.version
        if self.source.kind == "conda-forge":
            channel = self.source.url or conda.CHANNEL
            build = conda.create_torch(prefix, self.version, self.pythons, self.device, leases.cache, channel)
            leases.verifier.verify_prefix(prefix, f"conda-forge {build}")
            return
        exact, python = wheels.find_torch(f"torch=={self.version}", self.pythons, self.source.url, leases.cache)
        if self.gpu and (misfit := cuda.source_misfit(exact, self.source, self.gpu)):
            raise Unavailable(f"the build in {name_of(self.source)} {misfit}", cuda.REMEDY)
        try:
            self._build_from_wheels(prefix, exact, python, leases)
        except (verification.VerificationFailed, wheels.DamagedDownload):
            # uv trusts its cache, so a file damaged there would spoil every later build.
            leases.cache.forget_downloads("uv")
            shutil.rmtree(prefix)
            prefix.mkdir()
            self._build_from_wheels(prefix, exact, python, leases)

    def _build_from_wheels(self, prefix: Path, torch: Version, python: str, leases: Leases) -> None:
        try:
            # conda-forge's Python brings its headers, and runs in any sandbox image.
            conda.create(prefix, [f"python {python}.*"], leases.cache)
        except Unavailable:
            kind = Unavailable if self.python else Fault
            raise kind(f"conda-forge has no Python {python} for this host", "Name an existing interpreter.") from None
        requirements = [f"torch=={torch}", *compatibility.libraries(torch)]
        wheels.install(prefix / "bin/python", requirements, self.source.url, leases.cache)
        leases.verifier.verify_prefix(prefix, name_of(self.source))


def newest(source: Source, cache: Cache) -> str:
    """Return the name of the newest target that `source` has. It downloads no package."""
    if source.kind == "conda-forge":
        return conda.newest_torch(cache, source.url or conda.CHANNEL)
    if source.nightly:
        nightlies.choose(source.url, compatibility.pythons(None), (), cache)
        return "nightly"
    return wheels.find_torch("torch", compatibility.pythons(None), source.url, cache)[0].public


def name_of(source: Source) -> str:
    return {"conda-forge": "conda-forge", "pypi": "PyPI"}.get(source.kind) or without_secrets(source.url)
