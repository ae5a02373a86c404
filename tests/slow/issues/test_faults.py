"""GitHub's faults, and its other flavours."""

import time

import pytest

from reprobot.github.transport import MOST_WAITS, PATIENCE
from reprobot.github_source import fetch_thread
from reprobot_core.errors import Fault
from tests.support.github_site import REPOSITORY
from tests.support.workflow import OLD, answered, code, configure, replies, report, shown

POST = "POST /issues/1/comments"


@pytest.fixture
def issue(github):
    return github.add_issue(report())


@pytest.fixture
def ran(github, bot, issue):
    """All but the report."""
    return bot.start(github.opened(issue)).run("cpu")


@pytest.mark.parametrize("status", [502, 0])
@pytest.mark.parametrize("arrived", [True, False])
def test_a_failed_post_makes_exactly_one_comment(github, issue, ran, status, arrived):
    github.fail(POST, status, late=arrived)
    assert ran.report("cpu").code == 0
    assert "**Reproduced" in shown(issue)
    assert github.requests.count(POST) == (1 if arrived else 2)


def test_a_post_is_not_repeated_while_its_fate_is_unknown(github, issue, ran):
    github.fail(POST, 502, late=True)
    github.meanwhile(POST, lambda: github.fail("/timeline", 503, times=99))
    assert ran.report("cpu").code == 1
    github.mend()
    assert ran.report("cpu", stage="recover").code == 0
    assert (len(issue.said), issue.labels) == (1, ["repro: reproduced"])


def test_a_reply_is_not_doubled_either(github, bot):
    issue = answered(bot)
    github.fail(POST, 500, late=True)
    bot.play(github.comment(issue, "/rerun devce=cpu"))
    assert len(replies(issue)) == 1


def test_other_requests_are_tried_again(github, bot, issue):
    for pattern in ("/contents", "/timeline", "/labels"):
        github.fail(pattern, 503, times=2)
    bot.play(github.opened(issue))
    assert issue.labels == ["repro: reproduced"]


@pytest.mark.parametrize("kind", ["primary", "secondary", "unstated"])
def test_a_rate_limit_is_waited_out(github, bot, issue, ran, kind):
    status, headers = {
        "primary": (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": int(time.time()) + 60}),
        "secondary": (429, {"retry-after": "60"}),
        "unstated": (403, {}),
    }[kind]
    github.fail(POST, status, "You have exceeded a rate limit", headers)
    assert ran.report("cpu").code == 0
    assert (len(issue.said), bot.slept) == (1, [pytest.approx(60, abs=10)])


def test_the_wait_is_bounded_and_the_result_is_kept(github, bot, ran):
    github.fail(POST, 429, headers={"retry-after": "100"}, times=99)
    step = ran.report("cpu")
    assert (step.code, "rate limit" in step.log) == (1, True)
    assert 0 < sum(bot.slept) <= PATIENCE
    assert "**Reproduced" in step.summary


@pytest.mark.parametrize(
    "headers",
    [
        {"retry-after": "0"},
        {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1"},
    ],
    ids=["no wait", "a reset in the past"],
)
def test_a_rate_limit_that_never_lifts_costs_few_requests(github, bot, ran, headers):
    github.fail(POST, 429, headers=headers, times=999)
    step = ran.report("cpu")
    assert (step.code, "rate limit" in step.log) == (1, True)
    assert github.requests.count(POST) == MOST_WAITS + 1
    assert bot.slept == sorted(bot.slept) and 60 < sum(bot.slept) <= PATIENCE


def test_a_token_without_permission_is_named_and_the_result_is_kept(github, ran):
    github.fail(POST, 403, "Resource not accessible by integration")
    step = ran.report("cpu")
    assert (step.code, "issues: write" in step.log) == (1, True)
    assert "**Reproduced" in step.summary
    assert "**Reproduced" in (step.folder / "comment.md").read_text()
    assert step.outputs["verdict"] == "reproduced"


def test_a_bad_token_is_named(github, bot, issue):
    bot.token = "expired"
    step = bot.start(github.opened(issue)).planned
    assert (step.code, "Give it a valid token" in step.log, "expired" in step.log) == (1, True, False)


def test_a_comment_that_is_deleted_under_the_bot_is_posted_anew(github, bot):
    issue = answered(bot)
    github.meanwhile("PATCH", lambda: issue.timeline.remove(issue.comments[0]))
    run = bot.play(github.comment(issue, "/rerun"), failing=(OLD,))
    assert "has been deleted, so it is posted anew" in run.reports[0].log
    assert "**Fixed:" in shown(issue)


def test_a_deleted_issue_ends_in_a_message(github, issue, ran):
    issue.deleted = True
    step = ran.report("cpu")
    assert (step.code, "#1 has been deleted" in step.log, "**Reproduced" in step.summary) == (0, True, True)


def test_a_transferred_issue_ends_in_a_message(github, bot, issue, ran):
    issue.home = "example/elsewhere"
    github.record(issue, "transferred", "maintainer")
    github.fail(
        "GET /issues/1/timeline", 301, headers={"Location": f"{github.url}/repos/{REPOSITORY}/issues/1/timeline?page=1"}
    )
    assert "has moved to example/elsewhere#1" in ran.report("cpu").log
    assert "has moved to example/elsewhere#1" in bot.play(github.dispatch("1")).planned.log
    assert github.writes == []


def test_an_issue_that_was_transferred_here_is_answered(github, bot):
    issue = github.add_issue(report())
    arrival = github.opened(issue)
    github.record(issue, "transferred", "maintainer")
    bot.play(arrival)
    assert "**Reproduced" in shown(issue)


def test_github_enterprise_and_an_apps_token_work(github, bot):
    github.prefix, github.api.login = "/api/v3", "triage-app[bot]"
    configure(github, **{"bot-login": "triage-app[bot]"})
    issue = github.add_issue(report())
    for _ in range(100):
        github.add_comment(issue, "Seen here too.", "bystander")
    bot.play(github.opened(issue))
    configure(github, versions=("2.14.1",), **{"bot-login": "triage-app[bot]"})
    bot.play(github.schedule())
    assert "no longer reproduces" in shown(issue)
    assert issue.labels == ["repro: fixed"]


def test_a_token_for_another_account_than_the_configs_is_pointed_out(github, ran):
    github.api.login = "triage-app[bot]"
    assert 'bot-login: "triage-app[bot]"' in ran.report("cpu").log


def test_the_command_line_fetches_a_thread_without_a_token(github, issue, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", github.url)
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    github.add_comment(issue, code(3), "reporter")
    github.add_comment(issue, code(4), "bystander")
    thread = fetch_thread(REPOSITORY, 1)
    assert (thread.title, thread.body, thread.replies) == ("A bug", report(), (code(3),))
    with pytest.raises(Fault, match="#2 cannot be found"):
        fetch_thread(REPOSITORY, 2)
