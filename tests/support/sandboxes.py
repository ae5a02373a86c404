"""Running a few lines in a real sandbox."""

import os
import shutil
import textwrap
import time

import psutil
import pytest

from reprobot_core.errors import Fault
from reprobot_core.settings import RunnerSettings
from reprobot_runner.cache.store import Cache
from reprobot_runner.sandboxes.choose import choose
from reprobot_runner.sandboxes.interface import Task

FORKED = ("torch",)
FRESH = ()
COMPILER = ("torch", "torch._dynamo", "torch._inductor.compile_fx")
# Forked, without the wait for torch.
LIGHT = ("os",)


def lacking(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or lacking(f"{name} is not installed")


def require_root(purpose):
    if os.geteuid() != 0:
        lacking(f"{purpose} needs root")


def require_sandbox():
    """Skip where bubblewrap cannot run, as on Ubuntu until root has allowed user namespaces."""
    try:
        choose(RunnerSettings(sandbox="bubblewrap"), "cpu", Cache(), print)
    except Fault as fault:
        lacking(str(fault))


def snippet(source, preload=LIGHT, timeout=60, files=None, variables=None, **payload):
    """A task whose source can use `emit`, `payload` and some modules without importing them."""
    source = f"import os, signal, subprocess, sys, time\n{textwrap.dedent(source)}"
    return Task("snippet", {"source": source, **payload}, timeout, files or {}, variables or {}, preload)


def succeeded(execution):
    assert (execution.end, execution.exit_code) == ("exited", 0), execution
    return execution


def processes_with(marker):
    """The host's processes, in any sandbox, that have `marker` on their command line."""
    return [found for found in psutil.process_iter(["cmdline"]) if marker in " ".join(found.info["cmdline"] or ())]


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()
