"""The page that the scheduled sweep writes from the bot's comments."""

import json
import re

from reprobot.action import budget
from tests.support.github_site import BOT, REPOSITORY
from tests.support.workflow import INCOMPLETE, NEW, OLD, answered, configure, report, rewrite_as_first_release

QUERY = "POST /graphql"


def written(run):
    """The page's text, and what issues.json says of each issue."""
    step = run.worklist()
    assert step.code == 0, step.log
    listed = json.loads((step.folder / "worklist/issues.json").read_text())
    return (step.folder / "worklist/index.html").read_text(), {int(issue["name"]): issue for issue in listed}


def sections(page):
    found = re.findall(r'(?s)<section id="(\w+)"(.*?)</section>', page)
    return {name: [int(number) for number in re.findall(r'data-name="#(\d+)"', rows)] for name, rows in found}


def copies(github, issue, count):
    for _ in range(count):
        copy = github.add_issue(report())
        github.add_comment(copy, issue.said[0].replace("issue:1 ", f"issue:{copy.number} "), BOT)


def test_it_shows_each_answered_open_issue_as_this_sweep_leaves_it(github, bot):
    configure(github, versions=(OLD,))
    gone_today = answered(bot)
    incomplete, closed = answered(bot, INCOMPLETE), answered(bot)
    closed.state = "closed"
    github.add_issue(report())
    configure(github)
    run = bot.play(github.schedule(), failing=(OLD,))
    github.requests.clear()
    page, listed = written(run)
    assert github.requests == [QUERY]
    assert sections(page) == {"fixed": [gone_today.number], "reporter": [incomplete.number]}
    assert listed[1]["versions"] == {OLD: "reproduced", NEW: "clean"}
    assert listed[1]["url"] == f"https://gh.localhost/{REPOSITORY}/issues/1"
    assert "no longer reproduces on 2.13.0" in page


def test_maintainers_outcomes_move_issues_and_are_counted(github, bot):
    issues = [answered(bot, report(size), failing=(NEW,)) for size in range(2, 6)]
    for issue, outcome in zip(issues, ("bug", "expected", "duplicate #1"), strict=False):
        bot.play(github.comment(issue, f"/triage {outcome}", "maintainer"))
    run = bot.play(github.schedule())
    github.requests.clear()
    page, listed = written(run)
    assert github.requests == []
    assert sections(page)["regressions"] == [4, 1]
    assert "1" in listed[3]["duplicates"] and "3" in listed[1]["duplicates"]
    assert "<strong>2 of the 3</strong>" in page
    assert "disputed: a maintainer said expected" in page


def test_the_fingerprints_in_the_comments_group_the_issues(github, bot):
    for size in (2, 3):
        answered(bot, report(size))
    answered(bot, report(4), failing=(OLD,))
    page, listed = written(bot.play(github.schedule()))
    assert sections(page) == {"fixed": [3], "duplicates": [2, 1]}
    assert [listed[number]["duplicates"] for number in (1, 2, 3)] == [["2"], ["1"], []]


def test_code_that_waits_for_approval_is_a_question_but_a_waiting_gpu_hides_no_verdict(github, bot):
    configure(github, cuda="approved")
    fixed_on_cpu, edited = answered(bot, failing=(OLD,)), answered(bot, failing=(OLD,))
    configure(github, cpu="approved", cuda="approved")
    bot.play(github.edit(edited, report(9)))
    never_run = answered(bot, report(7))
    page, listed = written(bot.play(github.schedule()))
    assert sections(page)["fixed"] == [fixed_on_cpu.number]
    assert sections(page)["maintainer"] == [never_run.number, edited.number]
    assert listed[never_run.number]["verdict"] is None
    assert page.count('<span class="headline"><strong>Waiting for a maintainer') >= 2
    assert "torch.ones(7," in page


def test_a_comment_of_the_first_release_and_one_that_was_edited_both_show_as_text(github, bot):
    issue = answered(bot, failing=(OLD,))
    rewrite_as_first_release(issue)
    issue.comments[0].body += '\n\n</div></details></li><img src=x onerror="alert(1)"> [here](javascript:alert(1))'
    page, listed = written(bot.play(github.schedule()))
    assert (sections(page), listed[1]["verdict"]) == ({"fixed": [1]}, "fixed")
    assert "<img" not in page and 'href="javascript' not in page


def test_rows_that_a_runner_job_has_changed_are_refused(github, bot):
    answered(bot)
    run = bot.play(github.schedule())
    rows = run.planned.folder / "rows/rows.jsonl"
    rows.write_text(rows.read_text().replace('"verdict":"reproduced"', '"verdict":"fixed"'))
    step = run.worklist()
    assert (step.code, "not those that the plan job wrote" in step.log) == (1, True)
    assert not (step.folder / "worklist").exists()


def test_it_reads_what_the_plan_left_within_a_budget_and_says_what_is_missing(github, bot, monkeypatch):
    copies(github, answered(bot), 149)
    monkeypatch.setattr(budget, "monotonic", lambda: 120 * github.requests.count(QUERY))
    page, listed = written(bot.play(github.schedule()))
    assert len(listed) == 100
    assert "The page lacks some issues" in page


def test_if_github_fails_the_page_shows_what_the_plan_read(github, bot):
    configure(github, versions=(OLD,))
    answered(bot)
    configure(github)
    run = bot.play(github.schedule(), failing=(OLD,))
    github.override_query = lambda body: {"errors": [{"type": "FORBIDDEN", "message": "Not accessible"}]}
    page, listed = written(run)
    assert (listed[1]["verdict"], "GitHub failed" in page) == ("reproduced", True)


def test_only_a_real_sweep_has_a_page(github, bot):
    issue = github.add_issue(report())
    others = github.opened(issue), github.dispatch("1"), github.dispatch(dry_run=True)
    assert [one for one in others if "worklist" in bot.start(one).planned.outputs] == []
    page, listed = written(bot.start(github.dispatch()))
    assert (listed, "has answered no issue" in page) == ({}, True)
