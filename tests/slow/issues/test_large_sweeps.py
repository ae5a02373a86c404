"""Sweeps over more issues than a job can read, and queries that GitHub gives up on."""

import re
from datetime import date, timedelta

import pytest

from reprobot.action import budget
from reprobot.action.plan import sweep
from tests.support.github_site import BOT
from tests.support.workflow import NEW, OLD, answered, configure, report

VERSIONS = (OLD, NEW, "2.14.1")
QUERY = "POST /graphql"
TIMED_OUT = {"data": None, "errors": [{"message": "Something went wrong while executing your query."}]}
TOO_LARGE = {
    "data": {"repository": None},
    "errors": [{"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Resource limits for this query exceeded."}],
}


def numbers_in(body):
    return [int(number) for number in re.findall(r"issue\(number: (\d+)\)", body["query"])]


def page_size(body):
    return body["variables"].get("first") or len(numbers_in(body))


def add_strangers_issues(github, count):
    for _ in range(count):
        github.add_issue(report(), f"stranger-{len(github.issues)}")


def test_the_oldest_of_15000_open_issues_is_retested_within_the_jobs_time_and_requests(github, bot, monkeypatch):
    oldest = answered(bot)
    add_strangers_issues(github, 14_999)
    # The worst case: every stranger's issue is read, costs a lookup of a role, and is then held back.
    configure(github, cpu="contributors", versions=VERSIONS, sweep={"backlog": True})
    github.associations[oldest.login] = "CONTRIBUTOR"
    github.requests.clear()
    monkeypatch.setattr(budget, "monotonic", lambda: 4 * github.requests.count(QUERY) + len(github.requests) / 2)
    run = bot.start(github.schedule())
    assert run.issues == [oldest.number]
    assert "takes 1 of 15000 open issues" in run.planned.log
    assert len(github.requests) <= 360
    assert budget.monotonic() < 15 * 60


def test_a_slow_github_ends_the_sweep_in_time_with_what_it_has(github, bot, monkeypatch):
    comment = answered(bot).said[0]
    for _ in range(999):
        issue = github.add_issue(report())
        github.add_comment(issue, comment.replace("issue:1 ", f"issue:{issue.number} "), BOT)
    configure(github, versions=VERSIONS, sweep={"issues": 2})
    github.requests.clear()
    monkeypatch.setattr(budget, "monotonic", lambda: 120 * github.requests.count(QUERY))
    run = bot.start(github.schedule())
    assert run.issues == [1000, 999]
    assert "could list only the newest 600" in run.planned.log
    assert "read 50 of the answered issues" in run.planned.log
    assert budget.monotonic() < 25 * 60


@pytest.mark.parametrize("first_day", [date(2027, 1, 1), date(2031, 6, 17)])
def test_sweeps_that_read_a_tenth_each_reach_every_issue_within_three_weeks(first_day):
    numbers = list(range(15_000, 0, -1))
    orders = [sweep._reading_order(numbers, first_day + timedelta(days)) for days in range(21)]
    assert {number for order in orders for number in order[:1500]} == set(numbers)
    assert all(order[0] == 15_000 and sorted(order, reverse=True) == numbers for order in orders)


@pytest.mark.parametrize("failure", [TIMED_OUT, TOO_LARGE], ids=["something went wrong", "resource limits"])
def test_a_query_that_github_gives_up_on_is_sent_again_with_a_smaller_page(github, bot, failure):
    add_strangers_issues(github, 30)
    configure(github, sweep={"backlog": True, "issues": 30})
    github.override_query = lambda body: page_size(body) > 7 and failure
    run = bot.start(github.schedule())
    assert run.issues == list(range(30, 0, -1))
    assert github.requests.count(QUERY) == 16


def test_pages_grow_again_once_github_has_recovered(github, bot):
    add_strangers_issues(github, 700)
    sizes = []
    github.override_query = lambda body: sizes.append(page_size(body))
    github.fail(QUERY, 502)
    assert "of 700 open issues" in bot.start(github.schedule()).planned.log
    assert sizes == [50] * 10 + [100] * 2


def test_one_thread_that_no_query_can_read_hides_no_issue(github, bot):
    add_strangers_issues(github, 3)
    configure(github, sweep={"backlog": True})
    github.override_query = lambda body: 2 in numbers_in(body) and TIMED_OUT
    assert bot.start(github.schedule()).issues == [3, 2, 1]


def test_an_issue_that_is_deleted_after_it_was_listed_is_left_out(github, bot):
    add_strangers_issues(github, 2)
    configure(github, sweep={"backlog": True})

    def without_the_newest(body):
        if numbers_in(body):
            reply = github.api.graphql(body)[1]
            reply["data"]["repository"]["i2"] = None
            return {**reply, "errors": [{"type": "NOT_FOUND", "path": ["repository", "i2"], "message": "No issue"}]}
        return None

    github.override_query = without_the_newest
    assert bot.start(github.schedule()).issues == [1]


@pytest.mark.parametrize(
    ("reply", "requests", "remedy"),
    [
        (TIMED_OUT, 10, "once GitHub is back"),
        ({"errors": [{"type": "FORBIDDEN", "message": "Resource not accessible by integration"}]}, 1, "permissions"),
        ({"errors": [{"type": "NOT_FOUND", "path": ["repository"], "message": "No repository"}]}, 1, "name"),
    ],
    ids=["an outage", "no permission", "no repository"],
)
def test_a_query_that_always_fails_ends_the_sweep_with_the_right_remedy(github, bot, reply, requests, remedy):
    github.override_query = lambda body: reply
    step = bot.start(github.schedule()).planned
    assert (step.code, github.requests.count(QUERY), remedy in step.log) == (1, requests, True)
