"""Re-testing, the backlog and the dry run."""

import datetime

import pytest

from reprobot.action.plan import context
from reprobot.planning.releases import Release
from tests.support.workflow import INCOMPLETE, NEW, OLD, answered, configure, report, shown

NEXT = "2.14.1"
ALL = (OLD, NEW, NEXT, "nightly")
NIGHTLY = {"sources": {"cpu": [{"kind": "index", "url": "https://wheels.localhost/nightly", "nightly": True}]}}


def release(github, **sections):
    configure(github, versions=(OLD, NEW, NEXT), **sections)


def test_without_a_new_release_a_sweep_runs_nothing(github, bot):
    answered(bot)
    assert bot.play(github.schedule()).issues == []


def test_a_fix_is_announced_after_repeated_runs_beside_a_control(github, bot):
    issue = answered(bot)
    bot.play(github.comment(issue, "/triage bug", "maintainer"))
    release(github)
    plan = bot.play(github.schedule(), failing=(OLD, NEW)).plan()
    assert ([target.name for target in plan.targets], plan.repeat) == ([NEW, NEXT], 3)
    assert f"no longer reproduces on {NEXT}" in shown(issue)
    assert "this is a bug" in shown(issue)
    assert sorted(issue.labels) == ["repro: fixed", "triage: bug"]
    assert bot.play(github.schedule()).issues == []


def test_the_index_tells_of_a_new_release(github, bot, monkeypatch):
    releases = [Release(OLD, datetime.date(2025, 1, 1)), Release(NEW, datetime.date(2026, 1, 1))]
    monkeypatch.setattr(context, "known_releases", lambda sources: tuple(releases))
    configure(github, versions=(), torch={"pick-versions": True})
    answered(bot)
    assert bot.play(github.schedule()).issues == []
    releases.append(Release(NEXT, datetime.date(2026, 6, 1)))
    assert [target.name for target in bot.start(github.schedule()).plan().targets] == [NEW, NEXT]


@pytest.mark.parametrize("failing", [ALL, ()], ids=["still there", "the control is clean too"])
def test_it_is_silent_unless_the_answer_changes(github, bot, failing):
    issue = answered(bot, failing=(NEW,))
    before = shown(issue)
    release(github)
    assert bot.play(github.schedule(), failing).issues == [1]
    assert (shown(issue), issue.labels) == (before, ["repro: regression"])
    assert bot.play(github.schedule()).issues == []


def test_a_retest_whose_job_died_is_silent_and_comes_round_again(github, bot):
    first, second = answered(bot), answered(bot)
    before = shown(second)
    release(github, sweep={"issues": 1})
    bot.start(github.schedule()).report("cpu")
    assert shown(second) == before
    assert [bot.play(github.schedule(), ALL).issues for _ in range(3)] == [[first.number], [second.number], []]


def test_nightly_is_retested_every_time_and_issues_take_turns(github, bot):
    issues = [answered(bot) for _ in range(3)]
    configure(github, torch=NIGHTLY, sweep={"issues": 2, "nightly": True})
    assert [bot.play(github.schedule(), ALL).issues for _ in range(2)] == [[3, 2], [1, 3]]
    bot.play(github.schedule(), failing=(NEW,))
    assert "no longer reproduces on 2.99.0.dev20270101" in shown(issues[1])


def test_it_passes_over_what_is_closed_locked_dismissed_or_never_reproduced(github, bot):
    closed, locked, dismissed, wanted = (answered(bot) for _ in range(4))
    answered(bot, failing=())
    closed.state, locked.locked = "closed", True
    bot.play(github.comment(dismissed, "/triage wontfix", "maintainer"))
    release(github)
    assert bot.start(github.schedule()).issues == [wanted.number]


def test_a_retest_runs_only_code_that_is_still_approved(github, bot):
    configure(github, cpu="approved")
    kept, edited = answered(bot), answered(bot)
    for issue in (kept, edited):
        bot.play(github.label(issue, "reprobot: run"))
    github.edit(edited, report(size=666))
    release(github, cpu="approved")
    assert bot.start(github.schedule()).issues == [kept.number]


def test_a_retest_gives_way_to_a_rerun_whichever_ends_first(github, bot):
    first, second = answered(bot), answered(bot)
    slow_rerun = bot.start(github.comment(first, "/rerun"))
    release(github)
    sweep = bot.start(github.schedule())
    bot.play(github.comment(second, "/rerun"), failing=(NEW, NEXT))
    sweep.finish(failing=(NEW,))
    slow_rerun.finish(failing=(NEW,))
    assert "This answers [`/rerun`]" in shown(first)
    # The first issue's matrix keeps the sweep's clean row, which its rerun did not cover.
    assert (first.labels, second.labels) == (["repro: fixed"], ["repro: regression"])


def test_the_backlog_is_worked_through_with_a_job_for_each_issue(github, bot):
    issues = [github.add_issue(body) for body in (report(), INCOMPLETE, report(), report())]
    question = github.add_issue("How do I reverse a cumsum?", title="[Question] Reversing")
    assert bot.play(github.schedule()).issues == []
    configure(github, sweep={"issues": 2, "backlog": True})
    runs = [bot.play(github.schedule()) for _ in range(3)]
    assert [run.issues for run in runs] == [[4, 3], [2, 1], []]
    assert [[job["issue"] for job in run.jobs["cpu"]] for run in runs] == [[4, 3], [1], []]
    assert [len(issue.said) for issue in (*issues, question)] == [1, 1, 1, 1, 0]


def test_the_backlog_keeps_the_policy_and_is_silent_without_results(github, bot):
    configure(github, cpu="contributors", cuda="approved", sweep={"backlog": True})
    github.add_issue(report())
    github.add_issue(report(device="cuda"), "contributor")
    own = github.add_issue(report(), "maintainer")
    run = bot.start(github.schedule())
    run.report("cpu")
    run.report("cuda")
    assert (run.issues, github.writes) == ([own.number], [])


@pytest.mark.parametrize("association", ["NONE", "CONTRIBUTOR"])
def test_the_backlog_runs_the_code_of_an_organisations_private_member(github, bot, association):
    configure(github, cpu="approved", sweep={"backlog": True})
    github.roles["private"], github.associations["private"] = "write", association
    issue = github.add_issue(report(), "private")
    github.add_issue(report(), "contributor")
    assert bot.start(github.schedule()).issues == [issue.number]


def test_a_role_that_cannot_be_looked_up_costs_only_that_reporters_issue(github, bot):
    configure(github, cpu="approved", sweep={"backlog": True})
    own = github.add_issue(report(), "maintainer")
    github.add_issue(report(), "unlucky")
    github.fail("/collaborators/unlucky", 502, times=99)
    assert bot.start(github.schedule()).issues == [own.number]


def test_the_backlog_does_not_bring_back_a_deleted_comment(github, bot):
    issue = answered(bot)
    issue.timeline.remove(issue.comments[0])
    configure(github, sweep={"backlog": True})
    assert bot.start(github.schedule()).issues == []


def test_a_dry_run_writes_a_report_and_posts_nothing(github, bot):
    github.add_issue(report())
    github.add_issue(INCOMPLETE)
    request, matrix = bot.play(github.dispatch(dry_run=True)).reports
    assert github.writes == []
    assert request.summary.startswith("## Issue 2")
    assert "**Reproduced" in matrix.summary
    assert "**Reproduced" in (matrix.folder / "comment.md").read_text()


def test_a_comment_beyond_the_first_hundred_is_found(github, bot):
    issue = github.add_issue(report())
    for _ in range(101):
        github.add_comment(issue, "Seen here too.", "bystander")
    bot.play(github.dispatch("1"))
    configure(github, sweep={"backlog": True})
    assert bot.start(github.schedule()).issues == []


def test_the_late_half_of_the_first_run_does_not_undo_a_fix(github, bot):
    configure(github, cuda="everyone")
    issue = github.add_issue(report())
    first = bot.start(github.opened(issue))
    first.run("cpu").report("cpu")
    release(github, cuda="everyone")
    bot.play(github.schedule())
    first.run("cuda").report("cuda")
    assert f"no longer reproduces on {NEXT}" in shown(issue)
    assert issue.labels == ["repro: fixed"]


def test_other_code_that_is_clean_on_nightly_is_no_fix(github, bot):
    configure(github, versions=("nightly",), torch=NIGHTLY, sweep={"nightly": True})
    issue = answered(bot, failing=("nightly",))
    assert bot.start(github.schedule()).issues == [issue.number]
    github.edit(issue, report(size=3))
    bot.play(github.schedule(), failing=())
    assert issue.labels == ["repro: reproduced"]
