"""`reprobot sweep OWNER/REPO`, with runs made by hand in place of a sandbox's."""

import json

import pytest

from reprobot.cli import main, sweep
from tests.support.github_site import REPOSITORY
from tests.support.workflow import NEW, OLD, answered, observe, report

# What the first release saved for an issue.
FIRST_ANSWER = '{"format": 1, "title": "An old one", "verdict": "fixed", "labels": ["repro: fixed"]}'


@pytest.fixture
def dry_run(github, tmp_path, monkeypatch):
    """Sweeps, and returns issues.json by number. `dry_run.ran` has the scripts that ran."""

    def run_one(plan, say, machine):
        sweeping.ran.append(plan.report.scripts[0].source)
        return [observe(plan, "cpu", (NEW,))]

    def sweeping(*flags, out="reprobot-sweep"):
        sweeping.ran = []
        assert main(["sweep", REPOSITORY, "--out", out, "--torch", f"{OLD},{NEW}", "--device", "cpu", *flags]) == 0
        listed = json.loads((tmp_path / out / REPOSITORY / "issues.json").read_text())
        return {int(issue["name"]): issue for issue in listed}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_API_URL", github.url)
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    monkeypatch.setattr(sweep, "_run", run_one)
    monkeypatch.setattr("reprobot.cli.local.known_releases", lambda sources: ())
    sweeping.folder = tmp_path / "reprobot-sweep" / REPOSITORY
    return sweeping


def test_the_first_releases_answers_are_kept_and_shown(github, dry_run):
    github.add_issue(report())
    github.add_issue(report(3))
    dry_run.folder.mkdir(parents=True)
    (dry_run.folder / "1.json").write_text(FIRST_ANSWER)
    (dry_run.folder / "1.md").write_text("**Fixed: gone in torch 2.8.0**\n")
    listed = dry_run()
    assert ([listed[1]["verdict"], listed[2]["verdict"]], len(dry_run.ran)) == (["fixed", "regression"], 1)
    assert listed[2]["url"] == f"https://gh.localhost/{REPOSITORY}/issues/2"
    assert "<strong>Fixed: gone in torch 2.8.0</strong>" in (dry_run.folder / "index.html").read_text()
    assert "- [1](1.md) `An old one` (`repro: fixed`)" in (dry_run.folder / "README.md").read_text()
    assert github.writes == []


def test_an_edited_issue_runs_again_and_a_closed_one_leaves_the_page(github, dry_run):
    issues = []
    for size in range(2, 6):
        github.tick()
        issues.append(github.add_issue(report(size)))
    dry_run()
    issues[2].state = issues[0].state = "closed"
    issues[1].body = report(9)
    # This sweep stops listing before it comes to the oldest.
    assert list(dry_run("--issues", "1")) == [4, 2, 1]
    assert ["ones(9" in source for source in dry_run.ran] == [True]
    assert (list(dry_run()), dry_run.ran) == ([4, 2], [])


def test_maintainers_outcomes_come_from_the_bots_comment_or_else_from_labels(github, bot, dry_run):
    commented = answered(bot)
    bot.play(github.comment(commented, "/triage bug", "maintainer"))
    github.add_issue(report(3)).labels += ["Triage: Expected"]
    assert {number: issue["decision"] for number, issue in dry_run().items()} == {1: "bug", 2: "expected"}
    assert "<strong>1 of the 2</strong>" in (dry_run.folder / "index.html").read_text()


def test_a_clone_or_the_last_output_is_not_taken_for_a_folder_of_reports(github, dry_run, tmp_path):
    github.add_issue(report())
    assert list(dry_run(out=".")) == list(dry_run(out=".")) == [1]
    (tmp_path / REPOSITORY / ".git").mkdir()
    assert list(dry_run()) == [1]


def test_a_name_that_is_neither_says_so(github, dry_run, tmp_path, capsys):
    github.fail("GET /issues", 404, "Not Found")
    assert main(["sweep", REPOSITORY, "--torch", NEW]) == 2
    assert f"There is no folder {REPOSITORY}, and GitHub answered" in capsys.readouterr().err
    assert not (tmp_path / "reprobot-sweep").exists()
