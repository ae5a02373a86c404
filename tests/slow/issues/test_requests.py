"""What strangers can make the bot spend of its hourly requests."""

import pytest

from tests.support.workflow import answered, code, configure, replies, report, shown

COMMANDS = ("/triage wontfix", f"/rerun\n{code(666)}")


def crowd(github, issue, size, reactions=()):
    for number in range(size):
        comment = github.add_comment(issue, COMMANDS[number % 2], f"stranger-{len(issue.timeline)}")
        comment.reactions += reactions


def cost(github, bot, delivery):
    github.requests.clear()
    bot.play(delivery)
    return list(github.requests)


def lookups(requests):
    return sum("/permission" in request for request in requests)


@pytest.mark.parametrize(
    ("text", "requests"), [("/rerun", 2), ("/triage bug", 2), ("/help", 1), ("/reurn", 1), ("/assign me", 0)]
)
def test_a_strangers_comment_costs_the_same_on_a_long_thread(github, bot, text, requests):
    issue = answered(bot)
    crowd(github, issue, 310)
    assert len(cost(github, bot, github.comment(issue, text, "bystander"))) == requests
    assert replies(issue) == []


def test_strangers_commands_add_no_lookup_to_a_maintainers(github, bot):
    issue = answered(bot)
    crowd(github, issue, 310)
    triage = cost(github, bot, github.comment(issue, "/triage bug", "maintainer"))
    rerun = cost(github, bot, github.comment(issue, "/rerun", "maintainer"))
    # Both jobs read the timeline's four pages, and the run searches for duplicates.
    assert [(lookups(one), len(one)) for one in (triage, rerun)] == [(1, 13), (1, 14)]
    assert "this is a bug" in shown(issue)
    assert "torch.ones(2," in shown(issue)


def test_strangers_who_copy_the_bots_reactions_add_few_lookups_and_displace_nobody(github, bot):
    github.roles["private-member"] = "write"
    issue = answered(bot)
    bot.play(github.comment(issue, f"/rerun\n{code(8)}", "private-member"))
    bot.play(github.comment(issue, "/triage bug", "private-member"))
    counts = []
    for size in (20, 60):
        crowd(github, issue, size, ["eyes", "+1"])
        counts.append(lookups(cost(github, bot, github.comment(issue, "/rerun"))))
    assert counts == [11, 11]
    assert "this is a bug" in shown(issue)
    assert "torch.ones(8," in shown(issue)


def test_a_private_members_commands_count_after_the_comment_is_deleted(github, bot):
    github.roles["private-member"] = "write"
    issue = answered(bot)
    bot.play(github.comment(issue, f"/rerun\n{code(8)}", "private-member"))
    bot.play(github.comment(issue, "/triage bug", "private-member"))
    github.delete_comment(issue, issue.comments[0])
    crowd(github, issue, 20)
    bot.play(github.comment(issue, "/rerun"))
    assert "this is a bug" in shown(issue)
    assert "torch.ones(8," in shown(issue)


def test_mistyped_commands_get_three_replies_a_day_and_a_maintainer_still_gets_an_answer(github, bot):
    issue = answered(bot)
    for number in range(8):
        bot.play(github.comment(issue, f"/rerun option{number}=1"))
    assert (len(replies(issue)), issue.comments[-1].reactions) == (3, ["confused"])
    bot.play(github.comment(issue, "/triage invalid", "maintainer"))
    assert [reply.split()[0] for reply in replies(issue)] == ["`option0`", "`option1`", "`invalid`"]
    github.tick(hours=25)
    bot.play(github.comment(issue, "/rerun option9=1"))
    assert len(replies(issue)) == 4


def test_the_backlog_looks_up_no_stranger_and_finds_a_private_members_script_behind_them(github, bot):
    github.roles["private-member"] = "write"
    configure(github, sweep={"backlog": True})
    issue = github.add_issue(report())
    github.add_comment(issue, f"/rerun\n{code(8)}", "private-member").reactions += ["eyes"]
    crowd(github, issue, 20)
    github.requests.clear()
    plan = bot.start(github.schedule()).plan()
    assert ("torch.ones(8," in plan.report.scripts[0].source, lookups(github.requests)) == (True, 1)
    assert plan.report.date == issue.created.date().isoformat()
