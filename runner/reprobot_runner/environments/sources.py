"""Builds one torch version from one source."""

import datetime
import platform
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from reprobot_core.errors import Fault
from reprobot_core.settings import Source
from reprobot_core.vocabulary import Device
from reprobot_runner.cache import Cache
from reprobot_runner.environments import conda, pairing, programs, proof, wheels
from reprobot_runner.environments.environment import Unavailable
from reprobot_runner.environments.installation import digest

# Raise this when a change to the recipe must reach environments that are already cached.
_RECIPE = 1


@dataclass(frozen=True)
class Recipe:
    # `None` stands for the nightly.
    version: Version | None
    device: Device
    source: Source
    # The only Python minor version that will do. Empty takes the one that suits this torch best.
    python: str = ""

    @property
    def name(self) -> str:
        return f"torch {self.version or 'nightly'}" + (f" for Python {self.python}" if self.python else "")

    @property
    def pythons(self) -> tuple[str, ...]:
        return (self.python,) if self.python else pairing.pythons(self.version)

    @property
    def key(self) -> str:
        name = str(self.version or f"nightly-{today():%Y%m%d}")
        name += f"-py{self.python}" if self.python else ""
        # An index has one wheel for a version, which serves both devices.
        flavour = self.device if self.source.kind == "conda-forge" else "wheel"
        return f"torch-{name}-{self.source.kind}-{flavour}-{digest((self.source.url, platform.machine(), _RECIPE))}"

    def build(self, prefix: Path, cache: Cache) -> None:
        if self.source.kind == "conda-forge" and self.version:
            channel = self.source.url or conda.CHANNEL
            build = conda.create_torch(prefix, self.version, self.pythons, self.device, cache, channel)
            proof.prove_prefix(prefix, f"conda-forge {build}")
        else:
            self._build_from_wheels(prefix, cache)

    def _build_from_wheels(self, prefix: Path, cache: Cache) -> None:
        wanted = f"torch=={self.version}" if self.version else wheels.NIGHTLY
        exact, python = wheels.find_torch(wanted, self.pythons, self.source.url, cache)
        try:
            # conda-forge's Python brings its headers, and runs in any sandbox image.
            conda.create(prefix, [f"python {python}.*"], cache)
        except Unavailable:
            kind = Unavailable if self.python else Fault
            raise kind(f"conda-forge has no Python {python} for this host", "Name an existing interpreter.") from None

        def install() -> None:
            requirements = [f"torch=={exact}", *pairing.libraries(exact)]
            wheels.install(prefix / "bin/python", requirements, self.source.url, cache)
            proof.prove_prefix(prefix, name_of(self.source))

        try:
            install()
        except (proof.Unproved, wheels.Damaged):
            # uv trusts its cache, so a file damaged there would spoil every later build.
            cache.forget_downloads("uv")
            install()


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


def newest(source: Source, cache: Cache) -> str:
    """The name of the newest target that `source` has. It downloads no package."""
    if source.kind == "conda-forge":
        return conda.newest_torch(cache, source.url or conda.CHANNEL)
    exact, _ = wheels.find_torch(
        wheels.NIGHTLY if source.nightly else "torch", pairing.pythons(None), source.url, cache
    )
    return "nightly" if source.nightly else exact.public


def name_of(source: Source) -> str:
    return {"conda-forge": "conda-forge", "pypi": "PyPI"}.get(source.kind) or programs.without_secrets(source.url)
