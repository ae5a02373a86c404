"""`reprobot init --update`."""

from pathlib import Path

import pytest
import yaml

from reprobot import config
from reprobot.cli import main
from reprobot.cli.init import SWEEP_WORKFLOW, WORKFLOW
from reprobot.templates import files

SINGLE = (Path(__file__).parent / "frozen/single-workflow.yml").read_text()
ACTION = f"example/reprobot@{'0' * 40}"
SCHEDULE = '  schedule:\n    - cron: "23 4 * * *"\n'
# YAML 1.1 reads the key `on` as true.
ON = True

TOKEN_STEP = """\
      # Comment as our App.
      - id: app
        uses: example/token@v3 # pinned by policy
        with:
          key: ${{ secrets.APP_KEY }}
"""
LATER_STEP = """\
      - if: steps.report.outputs.verdict == 'regression'
        run: |
          echo "A regression"

          # and a second line
          exit 0
"""
OWN_JOB = """\
  notify:
    needs: report-cpu
    runs-on: ubuntu-latest
    permissions: {contents: write, id-token: write}
    steps:
      - run: echo done
"""


def changed(text, *replacements):
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new, 1)
    return text


CUSTOMISED = (
    changed(
        SINGLE.replace(ACTION, f"{ACTION} # v1.2"),
        ("23 4 * * *", "0 1 * * 6"),
        ("runs-on: ubuntu-latest", "runs-on: [self-hosted, trusted]"),
        ("    steps:\n", f"    steps:\n{TOKEN_STEP}"),
        ("stage: plan\n", "stage: plan\n          token: ${{ steps.app.outputs.token }}\n"),
        ("stage: run\n", "stage: run\n          python: python3.12\n"),
        ("\n  # A concurrency group keeps", f"{LATER_STEP}\n  # A concurrency group keeps"),
        ("\npermissions: {}\n", "\npermissions: {}\n\nenv:\n  REPROBOT_CACHE: /cache\n"),
    )
    + OWN_JOB
)


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(WORKFLOW).parent.mkdir(parents=True)
    Path(config.PATH).write_text("version: 1 # mine\n")


def update(text, *flags):
    Path(WORKFLOW).write_text(text)
    assert main(["init", "--update", *flags]) == 0
    return Path(WORKFLOW).read_text()


def everything():
    return {path: path.read_bytes() for path in Path(".github").rglob("*.*")}


def test_an_untouched_workflow_becomes_todays_with_the_same_action_and_config():
    assert update(SINGLE) == files.workflow(ACTION)
    assert SCHEDULE in Path(SWEEP_WORKFLOW).read_text()
    assert Path(config.PATH).read_text() == "version: 1 # mine\n"


def test_a_new_action_replaces_the_old_one_and_its_comment():
    assert update(SINGLE.replace(ACTION, f"{ACTION} # v1.2"), "--action", "a/b@v2") == files.workflow("a/b@v2")


@pytest.mark.parametrize(
    "layout", [None, {"indent": 4}, {"default_flow_style": True}, {"default_flow_style": None, "width": 40}], ids=str
)
def test_the_users_changes_are_kept_however_the_file_is_laid_out(layout):
    old = yaml.safe_load(CUSTOMISED)
    laid_out = layout and yaml.safe_dump({"on" if key is ON else key: old[key] for key in old}, **layout)
    new = {ON if key == "on" else key: value for key, value in yaml.safe_load(update(laid_out or CUSTOMISED)).items()}
    today = yaml.safe_load(files.workflow(ACTION))
    old["jobs"]["plan"]["if"] = today["jobs"]["plan"]["if"]
    old["jobs"]["plan"]["outputs"] = today["jobs"]["plan"]["outputs"]
    old["jobs"]["worklist"] = {**today["jobs"]["worklist"], "runs-on": ["self-hosted", "trusted"]}
    assert new == {**old, ON: today[ON]}
    assert yaml.safe_load(Path(SWEEP_WORKFLOW).read_text())[ON] == {"schedule": [{"cron": "0 1 * * 6"}]}


def test_the_job_that_an_update_adds_gets_the_plan_jobs_python():
    jobs = yaml.safe_load(update(changed(CUSTOMISED, ("stage: plan\n", "stage: plan\n          python: py\n"))))["jobs"]
    assert jobs["worklist"]["steps"][0]["with"]["python"] == "py"
    assert jobs["notify"] == yaml.safe_load(OWN_JOB)["notify"]


def test_the_users_comments_are_kept_and_a_second_update_changes_nothing():
    text = update(CUSTOMISED)
    assert [part for part in (TOKEN_STEP, LATER_STEP, OWN_JOB) if part not in text] == []
    assert text.count(" # v1.2") == 7
    before = everything()
    assert main(["init", "--update"]) == 0
    assert everything() == before


def test_the_sweep_passes_on_the_permissions_and_secrets_that_the_users_additions_need():
    update(CUSTOMISED)
    job = yaml.safe_load(Path(SWEEP_WORKFLOW).read_text())["jobs"]["sweep"]
    assert job["permissions"] == {"contents": "write", "id-token": "write", "issues": "write"}
    assert job["secrets"] == "inherit"


def test_what_is_replaced_is_shown(capsys):
    text = update(changed(SINGLE, ("    permissions: {}\n", "    permissions: write-all\n")))
    assert "write-all" not in text
    assert "Replaced jobs.cpu.permissions, which was:\n    permissions: write-all\n" in capsys.readouterr().out


def test_triggers_that_were_taken_out_stay_out():
    by_hand_only = SINGLE[: SINGLE.index("  issues:")] + SINGLE[SINGLE.index("  workflow_dispatch:") :]
    assert list(yaml.safe_load(update(by_hand_only))[ON]) == ["workflow_call", "workflow_dispatch"]
    assert not Path(SWEEP_WORKFLOW).exists()
    assert main(["init"]) == 0
    assert SCHEDULE in Path(SWEEP_WORKFLOW).read_text()


def test_without_update_an_old_workflow_gets_no_second_schedule(capsys):
    Path(WORKFLOW).write_text(SINGLE)
    before = everything()
    assert main(["init"]) == 0
    assert everything() == before
    assert "`reprobot init --update` rewrites it" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "leave out --update"),
        (b"", "it has no jobs"),
        (b"jobs: [", "Mend it"),
        (b"jobs: \xff", "not UTF-8"),
        (b"jobs: {build: {steps: [{run: make}]}}", "no job `plan`"),
        (b"env: &shared {}\njobs: {plan: {env: *shared}}", "YAML alias"),
    ],
)
def test_a_workflow_that_cannot_be_updated_is_left_as_it_is(content, message, capsys):
    if content is not None:
        Path(WORKFLOW).write_bytes(content)
    before = everything()
    assert main(["init", "--update"]) == 2
    assert message in capsys.readouterr().err
    assert everything() == before
