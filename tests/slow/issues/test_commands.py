"""`/rerun`, `/bisect` and `/minimize`: who may, how often, and how they can tell."""

import datetime

import pytest

from reprobot.planning.releases import Release
from tests.support.workflow import OLD, answered, code, configure, replies, report, shown


def test_a_rerun_is_acknowledged_and_its_end_is_marked(github, bot):
    issue = answered(bot)
    run = bot.start(github.comment(issue, "/rerun"))
    command = issue.comments[-1]
    assert command.reactions == ["eyes"]
    run.finish()
    assert command.reactions == ["eyes", "rocket"]
    assert f"This answers [`/rerun`](https://gh.localhost/example/tensors/issues/1#issuecomment-{command.id})" in shown(
        issue
    )


def test_it_is_done_only_when_every_device_has_reported(github, bot):
    configure(github, cuda="everyone")
    issue = answered(bot)
    bot.start(github.comment(issue, "/rerun")).run("cpu").report("cpu")
    assert issue.comments[-1].reactions == ["eyes"]


def test_every_option_reaches_the_plan(github, bot):
    configure(github, cuda="everyone")
    issue = answered(bot, report(device="cuda"))
    words = "torch=2.9.1,nightly device=cuda tf32=off compile=aot_eager repeat=10 timeout=300"
    run = bot.start(github.comment(issue, f"/rerun {words}", "maintainer"))
    plan = run.plan()
    assert (run.devices, plan.repeat, plan.timeout) == (["cuda"], 10, 300)
    assert [target.name for target in plan.targets] == ["2.9.1", "nightly"]
    assert ("off", "aot_eager") in {(cell.tf32, cell.compile) for cell in plan.cells}


def test_bisect_and_minimize_ask_for_their_investigations(github, bot, monkeypatch):
    releases = tuple(Release(f"2.{minor}.0", datetime.date(2020 + minor, 1, 1)) for minor in range(3, 14))
    monkeypatch.setattr("reprobot.action.plan.context.known_releases", lambda sources: releases)
    issue = answered(bot)
    plan = bot.start(github.comment(issue, "/bisect 2.7..2.9")).plan()
    assert (plan.requested, plan.releases) == (("bisect",), ("2.7.0", "2.8.0", "2.9.0"))
    assert bot.start(github.comment(issue, "/minimize")).plan().requested == ("reduce",)


@pytest.mark.parametrize("by", ["reporter", "maintainer"])
def test_a_code_block_runs_instead_and_stays_the_issues_script(github, bot, by):
    issue = answered(bot)
    bot.play(github.comment(issue, f"/rerun\n{code(8)}", by))
    bot.play(github.comment(issue, f"/rerun\n{code(6)}", "bystander"))
    bot.play(github.comment(issue, "/rerun"))
    assert "torch.ones(8" in shown(issue)


def test_a_mistyped_option_gets_one_reply_with_the_usage(github, bot):
    issue = answered(bot)
    mistyped = github.comment(issue, "/rerun devce=@everybody")
    for delivery in (mistyped, mistyped, github.comment(issue, "/rerun devce=cpu")):
        assert bot.play(delivery).issues == []
    (reply,) = replies(issue)
    assert reply.startswith("`devce` is not an option. Usage: `/rerun [torch=")


def test_an_option_that_cannot_be_met_is_explained(github, bot):
    issue = answered(bot)
    assert bot.play(github.comment(issue, "/rerun device=cuda", "maintainer")).issues == []
    assert "There is no runner for cuda" in replies(issue)[0]


@pytest.mark.parametrize("role", ["triage", "write", "maintain", "admin", "a custom role"])
def test_triage_and_up_are_maintainers(github, bot, role):
    github.roles["colleague"] = role
    assert bot.play(github.comment(answered(bot), "/rerun", "colleague")).devices == ["cpu"]


@pytest.mark.parametrize("text", ["/rerun", "/rerun nonsense", "/triage wontfix"])
def test_others_are_refused_whatever_their_association(github, bot, text):
    github.associations["bystander"] = "MEMBER"
    issue = answered(bot)
    assert bot.play(github.comment(issue, text, "bystander")).issues == []
    assert (issue.comments[-1].reactions, replies(issue)) == (["-1"], [])


@pytest.mark.parametrize("status", [403, 500])
def test_a_command_is_refused_if_the_lookup_fails(github, bot, status):
    issue = answered(bot)
    github.fail("/permission", status, times=99)
    run = bot.play(github.comment(issue, "/rerun", "maintainer"))
    assert run.issues == []
    assert "role is unknown" in run.planned.log


def test_the_reporter_has_a_daily_quota_that_outlives_the_comment(github, bot):
    configure(github, commands={"reporter-runs-per-day": 2})
    issue = answered(bot)
    assert [bot.play(github.comment(issue, "/rerun")).devices for _ in range(3)] == [["cpu"], ["cpu"], []]
    assert "may start 2 runs a day" in replies(issue)[0]
    issue.timeline.remove(issue.comments[0])
    github.tick(hours=23)
    assert [bot.play(github.comment(issue, "/rerun")).devices for _ in range(2)] == [[], []]
    assert bot.play(github.comment(issue, "/rerun", "maintainer")).devices == ["cpu"]
    github.tick(hours=2)
    assert bot.play(github.comment(issue, "/rerun")).devices == ["cpu"]


def test_deleting_ones_own_commands_does_not_refill_the_quota(github, bot):
    configure(github, commands={"reporter-runs-per-day": 1})
    issue = answered(bot)
    bot.play(github.comment(issue, "/rerun"))
    issue.timeline.remove(issue.comments[-1])
    assert bot.play(github.comment(issue, "/rerun")).devices == []


def test_edits_count_against_the_quota_and_the_comment_says_so(github, bot):
    configure(github, commands={"reporter-runs-per-day": 1})
    issue = answered(bot)
    assert [bot.play(github.edit(issue, report(size))).devices for size in (3, 4)] == [["cpu"], []]
    assert "**Not run:**" in shown(issue)
    assert "torch.ones(3" in shown(issue)
    bot.play(github.comment(issue, "/rerun", "maintainer"))
    assert "**Not run:**" not in shown(issue)


def test_an_unrelated_comment_does_not_displace_a_pending_rerun(github, bot):
    issue = answered(bot)
    pending = bot.start(github.comment(issue, "/rerun"))
    bot.play(github.comment(issue, "Any news?"))
    bot.play(github.comment(issue, "/triage bug", "maintainer"))
    pending.finish(failing=(OLD,))
    assert "**Fixed:" in shown(issue)
    assert "this is a bug" in shown(issue)


def test_variables_and_the_python_version_reach_the_plan(github, bot):
    plan = bot.start(github.comment(answered(bot), "/rerun python=3.12 env=TORCH_LOGS=+dynamo")).plan()
    assert {target.python_version for target in plan.targets} == {"3.12"}
    assert plan.report.scripts[0].variables == (("TORCH_LOGS", "+dynamo"),)


def test_a_near_miss_is_answered_and_not_carried_out(github, bot):
    issue = answered(bot)
    assert bot.play(github.comment(issue, "/reurn", "maintainer")).issues == []
    assert replies(issue) == ["`/reurn` is not a command. Did you mean `/rerun`? Post it as a new comment."]


def test_help_lists_the_commands(github, bot):
    issue = answered(bot)
    assert bot.play(github.comment(issue, "/help")).issues == []
    assert all(f"- `/{name}" in replies(issue)[0] for name in ("rerun", "bisect", "minimize", "symptom", "triage"))


@pytest.mark.parametrize("form", ["```\n{}\n```", "{}"])
def test_an_error_pasted_under_a_rerun_is_not_ignored_without_a_word(github, bot, form):
    issue = answered(bot)
    run = bot.play(github.comment(issue, "/rerun\n\n" + form.format("ValueError: no such @dimension")))
    assert (run.devices, run.plan().stated) == (["cpu"], None)
    assert "comment `/symptom error ValueError: no such @dimension`" in shown(issue)
    bot.play(github.comment(issue, f"/rerun\n{code(8)}"))
    assert "was not used" not in shown(issue)


def test_the_report_is_dated_by_the_issues_opening(github, bot):
    issue = answered(bot)
    github.tick(days=3)
    assert bot.start(github.comment(issue, "/rerun")).plan().report.date == f"{issue.created:%Y-%m-%d}"
