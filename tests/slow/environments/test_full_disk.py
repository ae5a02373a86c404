"""A small tmpfs, in a mount namespace that ends with the test."""

import subprocess
import sys

import pytest

from tests.support.sandboxes import program

SOURCE = """
import sys
from pathlib import Path
from reprobot_core.errors import Fault
from reprobot_core.plan import Target
from reprobot_core.settings import RunnerSettings
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments.provide import provide

cache = Cache(root=Path(sys.argv[1]))
try:
    with {attempt}:
        pass
except Fault as fault:
    print(fault)
with cache.entry("next", lambda folder: (folder / "data").write_bytes(bytes(40 << 20))):
    print("recovered")
"""


@pytest.mark.parametrize(
    "attempt",
    [
        'cache.entry("big", lambda folder: (folder / "data").write_bytes(bytes(99 << 20)))',
        'provide(Target("2.13.0"), "cpu", RunnerSettings(), cache)',
    ],
    ids=["entry", "torch"],
)
def test_a_full_disk_is_named_and_the_space_is_given_back(tmp_path, attempt):
    small = [program("bwrap"), "--dev-bind", "/", "/", "--size", str(64 << 20), "--tmpfs", tmp_path]
    command = [*small, sys.executable, "-c", SOURCE.format(attempt=attempt), tmp_path]
    fault, after = subprocess.check_output(command, text=True, timeout=300).splitlines()
    assert fault.startswith(f"The disk that holds {tmp_path} is full. Free some space")
    assert after == "recovered"
