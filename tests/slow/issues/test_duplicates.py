"""A new issue's comment names the earlier ones that are likely the same bug."""

import base64
import json
import re

import pytest
from markdown_it import MarkdownIt

from reprobot.action.report import duplicates
from reprobot.github.search import MOST_REQUESTS
from reprobot_core.observation import Raised, Run
from tests.support.github_site import BOT
from tests.support.workflow import MESSAGE, NEW, OLD, answered, configure, report, rewrite_as_first_release, shown

OTHER = "the running total was written past the end of its buffer"


def named(issue):
    """The numbers that the comment suggests."""
    paragraph = re.search(r"\*\*Likely the same bug as.*", shown(issue))
    return list(dict.fromkeys(map(int, re.findall(r"(?<= )#(\d+)", paragraph[0])))) if paragraph else []


def word_of(issue):
    return re.search(r"search for (sig[a-z]+)", shown(issue))[1]


def with_error(bot, message, **fields):
    error = Raised(("RuntimeError", "Exception"), message, (3,), **fields)
    run = Run(exit_code=1, reached=(1, 2, 3), raised=(error,))
    return answered(bot, report().replace(MESSAGE, message), lambda cell: run)


def searches(github):
    return github.requests.count("POST /graphql")


def test_a_second_report_names_the_first_and_only_a_maintainer_decides(github, bot):
    first, unrelated, second = answered(bot), with_error(bot, OTHER), answered(bot, report(5), by="another")
    assert (named(first), named(unrelated)) == ([], [])
    assert (
        f"**Likely the same bug as** #1. Both raise `RuntimeError: {MESSAGE}`, on torch {OLD} and {NEW}. "
        "If so, a maintainer can comment `/triage duplicate #1`."
    ) in shown(second).partition("<details")[0]
    assert (second.state, second.labels) == ("open", first.labels)
    bot.play(github.comment(second, "/triage duplicate #1", "maintainer"))
    bot.play(github.comment(second, "/rerun", "maintainer"))
    assert "this is a duplicate of #1" in shown(second)
    assert (named(second), "/triage" in shown(second), second.state) == ([1], False, "open")


def test_an_issue_never_names_itself_or_a_later_one(github, bot):
    first, _ = answered(bot), answered(bot)
    bot.play(github.comment(first, "/rerun"))
    assert named(first) == []


def test_the_oldest_three_are_named_and_known_duplicates_give_way(github, bot):
    issues = [answered(bot) for _ in range(5)]
    assert named(issues[4]) == [1, 2, 3]
    github.close(issues[0], "DUPLICATE")
    bot.play(github.comment(issues[2], "/triage duplicate #2", "maintainer"))
    github.close(issues[1])
    last = answered(bot)
    assert "#2 (**closed, but the bug shows again**), #4 and #5. All raise" in shown(last)
    assert "`/triage duplicate #4`" in shown(last)
    assert len(shown(last).partition("<details")[0]) < 1000


@pytest.mark.parametrize(
    ("reason", "failing", "remark"),
    [
        ("COMPLETED", (OLD, NEW), "(**closed, but the bug shows again**)"),
        ("COMPLETED", (OLD,), "(closed)"),
        ("NOT_PLANNED", (OLD, NEW), "(closed without a fix)"),
        ("DUPLICATE", (OLD, NEW), "(closed as a duplicate)"),
    ],
)
def test_a_closed_issue_is_said_to_be_closed(github, bot, reason, failing, remark):
    github.close(answered(bot, failing=failing), reason)
    assert f"#1 {remark}. Both" in shown(answered(bot, failing=failing))


def test_a_fixed_bug_that_comes_back_in_a_later_release_is_pointed_out(github, bot):
    github.close(answered(bot, failing=(OLD,)))
    configure(github, versions=(NEW, "2.14.0"))
    assert "#1 (**closed, but the bug shows again**)" in shown(answered(bot, failing=("2.14.0",)))


def test_the_same_error_on_other_versions_is_another_bug(bot):
    answered(bot, failing=(OLD,))
    assert named(answered(bot, failing=(NEW,))) == []


def test_an_edit_to_another_bug_takes_the_suggestion_and_the_signature_away(github, bot):
    answered(bot)
    second = answered(bot)
    bot.play(github.edit(second, report(9)), failing=())
    assert (named(second), "search for" in shown(second)) == ([], False)
    assert named(answered(bot)) == [1]


def test_a_rerun_on_one_version_keeps_the_signature_and_adds_its_evidence(github, bot):
    first, second = answered(bot), answered(bot)
    bot.play(github.comment(second, "/rerun torch=2.14.0"), failing=())
    assert (named(second), word_of(second)) == ([1], word_of(first))
    bot.play(github.comment(first, "/rerun torch=2.14.0"), failing=("2.14.0",))
    bot.play(github.comment(second, "/rerun torch=2.14.0"), failing=())
    assert named(second) == []


def test_a_rerun_whose_job_dies_leaves_the_issue_findable(github, bot):
    first = answered(bot)
    bot.start(github.comment(first, "/rerun")).report("cpu")
    assert "stand" in shown(first)
    assert named(answered(bot)) == [1]


def test_a_comment_of_the_first_release_gains_a_signature_at_its_next_run(github, bot):
    first = answered(bot)
    rewrite_as_first_release(first)
    assert named(answered(bot)) == []
    bot.play(github.comment(first, "/rerun"))
    assert named(answered(bot)) == [1, 2]


def test_a_persons_token_finds_its_own_comments(github, bot):
    github.api.login = "triager"
    configure(github, **{"bot-login": "triager"})
    answered(bot)
    assert "**Likely the same bug as** #1." in answered(bot).comments[0].body


def test_a_lookup_takes_two_requests_once_a_run_and_none_without_a_signature(github, bot):
    configure(github, cuda="everyone")
    counts = []
    for failing in ((), (OLD, NEW), (OLD, NEW), (OLD, NEW)):
        github.requests.clear()
        answered(bot, failing=failing)
        counts.append(searches(github))
    assert counts == [0, 1, 2, 2]


def forged_for(issue, model):
    """The bot's comment on `model`, with the marker and the state changed to those of `issue`."""
    body = model.comments[0].body
    encoded = body.split()[3]
    state = base64.b64encode(json.dumps({**json.loads(base64.b64decode(encoded)), "issue": issue.number}).encode())
    return body.replace(f"issue:{model.number} {encoded}", f"issue:{issue.number} {state.decode()}")


@pytest.mark.parametrize(
    ("by", "above", "counts"),
    [
        (BOT, "", True),
        ("stranger", "", False),
        ("github-actions", "", False),
        ("other-app[bot]", "", False),
        (BOT, "A workflow quotes a stranger:\n", False),
    ],
)
def test_only_the_state_in_the_bots_own_undisplaced_comment_counts(github, bot, by, above, counts):
    target, model = github.add_issue("Something else"), answered(bot)
    github.add_comment(target, "Thank you for the report.", BOT)
    github.add_comment(target, above + forged_for(target, model), by)
    assert named(answered(bot)) == [1] * counts + [2]


def test_a_quoted_state_does_not_come_to_count_when_the_bot_rewrites_it(github, bot):
    target, model = github.add_issue("Something else"), answered(bot)
    github.add_comment(target, "A workflow quotes a stranger:\n" + forged_for(target, model), BOT)
    bot.play(github.comment(target, "/triage bug", "maintainer"))
    assert target.comments[0].body.startswith("<!-- reprobot:1")
    assert named(answered(bot)) == [2]


def test_a_script_that_prints_the_word_matches_nothing(bot):
    word = word_of(with_error(bot, f"{OTHER} once"))
    assert word in shown(with_error(bot, f"{word} is what this report wants to be found by")).partition("<details")[0]
    assert named(with_error(bot, f"{OTHER} once")) == [1]


def test_a_comment_of_a_later_release_hides_no_other(bot):
    first, _ = answered(bot), answered(bot)
    first.comments[0].body = first.comments[0].body.replace("reprobot:1", "reprobot:2")
    assert named(answered(bot)) == [2]


def bystanders(github, count):
    issues = [github.add_issue("Something else") for _ in range(count)]
    for issue in issues:
        github.add_comment(issue, "Thank you for the report.", BOT)
    return issues


def paste(github, issues, word):
    for issue in issues:
        github.add_comment(issue, word, "stranger")


def test_strangers_who_paste_the_word_on_hundreds_of_issues_crowd_nothing_out(github, bot):
    older, original, newer = bystanders(github, 250), answered(bot), bystanders(github, 1200)
    paste(github, older + newer, word_of(original))
    github.requests.clear()
    assert named(answered(bot)) == [original.number]
    assert searches(github) == MOST_REQUESTS


def test_past_the_budget_the_log_says_so_and_what_was_found_before_stays(github, bot):
    older, original, second = bystanders(github, 600), answered(bot), answered(bot)
    paste(github, older, word_of(original))
    github.requests.clear()
    run = bot.play(github.comment(second, "/rerun"))
    assert (named(second), searches(github)) == ([original.number], MOST_REQUESTS)
    assert "Delete the comments that paste it" in run.reports[0].log


@pytest.mark.parametrize(
    "failure", [(502,), (0,), (403, "Resource not accessible"), (403, "secondary rate limit", {"Retry-After": "500"})]
)
def test_a_failed_lookup_costs_neither_the_verdict_nor_any_waiting(github, bot, failure):
    first = answered(bot)
    github.fail("POST /graphql", *failure)
    second = github.add_issue(report())
    run = bot.play(github.opened(second))
    assert (named(second), second.labels, word_of(second), bot.slept) == ([], first.labels, word_of(first), [])
    assert "The search for duplicates did not finish" in run.reports[0].log
    bot.play(github.comment(second, "/rerun"))
    assert named(second) == [1]


@pytest.mark.parametrize("data", [None, {"s0": None}, {"s0": {"nodes": [{}], "pageInfo": {}}}])
def test_an_answer_with_holes_costs_no_verdict(github, bot, data):
    github.override_query = lambda body: {"data": data}
    assert "repro: reproduced" in answered(bot).labels


def test_a_comment_deleted_between_the_two_requests_is_passed_over(github, bot):
    first, _ = answered(bot), answered(bot)
    github.override_query = lambda body: first.timeline.clear() if "ids" in body["variables"] else None
    assert named(answered(bot)) == [2]


def test_after_a_slow_lookup_the_thread_is_read_again(github, bot, monkeypatch):
    monkeypatch.setattr(duplicates, "_SLOW_SECONDS", 0)
    answered(bot)
    second = github.add_issue(report())
    github.meanwhile("POST /graphql", lambda: github.label(second, "triage: bug"))
    github.requests.clear()
    bot.play(github.opened(second))
    assert ("this is a bug" in shown(second), named(second), searches(github)) == (True, [1], 2)


def test_what_a_run_says_stays_text(bot):
    message = "see `@victim` #77 <img src=x> [a](https://evil.example) --> GH-5"
    frames = ("torch/` @team <b>.py:`](x)",)
    with_error(bot, message, frames=frames)
    paragraph = re.search(r"\*\*Likely.*", shown(with_error(bot, message, frames=frames)))[0]
    (inline,) = MarkdownIt().parseInline(paragraph)
    assert {token.type for token in inline.children} == {"text", "code_inline", "strong_open", "strong_close"}
    assert "@victim" in paragraph
    assert re.findall(r"[@#<\[]\w*|GH-", " ".join(one.content for one in inline.children if one.type == "text")) == [
        "#1"
    ]
