"""Installed outside the checkout, with nothing but what the distribution declares."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.pipeline import NEW, OLD

ROOT = Path(__file__).parents[3]


def call(*command, cwd):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(folder):
    call(find_uv_bin(), "build", "--quiet", "--out-dir", folder / "dist", ROOT, cwd=folder)
    return next((folder / "dist").glob("*.whl"))


def git_url(folder):
    """A repository of its own, so that changes that are not yet committed are tested too."""
    copy = shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "tests", "__pycache__"))
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (("init", "-q"), ("add", "-A"), (*author, "commit", "-qm", "All of it")):
        call("git", *words, cwd=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_triage_and_init_work(tmp_path, source):
    python, reprobot, elsewhere = tmp_path / "venv/bin/python", tmp_path / "venv/bin/reprobot", tmp_path / "elsewhere"
    elsewhere.mkdir()
    call(find_uv_bin(), "venv", "--quiet", "--python", sys.executable, tmp_path / "venv", cwd=tmp_path)
    call(find_uv_bin(), "pip", "install", "--quiet", "--python", python, source(tmp_path), cwd=tmp_path)
    flags = ("--json", "--device", "cpu", "--torch", f"{OLD},{NEW}")
    assert json.loads(call(reprobot, "triage", ROOT / "examples/issue.md", *flags, cwd=elsewhere))["verdict"] == "fixed"
    call(reprobot, "init", "--action", "owner/reprobot@v1", cwd=elsewhere)
    assert "owner/reprobot@v1" in (elsewhere / ".github/workflows/reprobot.yml").read_text()
    assert "version: 1" in (elsewhere / ".github/reprobot.yml").read_text()
    (dockerfile,) = (tmp_path / "venv").glob("lib/*/site-packages/reprobot_runner/**/Dockerfile")
    assert dockerfile.read_text() == (ROOT / "Dockerfile").read_text()
