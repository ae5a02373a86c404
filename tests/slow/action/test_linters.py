"""actionlint and zizmor on the action and on every workflow."""

import shutil
import subprocess
import textwrap

import pytest
import yaml

from reprobot.action.bootstrap import ROOT
from reprobot.cli import main
from reprobot.cli.init import SWEEP_WORKFLOW, WORKFLOW
from tests.support.act import ACTION, SINGLE_WORKFLOW
from tests.support.manual import blocks, page
from tests.support.sandboxes import program


def lint(*command, cwd):
    done = subprocess.run(
        [program(command[0]), *map(str, command[1:])], cwd=cwd, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def zizmor(*paths, cwd):
    lint("zizmor", "--offline", "--strict-collection", "--persona=pedantic", *paths, cwd=cwd)


def lint_both_workflows(repository):
    # actionlint checks a call against the called workflow only inside a repository.
    (repository / ".git").mkdir()
    lint("actionlint", WORKFLOW, SWEEP_WORKFLOW, cwd=repository)
    zizmor(WORKFLOW, SWEEP_WORKFLOW, cwd=repository)


@pytest.mark.parametrize("flags", [[], ["--action", "example/reprobot@v1"], ["--hosted", "--action", ACTION]], ids=str)
def test_the_generated_workflows(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["init", *flags])
    lint_both_workflows(tmp_path)


def test_the_workflows_after_an_update_that_kept_a_users_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / WORKFLOW).parent.mkdir(parents=True)
    own_token = "stage: plan\n          token: ${{ github.token }}\n"
    (tmp_path / WORKFLOW).write_text(SINGLE_WORKFLOW.read_text().replace("stage: plan\n", own_token))
    assert main(["init", "--update"]) == 0
    lint_both_workflows(tmp_path)


def test_the_action_and_the_projects_own_workflows():
    workflows = sorted(ROOT.glob(".github/workflows/*.yml"))
    lint("actionlint", *workflows, cwd=ROOT)
    zizmor("action.yml", *workflows, cwd=ROOT)


def test_the_generated_workflow_fits_the_actions_inputs_and_outputs(tmp_path, monkeypatch):
    """actionlint reads an action only where a workflow of the same repository uses it."""
    monkeypatch.chdir(tmp_path)
    main(["init", "--action", ACTION])
    workflow = tmp_path / ".github/workflows/reprobot.yml"
    workflow.write_text(workflow.read_text().replace(ACTION, "./"))
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".git").mkdir()
    lint("actionlint", cwd=tmp_path)


def test_the_manuals_job_for_github_pages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["init", "--action", ACTION])
    (job,) = blocks(page("docs/how-to/publish-the-worklist.md"), "yaml")
    (tmp_path / WORKFLOW).write_text((tmp_path / WORKFLOW).read_text() + textwrap.indent(textwrap.dedent(job), "  "))
    assert main(["init", "--update"]) == 0
    assert "actions/deploy-pages" in (tmp_path / WORKFLOW).read_text()
    granted = yaml.safe_load((tmp_path / SWEEP_WORKFLOW).read_text())["jobs"]["sweep"]["permissions"]
    assert granted == {"contents": "read", "issues": "write", "pages": "write", "id-token": "write"}
    (tmp_path / ".git").mkdir()
    lint("actionlint", WORKFLOW, SWEEP_WORKFLOW, cwd=tmp_path)
