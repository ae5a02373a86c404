"""Real environments, and real test trees, from the shared cache."""

import json
import shutil
from contextlib import contextmanager

from reprobot_core.plan import Target
from reprobot_core.settings import RunnerSettings, Source
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments.provide import provide

# With no other source, a fault fails the test, and does not set off a download of several gigabytes.
CONDA_FORGE = RunnerSettings(cpu_sources=(Source("conda-forge"),))


def real_torch(version, packages=(), python=""):
    return provide(Target(version, python_version=python), "cpu", CONDA_FORGE, Cache(), packages)


@contextmanager
def pytorch_test_tree():
    """A tree with PyTorch's own `test/test_ops.py`, for torch 2.6.0, whose conda-forge package carries `test/`."""
    cache = Cache()

    def build(folder):
        with real_torch("2.6.0") as environment, cache.downloads("conda") as downloads:
            (record,) = (environment.folders[0] / "conda-meta").glob("pytorch-2.6.0-*.json")
            tests = downloads / "packages" / record.stem / "info/test/test"
            if not tests.is_dir():
                _download(json.loads(record.read_text())["url"], folder / "package")
                tests = folder / "package/info/test/test"
            shutil.copytree(tests, folder / "test")
            shutil.rmtree(folder / "package", ignore_errors=True)

    with cache.entry("tests-of-pytorch-2.6.0", build) as folder:
        yield folder


def _download(url, folder):
    import asyncio

    from rattler.networking import Client
    from rattler.package_streaming import download_and_extract

    asyncio.run(download_and_extract(Client(), url, folder))
