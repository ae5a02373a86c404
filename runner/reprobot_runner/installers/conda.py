"""Creates environments from conda-forge."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from packaging.version import Version

from reprobot_core.errors import Fault
from reprobot_core.text import shorten
from reprobot_core.vocabulary import Device
from reprobot_runner.cache.store import Cache
from reprobot_runner.errors import Unavailable, without_secrets
from reprobot_runner.installers import compatibility, subprocesses

CHANNEL = "conda-forge"

# MKL comes first, as in PyTorch's own wheels. Old releases have one flavour, named plain `cpu` or `cuda`.
_BUILDS = {"cpu": ("cpu_mkl*", "cpu*"), "cuda": ("cuda*_mkl*", "cuda*")}
# The build of torch fixes Python's minor version. Its patch level may have to give way to another package.
_UNCHANGING = ("pytorch", "libtorch", "numpy", "sympy", "mkl", "libblas", "triton", "setuptools")


def create(prefix: Path, specs: Sequence[str], cache: Cache, channel: str = CHANNEL) -> None:
    _install(prefix, [specs], cache, channel)


def create_torch(
    prefix: Path, version: Version, pythons: Sequence[str], device: Device, cache: Cache, channel: str
) -> str:
    """Install torch with the first of `pythons` that it has a build for, and return the build's name."""
    choices = [
        [f"pytorch =={version} {build}", f"python {python}.*", *compatibility.libraries(version)]
        for build in _BUILDS[device]
        for python in pythons
    ]
    _install(prefix, choices, cache, channel)
    return next(record["build"] for record in _records(prefix) if record["name"] == "pytorch")


def extend(base: Path, prefix: Path, specs: Sequence[str], cache: Cache, channel: str) -> None:
    """Fill `prefix` with the very torch of `base`, plus `specs`. Hard links make the copy cheap.

    A folder on PYTHONPATH would not do: conda's libraries find one another relative to a single prefix.
    """
    exact = ["{name} =={version} {build}".format(**each) for each in _records(base) if each["name"] in _UNCHANGING]
    _install(prefix, [[*exact, *specs]], cache, channel, like=str(base))


def newest_torch(cache: Cache, channel: str) -> str:
    if version := _rattler("newest", cache, seconds=120, channel=channel, name="pytorch"):
        return str(version)
    raise Unavailable("conda-forge has no torch for this host", "Add a source that has one.")


def _records(prefix: Path) -> list[dict[str, str]]:
    return [json.loads(path.read_bytes()) for path in sorted((prefix / "conda-meta").glob("*.json"))]


def _install(prefix: Path, choices: Sequence[Sequence[str]], cache: Cache, channel: str, like: str = "") -> None:
    if not _rattler("install", cache, channel=channel, prefix=str(prefix), choices=choices, like=like):
        raise Unavailable("conda-forge has no build that fits this host", "Add a source that has one.")


def _rattler(task: str, cache: Cache, seconds: int = subprocesses.DOWNLOAD_SECONDS, **arguments: Any) -> Any:
    script = Path(__file__).with_name("rattler_script.py")
    with cache.downloads("conda") as downloads:
        done = subprocesses.run(
            [sys.executable, "-P", script, task, json.dumps(arguments)], downloads, os.environ, seconds
        )
    if done.returncode:
        said = shorten(without_secrets(done.stderr), 500) or f"exit code {done.returncode}"
        raise Fault(
            f"Fetching from conda-forge failed: {said}",
            "Check this host's network, proxy and certificates, and run again.",
        )
    return json.loads(done.stdout.splitlines()[-1])
