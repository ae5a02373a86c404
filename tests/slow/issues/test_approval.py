"""Who gets a runner, and what an approval covers."""

import pytest

from tests.support.workflow import (
    INCOMPLETE,
    answered,
    code,
    configure,
    replies,
    report,
    rewrite_as_first_release,
    shown,
)

WAITING = "Waiting for a maintainer's approval"

APPROVALS = {
    "label": lambda github, issue: github.label(issue, "reprobot: run"),
    "command": lambda github, issue: github.comment(issue, "/rerun", "maintainer"),
}
approvals = pytest.mark.parametrize("approve", APPROVALS.values(), ids=APPROVALS)


@pytest.fixture(autouse=True)
def guarded(github):
    configure(github, cpu="approved", cuda="approved")


@pytest.mark.parametrize(
    ("cpu", "cuda", "by", "devices"),
    [
        ("everyone", "everyone", "reporter", ["cpu", "cuda"]),
        ("everyone", "contributors", "reporter", ["cpu"]),
        ("contributors", "approved", "reporter", []),
        ("contributors", "approved", "contributor", ["cpu"]),
        ("approved", "contributors", "contributor", ["cuda"]),
        ("approved", "approved", "maintainer", ["cpu", "cuda"]),
    ],
)
def test_each_device_has_its_own_policy(github, bot, cpu, cuda, by, devices):
    configure(github, cpu=cpu, cuda=cuda)
    issue = github.add_issue(report(), by)
    assert bot.play(github.opened(issue)).devices == devices
    assert ("maintainer's approval" in shown(issue)) == (len(devices) < 2)


def test_a_cuda_report_is_not_called_clean_while_cuda_waits(github, bot):
    configure(github, cuda="approved")
    issue = answered(bot, report(device="cuda"), failing=())
    assert "No verdict yet" in shown(issue)
    assert issue.labels == []


@approvals
def test_an_approval_runs_every_device_and_lifts_the_notice(github, bot, approve):
    issue = answered(bot)
    assert WAITING in shown(issue)
    assert bot.play(approve(github, issue)).devices == ["cpu", "cuda"]
    assert "approval" not in shown(issue)


@approvals
def test_what_is_written_after_the_approving_event_does_not_run(github, bot, approve):
    issue = answered(bot)
    approval = approve(github, issue)
    edit, reply = github.edit(issue, report(size=666)), github.comment(issue, code(667))
    run = bot.start(approval)
    assert "torch.ones(2," in run.plan().report.scripts[0].source
    assert bot.play(edit).devices == bot.play(reply).devices == []
    run.finish()
    assert WAITING in shown(issue)
    assert "**Reproduced" in shown(issue)


def with_a_script_behind_a_reply(github, bot):
    issue = answered(bot, report(size=666))
    bot.play(github.comment(issue, code(3)))
    return issue, issue.comments[-1]


@approvals
@pytest.mark.parametrize("how", ["rewritten", "emptied", "deleted", "replaced"])
def test_a_reply_that_changes_before_the_plan_job_reads_it_voids_the_approval(github, bot, approve, how):
    issue, reply = with_a_script_behind_a_reply(github, bot)
    approval = approve(github, issue)
    if how in ("rewritten", "emptied"):
        github.edit_comment(issue, reply, code(667) if how == "rewritten" else "Never mind.")
    else:
        issue.timeline.remove(reply)
    if how == "replaced":
        github.add_comment(issue, "Thanks.", "reporter")
    assert bot.play(approval).devices == []
    assert "edited or deleted just after the approval" in issue.said[-1]
    assert bot.play(github.comment(issue, "/rerun")).devices == []
    assert bot.play(github.comment(issue, "/rerun", "maintainer")).devices == ["cpu", "cuda"]


@approvals
def test_a_reply_that_is_deleted_while_the_approved_run_is_under_way_approves_nothing(github, bot, approve):
    issue, reply = with_a_script_behind_a_reply(github, bot)
    assert "torch.ones(3," in bot.start(approve(github, issue)).plan().report.scripts[0].source
    issue.timeline.remove(reply)
    assert bot.play(github.comment(issue, "/rerun")).devices == []


@approvals
def test_a_deleted_reply_voids_the_approval_of_an_issue_that_has_no_comment_yet(github, bot, approve):
    issue = github.add_issue(report(size=666))
    reply = github.add_comment(issue, code(3), "reporter")
    approval = approve(github, issue)
    issue.timeline.remove(reply)
    assert bot.start(approval).devices == []


def test_dispatch_does_not_approve_the_script_behind_a_deleted_reply(github, bot):
    issue, reply = with_a_script_behind_a_reply(github, bot)
    github.tick(minutes=10)
    dispatch = github.dispatch("1")
    issue.timeline.remove(reply)
    assert bot.play(dispatch).devices == []
    assert bot.play(github.dispatch("1")).devices == ["cpu", "cuda"]


@approvals
def test_a_comment_that_github_counts_and_does_not_show_blocks_no_approval(github, bot, approve):
    issue = answered(bot)
    issue.unlisted = 1
    assert bot.play(approve(github, issue)).devices == ["cpu", "cuda"]


def test_asking_again_while_the_approved_run_is_under_way_does_not_lose_the_approval(github, bot):
    issue = answered(bot)
    approved = bot.start(github.label(issue, "reprobot: run"))
    bot.play(github.reopen(issue))
    approved.finish()
    assert WAITING not in shown(issue)
    assert bot.play(github.comment(issue, "/rerun")).devices == ["cpu", "cuda"]


def test_a_typo_fix_in_a_reply_does_not_send_a_waiting_command_back_to_the_older_script(github, bot):
    configure(github)
    issue, reply = with_a_script_behind_a_reply(github, bot)
    command = github.comment(issue, "/rerun")
    github.edit_comment(issue, reply, f"This is shorter.\n\n{code(3)}")
    assert "torch.ones(3," in bot.start(command).plan().report.scripts[0].source


@approvals
def test_an_approval_outlives_a_typo_fix_and_not_a_change_of_code(github, bot, approve):
    issue = answered(bot)
    bot.play(approve(github, issue))
    bot.play(github.edit(issue, report(prose="It fails.")))
    assert bot.play(github.comment(issue, "/rerun")).devices == ["cpu", "cuda"]
    assert bot.play(github.edit(issue, report(size=666))).devices == []
    assert bot.play(github.comment(issue, "/rerun")).devices == []
    assert WAITING in replies(issue)[0]


def test_an_approval_covers_the_variables_too(github, bot):
    issue = answered(bot)
    bot.play(github.label(issue, "reprobot: run"))
    edit = github.edit(issue, report() + "\nRun it with:\n```\nOMP_NUM_THREADS=7 python bug.py\n```\n")
    assert bot.play(edit).devices == []
    assert WAITING in shown(issue)


@approvals
@pytest.mark.parametrize("change", ["none", "body", "reply"])
def test_deleting_the_comment_withdraws_the_approval(github, bot, approve, change):
    issue = answered(bot)
    bot.play(approve(github, issue))
    issue.timeline.remove(issue.comments[0])
    if change != "none":
        github.edit(issue, report(size=666)) if change == "body" else github.comment(issue, code(666))
    assert bot.play(github.comment(issue, "/rerun")).devices == []


@pytest.mark.parametrize("how", ["edited", "deleted"])
def test_taking_away_the_approved_reply_does_not_approve_the_script_behind_it(github, bot, how):
    issue = github.add_issue(report(size=666))
    reply = github.add_comment(issue, code(3), "reporter")
    bot.play(github.label(issue, "reprobot: run"))
    if how == "edited":
        issue.timeline.remove(issue.comments[-1])
        github.edit_comment(issue, reply, "Never mind.")
    else:
        issue.timeline.remove(reply)
    assert bot.play(github.comment(issue, "/rerun")).devices == []


def test_a_late_notice_does_not_come_back_after_the_approval(github, bot):
    issue = github.add_issue(report())
    late = bot.start(github.opened(issue))
    bot.play(github.label(issue, "reprobot: run"))
    late.finish()
    assert WAITING not in shown(issue)


def test_an_edit_that_is_taken_back_before_its_job_starts_does_not_run(github, bot):
    issue = github.add_issue(report())
    github.label(issue, "reprobot: run")
    hostile = github.edit(issue, report(size=666))
    github.edit(issue, report())
    assert bot.start(hostile).devices == []


def test_a_maintainers_edit_is_no_approval(github, bot):
    assert bot.play(github.edit(answered(bot), report(size=3), "maintainer")).devices == []


def test_a_run_label_in_the_reporters_name_is_no_approval(github, bot):
    issue = answered(bot)
    github.label(issue, "reprobot: run", "reporter")
    assert bot.play(github.comment(issue, "/rerun")).devices == []


def test_dispatch_approves_only_what_has_stood_for_a_while(github, bot):
    issue = answered(bot)
    github.edit(issue, report(size=666))
    assert bot.play(github.dispatch("1")).devices == []
    github.tick(minutes=10)
    assert bot.play(github.dispatch("1")).devices == ["cpu", "cuda"]


def test_a_request_that_has_been_met_is_withdrawn_while_the_script_waits(github, bot):
    issue = answered(bot, INCOMPLETE)
    bot.play(github.edit(issue, report()))
    assert WAITING in shown(issue)
    assert "`x`" not in shown(issue)
    assert issue.labels == []


@approvals
def test_a_voided_approval_does_not_cover_the_script_behind_a_deleted_reply_later_on(github, bot, approve):
    issue = github.add_issue(report(size=666))
    reply = github.add_comment(issue, code(3), "reporter")
    approval = approve(github, issue)
    github.delete_comment(issue, reply)
    bot.start(approval)
    assert bot.start(github.comment(issue, "/rerun")).devices == bot.start(github.reopen(issue)).devices == []


@approvals
@pytest.mark.parametrize("has_comment", [True, False])
@pytest.mark.parametrize("how", ["edit", "reply"])
def test_code_from_the_same_second_as_the_approval_waits(github, bot, approve, how, has_comment):
    issue = answered(bot) if has_comment else github.add_issue(report())
    github.edit(issue, report(size=666)) if how == "edit" else github.comment(issue, code(666))
    github.pace = 0
    assert bot.play(approve(github, issue)).devices == []
    github.pace = 2
    assert bot.play(github.comment(issue, "/rerun")).devices == []
    assert "torch.ones(666" in shown(issue)
    assert bot.play(approve(github, issue)).devices == ["cpu", "cuda"]


@approvals
def test_code_that_the_comment_showed_only_after_the_approval_waits(github, bot, approve):
    issue = answered(bot)
    edit = github.edit(issue, report(size=666))
    approval = approve(github, issue)
    bot.play(edit)
    assert bot.play(approval).devices == []


def test_a_declined_command_approves_nothing(github, bot):
    configure(github, cpu="approved")
    issue = github.add_issue(report())
    assert bot.play(github.comment(issue, "/rerun device=cuda", "maintainer")).issues == []
    assert bot.play(github.comment(issue, "/rerun")).devices == []


def test_a_maintainers_own_script_runs_at_once_and_a_pasted_error_approves_nothing_unseen(github, bot):
    issue = answered(bot)
    github.edit(issue, report(size=666))
    assert bot.start(github.comment(issue, "/rerun\n```\nOSError: disk full\n```", "maintainer")).devices == []
    assert bot.start(github.comment(issue, f"/rerun\n{code(8)}", "maintainer")).devices == ["cpu", "cuda"]


def test_a_maintainers_script_does_not_approve_variables_that_the_reporter_has_slipped_in(github, bot):
    issue = answered(bot)
    github.edit(issue, report() + "\nRun it with:\n```\nOMP_NUM_THREADS=7 python bug.py\n```\n")
    assert bot.play(github.comment(issue, f"/rerun\n{code(8)}", "maintainer")).devices == []
    assert "OMP_NUM_THREADS=7 python" in shown(issue)


def test_a_reporters_variables_need_a_maintainer_to_type_them(github, bot):
    issue, command = answered(bot), "/rerun env=TORCH_LOGS=+dynamo,recompiles"
    bot.play(github.label(issue, "reprobot: run"))
    assert bot.play(github.comment(issue, command)).issues == []
    assert f"A maintainer can comment `{command}`" in replies(issue)[0]
    bot.play(github.comment(issue, "/rerun", "maintainer"))
    assert bot.play(github.comment(issue, command)).issues == []
    assert bot.play(github.comment(issue, command, "maintainer")).devices == ["cpu", "cuda"]
    assert bot.play(github.comment(issue, command)).devices == ["cpu", "cuda"]
    assert bot.play(github.comment(issue, f"{command},guards")).issues == []


def test_code_too_long_for_the_comment_is_shown_whole_in_the_summary(github, bot):
    lines = "".join(f"value_{number} = torch.zeros({number})\n" for number in range(1000))
    issue = github.add_issue(report().replace("y = ", f"{lines}y = "))
    run = bot.play(github.opened(issue))
    assert ("too long for this comment" in shown(issue), "value_1 " in shown(issue)) == (True, False)
    assert lines in run.reports[0].summary


def test_an_approval_that_the_first_release_stored_covers_the_same_code_and_no_more(github, bot):
    issue = answered(bot)
    rewrite_as_first_release(issue)
    assert bot.play(github.label(issue, "reprobot: run")).devices == ["cpu", "cuda"]
    rewrite_as_first_release(issue)
    assert bot.start(github.comment(issue, "/rerun")).devices == ["cpu", "cuda"]
    assert bot.start(github.comment(issue, "/rerun env=TORCH_LOGS=all")).devices == []
    assert bot.start(github.edit(issue, report(size=666))).devices == []


def test_a_failed_lookup_stops_the_run_and_does_not_bring_back_an_older_script(github, bot):
    configure(github)
    issue = answered(bot)
    github.add_comment(issue, f"/rerun\n{code(8)}", "maintainer")
    github.fail("/maintainer/permission", 502, times=99)
    run = bot.start(github.comment(issue, "/rerun"))
    assert (run.issues, run.planned.code) == ([], 1)
    assert "maintainer's role is unknown" in run.planned.log


def test_a_maintainers_script_does_not_bring_back_variables_that_the_comment_does_not_show(github, bot):
    launch = "\nRun it with:\n```\nOMP_NUM_THREADS={} python bug.py\n```\n"
    issue = answered(bot, report() + launch.format(7))
    bot.play(github.comment(issue, report(3) + launch.format(2)))
    assert "OMP_NUM_THREADS=7" not in shown(issue)
    assert bot.play(github.comment(issue, f"/rerun\n{code(8)}", "maintainer")).devices == []
    assert "OMP_NUM_THREADS=7 python" in shown(issue)
