"""Hosts of other kinds, and hosts that fail."""

import os
import pickle
import secrets
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

from reprobot_core.errors import Fault
from reprobot_core.plan import Cell, Target
from reprobot_core.settings import RunnerSettings
from reprobot_runner.execution import smoke_test
from reprobot_runner.sandboxes import bubblewrap, gpus, supervised
from reprobot_runner.sandboxes import docker as docker_sandbox
from reprobot_runner.sandboxes.choose import choose
from reprobot_runner.sandboxes.docker import LABEL
from tests.support.pipeline import runner, script
from tests.support.sandboxes import eventually, processes_with, program, snippet, succeeded

HOST = """
import pickle, sys
from reprobot_core.settings import RunnerSettings
from reprobot_runner.cache.store import Cache
from reprobot_runner.sandboxes.choose import choose
name, spec, task = pickle.load(sys.stdin.buffer)
with choose(RunnerSettings(sandbox=name), "cpu", Cache(), print).open(spec) as sandbox:
    sandbox.run(task)
"""


def containers(backend):
    if backend.name != "docker":
        return set()
    return {found["Id"] for found in backend.client.api.containers(all=True, filters={"label": LABEL})}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["interrupt", "kill"])
def test_a_runner_that_is_ended_leaves_no_sandbox(request, monkeypatch, backend, spec, ending):
    if backend.name == "docker":
        monkeypatch.setenv("DOCKER_HOST", request.getfixturevalue("docker_host"))
    marker, before = f"40.{secrets.randbelow(10**9)}", containers(backend)
    task = snippet("subprocess.run(['sleep', payload['marker']], start_new_session=True)", marker=marker)
    start = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){HOST}"
    with subprocess.Popen([sys.executable, "-c", start], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as host:
        host.stdin.write(pickle.dumps((backend.name, spec, task)))
        host.stdin.close()
        (child,) = eventually(lambda: processes_with(f"sleep {marker}"))
        groups = [line.split(":", 2) for line in Path(f"/proc/{child.pid}/cgroup").read_text().splitlines()]
        made = [Path(f"/sys/fs/cgroup/{name}{path}") for _, name, path in groups if "/reprobot-" in path]
        host.send_signal(ending)
    assert eventually(lambda: not child.is_running(), 10)
    assert eventually(lambda: containers(backend) <= before and not any(folder.exists() for folder in made), 10)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can signal a container's processes")
@pytest.mark.parametrize("blow", [signal.SIGSTOP, signal.SIGKILL], ids=["stopped", "killed"])
def test_a_supervisor_that_stops_or_dies_is_replaced(monkeypatch, open_sandbox, spec, blow):
    monkeypatch.setattr(supervised, "_GRACE_SECONDS", 1)
    sandbox, marker = open_sandbox(spec), f"30.{secrets.randbelow(10**9)}"
    with ThreadPoolExecutor() as pool:
        running = pool.submit(sandbox.run, snippet("subprocess.run(['sleep', payload['n']])", timeout=3, n=marker))
        (child,) = eventually(lambda: processes_with(f"sleep {marker}"))
        child.parent().parent().send_signal(blow)
        if blow == signal.SIGSTOP:
            assert running.result(timeout=20).end == "timeout"
        else:
            # A kill from outside says nothing about the script.
            with pytest.raises(Fault, match="ended during a run"):
                running.result(timeout=20)
    assert eventually(lambda: not child.is_running(), 5)
    succeeded(sandbox.run(snippet("")))


@pytest.mark.skipif(os.geteuid() != 0, reason="the suite itself is running as an ordinary user")
def test_the_suite_passes_under_an_ordinary_user(environment, tmp_path):
    """It usually has no cgroup either, so this is the test of the polled limits."""
    (tmp_path / "environment").write_bytes(pickle.dumps(environment))
    here, bwrap = Path(__file__).resolve(), program("bwrap")
    needed = [here.parents[3], Path(sys.prefix), Path(sys.base_prefix), Path(bwrap).parent, *environment.folders]
    # In a mount namespace of its own, the folders on the way to what it needs are replaced by open ones.
    closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & 0o001}
    view = ["--dev-bind", "/", "/", "--perms", "1777", "--tmpfs", "/tmp", "--perms", "0777", "--dir", "/tmp/user"]
    view += [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
    for path in sorted(path for path in needed if {Path("/tmp"), *closed} & set(path.parents)):
        view += [word for parent in reversed(path.parents[:-1]) for word in ("--dir", parent)]
        view += ["--ro-bind", path, path]
    view += ["--ro-bind", tmp_path / "environment", "/tmp/environment"]
    user = [program("setpriv"), "--reuid=64321", "--regid=64321", "--clear-groups"]
    files = [here.with_name(name) for name in ("test_containment.py", "test_limits.py")]
    tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "bubblewrap and not fresh]", *files]
    variables = {"HOME": "/tmp/user", "USER": "user", "REPROBOT_TEST_ENVIRONMENT": "/tmp/environment"}
    done = subprocess.run(
        [bwrap, *view, *user, *tests], env=os.environ | variables, capture_output=True, text=True, check=False
    )
    print(done.stdout.splitlines()[-1:])
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert "skipped" not in done.stdout


def test_a_dead_docker_daemon_is_a_quick_fault(monkeypatch, cache, tmp_path):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(tmp_path / "sock"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/sock")
    began = time.monotonic()
    with pytest.raises(Fault, match=r"daemon does not answer.*Start it"):
        choose(RunnerSettings(sandbox="docker"), "cpu", cache, print)
    assert time.monotonic() - began < 3
    assert choose(RunnerSettings(), "cpu", cache, print).name == "bubblewrap"


def test_a_stricter_runtime_is_used_or_refused_but_never_dropped(monkeypatch, docker_host, cache, spec):
    monkeypatch.setenv("DOCKER_HOST", docker_host)
    with pytest.raises(Fault, match=r"no runtime absent.*runc"):
        choose(RunnerSettings(docker_runtime="absent"), "cpu", cache, print)
    backend = choose(RunnerSettings(docker_runtime="io.containerd.runc.v2"), "cpu", cache, print)
    before = containers(backend)
    with backend.open(spec) as sandbox:
        succeeded(sandbox.run(snippet("")))
        (started,) = containers(backend) - before
        assert backend.client.api.inspect_container(started)["HostConfig"]["Runtime"] == "io.containerd.runc.v2"


def test_without_bubblewrap_docker_is_taken(monkeypatch, docker_host, cache, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", docker_host)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert choose(RunnerSettings(), "cpu", cache, print).name == "docker"


def test_a_broken_bubblewrap_is_replaced_from_conda_forge(monkeypatch, cache, spec, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\nexit 0\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    backend = choose(RunnerSettings(), "cpu", cache, print)
    assert backend.program.is_relative_to(cache.root)
    with backend.open(spec) as sandbox:
        assert succeeded(sandbox.run(snippet("print(os.getppid())"))).output == "1\n"


@pytest.fixture
def docker_on_a_gpu_host(monkeypatch, docker_host):
    """Docker as a host with the NVIDIA Container Toolkit would offer it, short of the device itself."""
    monkeypatch.setenv("DOCKER_HOST", docker_host)
    confinement = docker_sandbox._confinement
    monkeypatch.setattr(docker_sandbox, "_confinement", lambda backend, *gpus: confinement(backend, None))


@pytest.mark.usefixtures("docker_on_a_gpu_host")
@pytest.mark.parametrize(("caveats", "expected"), [((), "bubblewrap"), (("Memory is polled.",), "docker")])
def test_a_gpu_host_fetches_bubblewrap_where_its_limits_hold(monkeypatch, cache, tmp_path, caveats, expected):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap.Bubblewrap, "caveats", lambda self: caveats)
    assert choose(RunnerSettings(), "cuda", cache, print).name == expected


@pytest.mark.usefixtures("docker_on_a_gpu_host")
@pytest.mark.parametrize("kind", ["auto", "docker"])
def test_a_gpu_that_fails_in_docker_runs_in_bubblewrap_if_the_config_allows(monkeypatch, environment, kind):
    attempt = smoke_test._attempt

    def only_bubblewrap_passes(backend, spec, compiles):
        # Docker's proof really fails, for want of a GPU. bubblewrap's is made on the CPU.
        return attempt(backend, spec if backend.name == "docker" else replace(spec, device="cpu"), compiles)

    monkeypatch.setattr(smoke_test, "_attempt", only_bubblewrap_passes)
    monkeypatch.setattr(gpus, "_present", lambda: (gpus.Gpu(0, "GPU-a", "99", "A stand-in"),))
    monkeypatch.setattr(bubblewrap.Bubblewrap, "caveats", lambda self: ("Memory is polled.",))
    monkeypatch.setattr("reprobot_runner.execution.worker.provide", lambda *arguments: nullcontext(environment))
    cell, source = Cell(0, "any", "cuda"), script("import os; print(os.path.exists('/.dockerenv'))")
    with runner([source], [Target("any")], "cuda", RunnerSettings(sandbox=kind)) as opened:
        if kind == "docker":
            with pytest.raises(Fault, match="cannot use GPU 0 in the docker sandbox"):
                opened.attempt(cell, source)
        else:
            assert opened.attempt(cell, source).output == "False\n"
            assert opened.results.caveats == (
                "Runs that could not use the GPU in docker ran in bubblewrap.",
                "Memory is polled.",
            )
