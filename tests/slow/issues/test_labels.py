"""Labels, maintainers' outcomes, and `stats`."""

import pytest

from reprobot.cli import main
from tests.support.github_server import TOKEN
from tests.support.github_site import BOT, REPOSITORY
from tests.support.workflow import INCOMPLETE, NEW, OLD, answered, configure, replies, report, shown


def rerun(github, bot, issue, failing=(OLD, NEW)):
    bot.play(github.comment(issue, "/rerun", "maintainer"), failing)


def test_the_bot_swaps_only_labels_that_it_set(github, bot):
    configure(github, labels={"preset": "pytorch", "findings": {"reproduced": "seen/confirmed ✓", "fixed": []}})
    issue = github.add_issue(report())
    github.label(issue, "priority")
    github.label(issue, "module: regression", BOT)
    bot.play(github.opened(issue))
    assert issue.labels == ["priority", "module: regression", "seen/confirmed ✓"]
    rerun(github, bot, issue, failing=(OLD,))
    assert issue.labels == ["priority", "module: regression"]


def test_an_absent_label_is_created(github, bot):
    github.api.makes_labels = False
    assert answered(bot).labels == ["repro: reproduced"]
    assert "POST /labels" in github.requests


def test_a_label_that_a_maintainer_removed_stays_off(github, bot):
    issue = answered(bot)
    bot.play(github.unlabel(issue, "repro: reproduced"))
    assert "A maintainer removed `repro: reproduced`." in shown(issue)
    issue.timeline.remove(issue.comments[0])
    rerun(github, bot, issue)
    assert issue.labels == []
    assert "A maintainer removed `repro: reproduced`." in shown(issue)


def test_a_verdict_label_that_a_maintainer_set_is_not_contradicted(github, bot):
    issue = answered(bot)
    bot.play(github.label(issue, "repro: expected-numerics"))
    rerun(github, bot, issue, failing=(NEW,))
    assert issue.labels == ["repro: expected-numerics"]
    assert "A maintainer set `repro: expected-numerics`." in shown(issue)


@pytest.mark.parametrize("outcome", ["bug", "expected", "duplicate", "wontfix", "needs-repro", "fixed"])
def test_triage_stands_through_a_rerun_and_a_deleted_comment(github, bot, outcome):
    issue = answered(bot)
    run = bot.play(github.comment(issue, f"/triage {outcome}", "maintainer"))
    assert (run.devices, issue.comments[-1].reactions) == ([], ["+1"])
    assert "**Maintainer's outcome:" in shown(issue)
    assert "**Reproduced" in shown(issue)
    issue.timeline.remove(issue.comments[0])
    rerun(github, bot, issue, failing=(OLD,))
    assert "**Maintainer's outcome:" in shown(issue)
    assert sorted(issue.labels) == ["repro: fixed", f"triage: {outcome}"]


def test_the_latest_outcome_counts_and_removing_its_label_withdraws_it(github, bot):
    issue = answered(bot)
    bot.play(github.comment(issue, "/triage bug", "maintainer"))
    bot.play(github.label(issue, "triage: wontfix"))
    assert "this will not be fixed" in shown(issue)
    assert issue.labels == ["repro: reproduced", "triage: wontfix"]
    bot.play(github.unlabel(issue, "triage: wontfix"))
    rerun(github, bot, issue)
    assert "outcome" not in shown(issue)
    assert issue.labels == ["repro: reproduced"]


def test_calling_it_a_bug_ends_the_request_label(github, bot):
    issue = answered(bot, INCOMPLETE)
    bot.play(github.comment(issue, "/triage bug", "maintainer"))
    assert issue.labels == ["triage: bug"]


def test_triage_does_not_bring_back_a_deleted_comment_or_take_labels_away(github, bot):
    issue = answered(bot)
    issue.timeline.remove(issue.comments[0])
    bot.play(github.comment(issue, "/triage bug", "maintainer"))
    assert (issue.said, issue.labels) == ([], ["repro: reproduced", "triage: bug"])


def test_the_reporter_decides_nothing(github, bot):
    issue = github.add_issue(report())
    github.label(issue, "triage: bug", "reporter")
    bot.play(github.comment(issue, "/triage bug"))
    bot.play(github.opened(issue))
    assert "outcome" not in shown(issue)


def test_a_mistyped_outcome_gets_the_usage(github, bot):
    issue = answered(bot)
    bot.play(github.comment(issue, "/triage invalid", "maintainer"))
    assert replies(issue) == [
        "`invalid` is not an outcome. Usage: `/triage bug|expected|duplicate|wontfix|needs-repro|fixed`"
    ]


def test_a_failed_lookup_does_not_undo_an_outcome(github, bot):
    issue = answered(bot)
    bot.play(github.comment(issue, "/triage expected", "maintainer"))
    github.add_comment(issue, "/triage bug", "colleague")
    github.associations["colleague"] = "MEMBER"
    github.fail("/colleague/permission", 500, times=99)
    assert "left as it was" in bot.play(github.comment(issue, "/rerun")).reports[0].log
    assert "expected behaviour" in shown(issue)
    assert "triage: expected" in issue.labels


@pytest.mark.parametrize("login", ["maintainer", "ghost"], ids=["has left the team", "has deleted the account"])
def test_an_outcome_outlasts_its_makers_role_and_they_decide_no_more(github, bot, login):
    issue = answered(bot)
    bot.play(github.comment(issue, "/triage expected", "maintainer"))
    issue.comments[-1].login = login
    github.roles.clear()
    github.add_comment(issue, "/triage bug", login)
    bot.play(github.comment(issue, "/rerun"))
    assert "expected behaviour" in shown(issue)
    assert issue.labels == ["repro: reproduced", "triage: expected"]


def test_stats_tabulates_verdicts_against_outcomes(github, bot, monkeypatch, capsys):
    agreed, disputed, relabelled = answered(bot), answered(bot, failing=()), answered(bot)
    github.add_issue(report())
    bot.play(github.comment(agreed, "/triage bug", "maintainer"))
    bot.play(github.comment(disputed, "/triage bug", "maintainer"))
    bot.play(github.unlabel(relabelled, "repro: reproduced"))
    agreed.state = "closed"
    monkeypatch.setenv("GITHUB_API_URL", github.url)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    assert main(["stats", REPOSITORY]) == 0
    assert capsys.readouterr().out.splitlines()[2:] == [
        "| reproduced     | 1   | 0        | 0         | 0       | 0           | 0     | 1          |",
        "| not-reproduced | 1   | 0        | 0         | 0       | 0           | 0     | 0          |",
        "",
        "Maintainers differ on 2 of 3 issues.",
        "- #3: reprobot said reproduced, and a maintainer removed repro: reproduced",
        "- #2: reprobot said not-reproduced, and a maintainer said bug",
        "",
        "The symptom was stated with /symptom on 0 of 3 issues.",
    ]


def test_a_duplicate_keeps_its_number(github, bot):
    issue = answered(bot)
    bot.play(github.comment(issue, "/triage duplicate of #12, I think", "maintainer"))
    rerun(github, bot, issue)
    assert "this is a duplicate of #12**" in shown(issue)


@pytest.mark.parametrize("has_comment", [True, False])
def test_needs_repro_asks_the_reporter(github, bot, has_comment):
    issue = answered(bot) if has_comment else github.add_issue(report())
    bot.play(github.comment(issue, "/triage needs-repro", "maintainer"))
    assert "@reporter, could you reply with a short, complete script" in shown(issue)
    bot.play(github.comment(issue, "/triage bug", "maintainer"))
    assert "@reporter" not in shown(issue)
