"""What the action does to a GitHub-hosted machine before it runs a report there."""

import os
from pathlib import Path

import pytest

from reprobot.action import bootstrap


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Start the action up to the point where it would become its module, and return what sudo was asked."""
    log, sudo = tmp_path / "sudo.log", tmp_path / "sudo"
    log.touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("RUNNER_TOOL_CACHE", str(tmp_path))
    monkeypatch.setattr(bootstrap, "provide", lambda *_: Path("python"))
    monkeypatch.setattr(os, "execve", lambda *_: print("started"))

    def start(side, environment, enough_disk=1 << 60, sudo_exits=0):
        sudo.write_text(f'#!/bin/sh\necho "$2" >> {log}\nexit {sudo_exits}\n')
        sudo.chmod(0o755)
        monkeypatch.setenv("RUNNER_ENVIRONMENT", environment)
        monkeypatch.setattr(bootstrap, "ENOUGH_DISK", enough_disk)
        bootstrap.main(side, "module")
        return log.read_text().split()

    return start


@pytest.mark.parametrize(
    ("side", "environment"), [("runner", "self-hosted"), ("runner", ""), ("hosted", "github-hosted")]
)
def test_no_other_machine_or_stage_is_touched(start, side, environment):
    assert start(side, environment) == []


@pytest.mark.parametrize(("enough_disk", "commands"), [(0, ["sysctl"]), (1 << 60, ["sysctl", "rm"])])
def test_tools_are_removed_only_where_the_disk_is_short(start, enough_disk, commands):
    assert start("runner", "github-hosted", enough_disk) == commands


def test_a_refusal_is_a_warning_and_the_job_goes_on(start, capsys):
    start("runner", "github-hosted", sudo_exits=1)
    first, _, last = capsys.readouterr().out.splitlines()
    assert (first.startswith("::warning"), "bubblewrap" in first, last) == (True, True, "started")
