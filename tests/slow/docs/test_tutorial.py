"""Follows docs/tutorial.md: its own commands, with local repositories for GitHub's, and then its issue under act."""

import os
import re
import shutil
import subprocess

from reprobot import config
from tests.support.act import ACTION, Act
from tests.support.environments import real_torch
from tests.support.github_server import GitHub
from tests.support.manual import ROOT, as_quoted, blocks, page, quotes
from tests.support.workflow import shown


def test_part_one_leads_to_the_comment_that_it_shows(tmp_path):
    text = page("docs/tutorial.md").partition("## Part 2")[0]
    remotes, settings = tmp_path / "remotes", tmp_path / "gitconfig"
    settings.write_text(
        f'[url "{remotes}/"]\ninsteadOf = https://github.com/\n[user]\nname = Reader\nemail = reader@example.com\n'
    )
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": str(settings), "GIT_ALLOW_PROTOCOL": "file"}

    def shell(script, folder):
        return subprocess.check_output(["sh", "-ec", script], cwd=folder, env=environment, text=True).strip()

    # A copy of the working tree, so that changes which are not committed yet are tested too.
    ours = remotes / "OWNER/reprobot"
    shutil.copytree(ROOT, ours, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
    commit = shell("git init -q; git add .; git commit -qm Copy; git rev-parse HEAD", ours)
    shell("git init -q --bare YOU/PROJECT", remotes)

    shell("".join(blocks(text, "sh")), tmp_path)

    github = GitHub()
    (tmp_path / "jobs").mkdir()
    act = Act(github, tmp_path / "jobs")
    act.actions[f"OWNER/reprobot@{commit}"] = act.actions.pop(ACTION)
    shutil.rmtree(act.repository)
    shell(f"git clone -q https://github.com/YOU/PROJECT {act.repository.name}", act.repository.parent)
    github.files[config.PATH] = (act.repository / config.PATH).read_bytes()

    (body,), (title,), (comment,) = blocks(text, "markdown"), re.findall("with the title `(.+?)`", text), quotes(text)
    issue = github.add_issue(body, "maintainer", title)
    # There is no network where act runs.
    with real_torch("2.4.1"), real_torch("2.13.0"):
        act.play(github.opened(issue))
    assert as_quoted(shown(issue))[: len(comment)] == comment
    assert issue.labels == ["repro: fixed"]
