"""Prefixes from conda-forge, through py-rattler. Importing this module is slow, so only builders do."""

import asyncio
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any, TypeVar

import rattler
from packaging.version import Version
from rattler import exceptions
from rattler.networking import Client, RetryMiddleware
from rattler.package_cache import PackageCache, PackageCacheLayer, ValidationMode

from reprobot_core.errors import Fault
from reprobot_core.text import shorten
from reprobot_core.vocabulary import Device
from reprobot_runner.cache import Cache
from reprobot_runner.environments import pairing, programs
from reprobot_runner.environments.environment import Unavailable

CHANNEL = "conda-forge"

# MKL comes first, as in PyTorch's own wheels. Old releases have one flavour, named plain `cpu` or `cuda`.
_BUILDS = {"cpu": ("cpu_mkl*", "cpu*"), "cuda": ("cuda*_mkl*", "cuda*")}
# The build of torch fixes Python's minor version. Its patch level may have to give way to another package.
_UNCHANGING = ("pytorch", "libtorch", "numpy", "sympy", "mkl", "libblas", "triton", "setuptools")

Answer = TypeVar("Answer")


def create(prefix: Path, specs: Sequence[str], cache: Cache, channel: str = CHANNEL) -> None:
    _wait(_install(prefix, [specs], cache, channel))


def create_torch(prefix: Path, version: Version, device: Device, cache: Cache, channel: str) -> str:
    """Returns the name of the build."""
    choices = [
        [f"pytorch =={version} {build}", f"python {python}.*", *pairing.libraries(version)]
        for build in _BUILDS[device]
        for python in pairing.pythons(version)
    ]
    records = _wait(_install(prefix, choices, cache, channel))
    return next(str(record.build) for record in records if record.name.normalized == "pytorch")


def extend(base: Path, prefix: Path, specs: Sequence[str], cache: Cache, channel: str) -> None:
    """Fill `prefix` with the very torch of `base`, plus `specs`. Hard links make the copy cheap.

    A folder on PYTHONPATH would not do: conda's libraries find one another relative to a single prefix.
    """
    present = [rattler.PrefixRecord.from_path(path) for path in (base / "conda-meta").glob("*.json")]
    kept = [record for record in present if record.name.normalized in _UNCHANGING]
    exact = [f"{record.name.normalized} =={record.version} {record.build}" for record in kept]
    _wait(_install(prefix, [[*exact, *specs]], cache, channel, present))


def newest_torch(cache: Cache, channel: str) -> str:
    async def query() -> str:
        with cache.downloads("conda") as downloads:
            platforms = [rattler.Subdir.current()]
            found = await _gateway(downloads).query([channel], platforms, ["pytorch"], recursive=False)
        if versions := [record.version for records in found for record in records]:
            return str(max(versions))
        raise Unavailable("conda-forge has no torch for this host", "Add a source that has one.")

    return _wait(query(), seconds=120)


def _client() -> Client:
    return Client([RetryMiddleware(3)], timeout=programs.DOWNLOAD_SECONDS)


def _gateway(downloads: Path) -> rattler.Gateway:
    return rattler.Gateway(cache_dir=downloads / "repodata", client=_client())


def _checked(folder: Path) -> PackageCache:
    """A package that no longer matches its hashes is downloaded again."""
    return PackageCache.from_layers([PackageCacheLayer(folder).with_validation_mode(ValidationMode.full())])


async def _install(
    prefix: Path,
    choices: Sequence[Sequence[str]],
    cache: Cache,
    channel: str,
    preferred: Sequence[rattler.RepoDataRecord] = (),
) -> list[rattler.RepoDataRecord]:
    """Install the first of `choices` that can be solved."""
    with cache.downloads("conda") as downloads:
        gateway = _gateway(downloads)
        host = rattler.VirtualPackage.detect()
        conflicts = []
        for specs in choices:
            try:
                records = await rattler.solve(
                    [channel], specs, gateway=gateway, virtual_packages=host, locked_packages=preferred
                )
            except exceptions.SolverError as error:
                conflicts.append(str(error))
                continue
            await rattler.install(
                records,
                prefix,
                package_cache=_checked(downloads / "packages"),
                client=_client(),
                execute_link_scripts=False,
                show_progress=False,
            )
            return records
    lack = Unavailable("conda-forge has no build that fits this host", "Add a source that has one.")
    lack.add_note(conflicts[0])
    raise lack


def _wait(work: Coroutine[Any, Any, Answer], seconds: int = programs.DOWNLOAD_SECONDS) -> Answer:
    try:
        return asyncio.run(asyncio.wait_for(work, seconds))
    except Fault:
        raise
    except Exception as error:  # rattler's errors have no base class of their own
        raise Fault(
            f"Fetching from conda-forge failed: {shorten(programs.without_secrets(str(error)), 500) or 'no answer'}",
            "Check this host's network, proxy and certificates, and run again.",
        ) from error
