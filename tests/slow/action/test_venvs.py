"""The action's own venvs."""

import os
import subprocess
import sys

import pytest

from reprobot.action import bootstrap
from tests.support.act import action_python

IMPORT_ALL = """
import importlib, pkgutil, sys
for name in sys.argv[1:]:
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
        if not module.name.startswith("reprobot.cli") and not module.name.endswith("__main__"):
            importlib.import_module(module.name)
"""
PACKAGES = {"hosted": ("reprobot_core", "reprobot"), "runner": ("reprobot_core", "reprobot_runner")}


@pytest.mark.parametrize("side", PACKAGES)
def test_the_pins_are_enough_for_every_module(side):
    sources = os.pathsep.join(str(bootstrap.ROOT / folder) for folder in bootstrap.SOURCES[side])
    subprocess.run(
        [action_python(side), "-P", "-c", IMPORT_ALL, *PACKAGES[side]], env={"PYTHONPATH": sources}, check=True
    )


@pytest.mark.parametrize(("side", "absent"), [("hosted", {"torch", "docker", "rattler", "uv"}), ("runner", {"github"})])
def test_each_side_lacks_what_only_the_other_needs(side, absent):
    installed = {path.name for path in action_python(side).parents[1].glob("lib/*/site-packages/*")}
    assert "pydantic" in installed
    assert not installed & absent


def test_a_venv_is_built_once(monkeypatch):
    python = action_python("hosted")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("it was built again"))
    assert action_python("hosted") == python


def test_a_failed_install_says_what_to_do_and_is_not_taken_for_a_venv(tmp_path):
    environment = {"RUNNER_TOOL_CACHE": str(tmp_path), "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull}
    command = [sys.executable, "-I", bootstrap.__file__, "hosted", "reprobot.action"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, "PIP_INDEX_URL" in done.stderr) == (1, True)
    assert not list(tmp_path.rglob("finished"))
