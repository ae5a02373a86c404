import os
import subprocess
import sys

from reprobot.cli import main
from tests.support.environments import real_torch
from tests.support.sandboxes import program


def config(tmp_path, torch):
    (tmp_path / "reprobot.yml").write_text(f"sandbox: {{kind: bubblewrap}}\ntorch: {torch}\n")
    return ["doctor", "--device", "cpu", "--config", str(tmp_path / "reprobot.yml")]


def statuses(output):
    return {tuple(line.split()[:2]) for line in output.splitlines() if line}


def test_a_sound_host_passes(tmp_path, capsys):
    assert main(config(tmp_path, "{versions: [2.13.0], sources: {cpu: [{kind: conda-forge}]}}")) == 0
    subjects = ("disk", "GPU", "sandbox", "limits", "sources", "torch", "compiler")
    assert {subject for status, subject in statuses(capsys.readouterr().out) if status in ("ok", "warning")} == {
        *subjects
    }


def test_a_host_without_a_working_source_fails(tmp_path, index, capsys, monkeypatch):
    monkeypatch.setenv("REPROBOT_CACHE", str(tmp_path / "cache"))
    index.status = 503
    assert main(config(tmp_path, f"{{sources: {{cpu: [{{kind: index, url: '{index.url}'}}]}}}}")) == 1
    output = capsys.readouterr().out
    assert ("fault", "sources") in statuses(output) and "503" in output


def test_a_host_without_a_compiler_fails_with_the_mend(tmp_path):
    (tmp_path / "broken").write_text("#!/bin/sh\nexit 127\n")
    (tmp_path / "broken").chmod(0o755)
    with real_torch("2.4.1") as environment:
        words = config(tmp_path, f"{{pick-versions: false, interpreters: {{old: '{environment.python}'}}}}")
        # The compiler is hidden from this one process.
        hidden = ["--dev-bind", "/", "/", "--ro-bind", tmp_path / "broken", os.path.realpath(program("g++"))]
        command = [program("bwrap"), *hidden, sys.executable, "-m", "reprobot", *words]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done
    assert {("ok", "torch"), ("fault", "compiler")} <= statuses(done.stdout)
    assert "apt-get install g++" in done.stdout


def test_an_invalid_requirement_fails_before_any_check(tmp_path, capsys):
    (tmp_path / "reprobot.yml").write_text("packages: {yaml: PyYAML=6}")
    assert main(["doctor", "--config", str(tmp_path / "reprobot.yml")]) != 0
    assert "`packages.yaml` cannot be `PyYAML=6`" in capsys.readouterr().err
