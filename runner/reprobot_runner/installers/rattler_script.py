"""Runs py-rattler in the download folder, as `rattler_script.py TASK JSON`, and prints its answer as JSON.

It is a program because rattler's other downloads go on after a failure, until their process ends.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import rattler
from rattler.exceptions import SolverError
from rattler.networking import Client, RetryMiddleware
from rattler.package_cache import PackageCache, PackageCacheLayer, ValidationMode


def _client() -> Client:
    return Client([RetryMiddleware(3)], timeout=900)


def _gateway() -> rattler.Gateway:
    return rattler.Gateway(cache_dir=Path.cwd() / "repodata", client=_client())


async def newest(channel: str, name: str) -> str:
    found = await _gateway().query([channel], [rattler.Subdir.current()], [name], recursive=False)
    return str(max((record.version for records in found for record in records), default=""))


async def install(channel: str, prefix: str, choices: list[list[str]], like: str) -> bool:
    """Install the first of `choices` that can be solved, keeping to the packages of the prefix `like` if it can."""
    preferred = [rattler.PrefixRecord.from_path(path) for path in Path(like).glob("conda-meta/*.json") if like]
    gateway, host = _gateway(), rattler.VirtualPackage.detect()
    for specs in choices:
        try:
            records = await rattler.solve(
                [channel], specs, gateway=gateway, virtual_packages=host, locked_packages=preferred
            )
        except SolverError:
            continue
        # A package that no longer matches its hashes is downloaded again.
        checked = PackageCacheLayer(Path.cwd() / "packages").with_validation_mode(ValidationMode.full())
        await rattler.install(
            records,
            prefix,
            package_cache=PackageCache.from_layers([checked]),
            client=_client(),
            execute_link_scripts=False,
            show_progress=False,
        )
        return True
    return False


if __name__ == "__main__":
    try:
        print(json.dumps(asyncio.run(globals()[sys.argv[1]](**json.loads(sys.argv[2])))), flush=True)
    except Exception as error:  # rattler's errors have no base class of their own
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    # An orderly exit would race with rattler's threads.
    os._exit(0)
