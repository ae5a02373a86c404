"""What starts a run, and what must not."""

import pytest

from tests.support.github_site import stamp
from tests.support.workflow import INCOMPLETE, OLD, answered, code, configure, report, shown


def test_an_incomplete_report_gets_a_request_and_no_runner(github, bot):
    issue = github.add_issue(INCOMPLETE)
    assert bot.play(github.opened(issue)).devices == []
    assert "`x`" in shown(issue)
    assert issue.labels == ["repro: needs-repro"]


def test_a_reply_with_code_meets_the_request(github, bot):
    issue = answered(bot, INCOMPLETE)
    assert bot.play(github.comment(issue, f"All of it:\n{code(9)}")).devices == ["cpu"]
    assert "torch.ones(9" in shown(issue)
    assert issue.labels == ["repro: reproduced"]


def test_editing_that_reply_runs_it_again(github, bot):
    issue = answered(bot, INCOMPLETE)
    bot.play(github.comment(issue, f"All of it:\n{code(9)}"))
    reply = issue.comments[-1]
    assert bot.play(github.edit_comment(issue, reply, f"Here is all of it:\n{code(9)}")).issues == []
    bot.play(github.edit_comment(issue, reply, code(4)))
    assert "torch.ones(4" in shown(issue)


def test_an_edit_runs_if_it_changes_the_script_or_the_symptom(github, bot):
    issue = answered(bot)
    assert bot.play(github.edit(issue, report(size=3))).devices == ["cpu"]
    assert bot.play(github.edit(issue, issue.body.replace("RuntimeError", "ValueError"))).devices == ["cpu"]


def test_reopening_and_the_run_label_run_it(github, bot):
    issue = answered(bot)
    assert bot.play(github.reopen(issue)).devices == ["cpu"]
    assert bot.play(github.label(issue, "reprobot: run")).devices == ["cpu"]


QUIET = {
    "a typo fix": lambda github, issue: github.edit(issue, report(prose="This call fails.").replace("\n", "\r\n")),
    "thanks": lambda github, issue: github.comment(issue, "Thanks for looking."),
    "a bystander's code": lambda github, issue: github.comment(issue, code(5), "bystander"),
    "a maintainer's code without a command": lambda github, issue: github.comment(issue, code(5), "maintainer"),
    "another label": lambda github, issue: github.label(issue, "priority"),
    "the run label's removal": lambda github, issue: (
        github.label(issue, "reprobot: run") and github.unlabel(issue, "reprobot: run")
    ),
    "the run label from an issue form": lambda github, issue: github.label(issue, "reprobot: run", "reporter"),
    "a bot's command": lambda github, issue: github.comment(issue, "/rerun", "other[bot]"),
    "a quoted command": lambda github, issue: github.comment(issue, "> /rerun\n\nWhy?", "maintainer"),
    "a command in code": lambda github, issue: github.comment(issue, "```\n/rerun\n```", "maintainer"),
    "a command edited in": lambda github, issue: github.edit_comment(
        issue, github.add_comment(issue, "Hm.", "maintainer"), "/rerun"
    ),
}


@pytest.mark.parametrize("event", QUIET)
def test_an_event_that_needs_no_run_starts_no_job_and_writes_nothing(github, bot, event):
    issue = answered(bot)
    github.requests.clear()
    assert bot.play(QUIET[event](github, issue)).issues == []
    assert github.writes == []


@pytest.mark.parametrize("kind", ["locked", "pull_request"])
def test_locked_issues_and_pull_requests_cost_no_request(github, bot, kind):
    issue = github.add_issue(report())
    setattr(issue, kind, True)
    assert bot.play(github.comment(issue, "/rerun", "maintainer")).issues == []
    assert github.requests == []


def test_an_edit_of_a_closed_issue_runs_nothing(github, bot):
    issue = answered(bot)
    issue.state = "closed"
    assert bot.play(github.edit(issue, report(size=3))).issues == []


@pytest.mark.parametrize(
    ("title", "body", "by"),
    [
        (
            "[Feature request] A reversed cumsum",
            "### 🚀 The feature, motivation and pitch\n\nIt would help.",
            "reporter",
        ),
        ("A bug", report(), "other[bot]"),
    ],
)
def test_a_feature_request_or_a_bots_issue_gets_silence(github, bot, title, body, by):
    bot.play(github.opened(github.add_issue(body, by, title)))
    assert github.writes == []


def test_an_issue_that_is_locked_during_its_run_gets_no_comment(github, bot):
    issue = github.add_issue(report())
    run = bot.start(github.opened(issue))
    github.record(issue, "locked", "maintainer")
    assert "has been locked" in run.finish().reports[0].log
    assert github.writes == []


def test_dispatch_runs_the_listed_issues_and_names_those_that_it_cannot(github, bot):
    first, second, pull = (github.add_issue(report()) for _ in range(3))
    pull.pull_request = True
    run = bot.play(github.dispatch("#2, 1 3;99,1"), failing=(OLD,))
    assert run.issues == [2, 1]
    assert first.labels == second.labels == ["repro: fixed"]
    assert "#3 is a pull request" in run.planned.log
    assert "#99 cannot be found" in run.planned.log


def test_dispatch_refuses_what_is_not_a_number(github, bot):
    step = bot.start(github.dispatch("1 ../2")).planned
    assert (step.code, "`../2` is not an issue's number" in step.log) == (1, True)


def test_a_config_mistake_fails_the_plan_job_and_says_where(github, bot):
    configure(github, cpu="anyone")
    step = bot.start(github.opened(github.add_issue(report()))).planned
    assert step.code == 1
    assert step.log.startswith("::error title=reprobot::.github/reprobot.yml, line 6: `runners.cpu.who` cannot be")
    assert github.writes == []


def test_without_a_config_a_strangers_code_does_not_run(github, bot, monkeypatch):
    monkeypatch.setattr("reprobot.action.plan.context.known_releases", lambda sources: ())
    github.files.clear()
    issue = github.add_issue(report() + "\n### Versions\n\nPyTorch version: 2.6.0\n")
    run = bot.play(github.opened(issue))
    assert run.devices == []
    assert "the defaults apply" in run.planned.log


def test_reopening_counts_once_though_the_event_is_stamped_after_the_timeline(github, bot):
    configure(github, commands={"reporter-runs-per-day": 2})
    issue = answered(bot)
    for devices in (["cpu"], ["cpu"], []):
        reopening = github.reopen(issue)
        reopening.payload["issue"]["updated_at"] = stamp(github.tick(seconds=1))
        assert bot.play(reopening).devices == devices
