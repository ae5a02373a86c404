from pathlib import Path

import pytest
import yaml

from reprobot import config
from reprobot.cli import main
from reprobot.cli.init import SWEEP_WORKFLOW, WORKFLOW


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def workflow():
    assert main(["init", "--action", "example/reprobot@v1"]) == 0
    return yaml.safe_load(Path(WORKFLOW).read_text())


def test_it_writes_a_workflow_that_uses_the_action_and_a_config_with_its_schema(workflow):
    assert {step["uses"] for job in workflow["jobs"].values() for step in job["steps"]} == {"example/reprobot@v1"}
    assert config.load(Path(config.PATH)) == config.Config()
    assert "/example/reprobot/v1/reprobot.schema.json" in Path(config.PATH).read_text()


def test_runner_jobs_hold_no_permission_and_no_secret(workflow):
    assert [workflow["permissions"], *(workflow["jobs"][name]["permissions"] for name in ("cpu", "cuda"))] == [{}] * 3
    assert "secrets." not in Path(WORKFLOW).read_text()


def test_only_reports_are_serialised_and_each_has_a_job_to_recover_it(workflow):
    jobs = workflow["jobs"]
    assert "concurrency" not in workflow
    assert [name for name, job in jobs.items() if "concurrency" in job] == ["report-cpu", "report-cuda"]
    for device in ("cpu", "cuda"):
        assert jobs[f"report-{device}"]["needs"] == ["plan", device]
        assert f"needs.report-{device}.result == 'cancelled'" in jobs[f"recover-{device}"]["if"]


def test_the_schedule_is_apart_from_the_triggers_that_github_would_disable_with_it(workflow):
    sweep = yaml.safe_load(Path(SWEEP_WORKFLOW).read_text())
    # YAML 1.1 reads the key `on` as true.
    assert list(sweep[True]) == ["schedule"]
    assert "schedule" not in workflow[True]
    assert sweep["jobs"]["sweep"] == {
        "name": "Sweep",
        "permissions": {"contents": "read", "issues": "write"},
        "uses": f"./{WORKFLOW}",
    }


def test_hosted_needs_no_runner_and_leaves_strangers_code_waiting(capsys):
    assert main(["init", "--hosted", "--action", "example/reprobot@v1"]) == 0
    written = config.load(Path(config.PATH))
    assert (written.runners.cpu.runs_on, written.runners.cpu.who) == (("ubuntu-latest",), "contributors")
    assert written.sandbox.memory_mb < 7000
    assert "runner" not in capsys.readouterr().out


def test_hosted_says_what_to_change_in_a_config_that_it_keeps(workflow, capsys):
    assert main(["init", "--hosted"]) == 0
    assert "set `runs-on: ubuntu-latest`" in capsys.readouterr().out


@pytest.mark.parametrize("flags", [[], ["--hosted"]], ids=str)
def test_a_second_init_with_an_action_gives_what_a_first_would_have(flags, tmp_path, monkeypatch):
    def written(*commands):
        folder = tmp_path / str(len(commands))
        folder.mkdir()
        monkeypatch.chdir(folder)
        assert [main(["init", *command]) for command in commands] == [0] * len(commands)
        return {path: path.read_text() for path in Path(".github").rglob("*.*")}

    action = ["--action", f"example/reprobot@{'a' * 40}"]
    assert written(flags, action) == written([*flags, *action])


def test_it_never_overwrites(workflow, capsys):
    Path(config.PATH).write_text("version: 1\n")
    before = Path(WORKFLOW).read_text()
    assert main(["init", "--action", "example/reprobot@v2"]) == 0
    assert (Path(config.PATH).read_text(), Path(WORKFLOW).read_text()) == ("version: 1\n", before)
    said = capsys.readouterr().out
    assert f"Kept {config.PATH}" in said
    assert "reprobot init --update --action example/reprobot@v2" in said


def test_without_an_action_it_says_what_to_fill_in(capsys):
    assert main(["init"]) == 0
    assert "replace OWNER/reprobot@REF" in capsys.readouterr().out


@pytest.mark.parametrize("action", ["", "reprobot", "example/reprobot", "example/reprobot@v1\nrun: x"])
def test_a_malformed_action_is_refused(action, capsys):
    assert main(["init", "--action", action]) == 2
    assert "OWNER/REPO@REF" in capsys.readouterr().err
    assert not Path(".github").exists()
