import os
import pickle
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from reprobot_core.plan import Target
from reprobot_core.settings import Limits, RunnerSettings
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments.provide import provide
from reprobot_runner.sandboxes.choose import choose
from reprobot_runner.sandboxes.gpus import gpus
from reprobot_runner.sandboxes.interface import Spec
from tests.support.docker import daemon
from tests.support.environments import real_torch
from tests.support.ranks import with_ranks
from tests.support.sandboxes import FORKED, FRESH, program, snippet, succeeded


@pytest.fixture(scope="session")
def cache():
    return Cache()


@pytest.fixture(scope="session")
def environment(cache):
    # A run as another user cannot take the cache's locks, and is handed the environment.
    if handed := os.environ.get("REPROBOT_TEST_ENVIRONMENT"):
        yield pickle.loads(Path(handed).read_bytes())
        return
    here = provide(Target("here", sys.executable), "cuda", RunnerSettings(), cache)
    with here if gpus() else real_torch("2.13.0") as provided:
        yield provided


@pytest.fixture(scope="package")
def docker_host():
    with daemon() as address:
        yield address


@pytest.fixture(autouse=True)
def no_other_daemon(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")


@pytest.fixture(scope="package", params=["bubblewrap", "docker"])
def backend(request, cache):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "docker":
            patch.setenv("DOCKER_HOST", request.getfixturevalue("docker_host"))
        else:
            program("bwrap")
        return choose(RunnerSettings(sandbox=request.param), "cpu", cache, print)


@pytest.fixture(scope="package")
def spec(environment):
    """Limits so low that a flood past a broken one does no harm. On a GPU host the sandbox has the GPU too."""
    limits = Limits(memory_mb=768, processes=96, disk_mb=48, output_kb=16)
    return Spec(environment, "cuda", limits, gpu=gpus()[0]) if gpus() else Spec(environment, "cpu", limits)


@pytest.fixture(scope="package")
def shared_sandbox(backend, spec):
    with backend.open(spec) as opened:
        yield opened


@pytest.fixture
def ranks():
    """Tests that are marked `also_in_ranks` run with several too."""
    return 1


@pytest.fixture
def sandbox(shared_sandbox, ranks):
    return with_ranks(shared_sandbox, ranks)


@pytest.fixture
def open_sandbox(backend, ranks):
    with ExitStack() as stack:
        yield lambda spec: with_ranks(stack.enter_context(backend.open(spec)), ranks)


@pytest.fixture(params=[FORKED, FRESH], ids=["forked", "fresh"])
def run(request, sandbox, shared_sandbox):
    """Runs source with forking on and off. Whatever a test did, the next task must run normally."""
    yield lambda source, **options: sandbox.run(snippet(source, request.param, **options))
    after = shared_sandbox.run(
        snippet("print(os.listdir(), sum(name.isdigit() for name in os.listdir('/proc')))", request.param)
    )
    assert succeeded(after).output == "[] 2\n"
