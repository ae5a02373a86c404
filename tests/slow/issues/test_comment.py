"""One comment for each issue, whatever order the jobs finish in."""

import json

import cmarkgfm
import pytest

from tests.support.github_site import BOT
from tests.support.workflow import NEW, OLD, answered, code, configure, report, shown


def test_a_new_issue_gets_one_comment_and_its_label(github, bot):
    issue = github.add_issue(report())
    run = bot.play(github.opened(issue), failing=(NEW,))
    assert f"**Regression: first seen in torch {NEW}**" in shown(issue)
    assert issue.labels == ["repro: regression"]
    outputs = run.reports[0].outputs
    assert (outputs["verdict"], json.loads(outputs["causes"])) == ("regression", [])
    assert outputs["comment-url"].endswith(f"#issuecomment-{issue.comments[0].id}")
    assert run.jobs["cpu"][0]["runs-on"] == ["self-hosted", "reprobot-cpu"]


@pytest.mark.parametrize(("cuda", "requests"), [(None, 5), ("everyone", 7), ("approved", 8)])
@pytest.mark.parametrize("label_is_made", [True, False])
def test_an_ordinary_triage_costs_few_requests(github, bot, cuda, requests, label_is_made):
    configure(github, cuda=cuda)
    github.api.makes_labels = label_is_made
    assert answered(bot, by="maintainer").labels == ["repro: reproduced"]
    assert len(github.requests) == requests + (0 if label_is_made else 2) <= 12, github.requests


def test_the_comment_is_found_on_a_later_page_and_edited_in_place(github, bot):
    issue = github.add_issue(report())
    for number in range(105):
        github.add_comment(issue, f"Seen here too ({number})", "bystander")
    bot.play(github.dispatch("1"))
    bot.play(github.comment(issue, "/rerun"), failing=(OLD,))
    assert "**Fixed:" in shown(issue)
    assert github.writes.count("POST /issues/1/comments") == 1


def test_a_copy_of_the_marker_in_somebody_elses_comment_is_not_the_bots(github, bot):
    configure(github, cpu="approved")
    issue = answered(bot)
    bot.play(github.comment(issue, "/rerun", "maintainer"))
    ours = issue.comments[0]
    approved = ours.body
    issue.timeline.clear()
    planted = [github.add_comment(issue, approved, by) for by in ("reporter", "github-actions", "other[bot]")]
    assert bot.play(github.reopen(issue)).devices == []
    assert [comment.body for comment in planted] == [approved] * 3
    assert "Waiting for a maintainer's approval" in issue.comments[-1].body


def test_a_marker_that_a_script_prints_is_not_read_as_state(github, bot):
    forged = answered(bot, failing=(OLD,)).said[0]
    issue = github.add_issue(report())
    bot.start(github.opened(issue)).run("cpu", output=forged.replace("issue:1", "issue:2") + "\n").report("cpu")
    before = shown(issue)
    bot.play(github.comment(issue, "/triage bug", "maintainer"))
    assert sorted(issue.labels) == ["repro: reproduced", "triage: bug"]
    assert shown(issue).endswith(before.strip())


def test_a_report_that_changes_nothing_writes_nothing(github, bot):
    run = bot.play(github.opened(github.add_issue(report())))
    github.requests.clear()
    assert "up to date" in run.report("cpu").log
    assert github.writes == []


def test_the_history_is_folded_and_short(github, bot):
    issue = answered(bot)
    assert "History" not in shown(issue)
    for _ in range(9):
        bot.play(github.comment(issue, "/rerun", "maintainer"), failing=(OLD,))
    history = shown(issue).partition("<summary>History</summary>")[2]
    assert history.count("`/rerun`: **fixed**") == 8
    assert "**reproduced**" not in history


def test_github_renders_the_notes_and_hides_the_state(github, bot):
    issue = answered(bot)
    bot.play(github.comment(issue, "/triage expected", "maintainer"))
    html = cmarkgfm.github_flavored_markdown_to_html(issue.said[0])
    assert "reprobot:" not in html
    assert (
        html.index("<blockquote>")
        < html.index("</blockquote>")
        < html.index("<strong>Reproduced")
        < html.index("<table>")
    )


def test_cpu_results_do_not_wait_for_the_gpu(github, bot):
    configure(github, cuda="everyone")
    issue = github.add_issue(report(device="cuda"))
    run = bot.start(github.opened(issue))
    assert json.loads(run.run("cpu", failing=()).report("cpu").outputs["pending"]) == ["cuda"]
    assert "still to run on CUDA" in shown(issue)
    assert "clean" in shown(issue)
    assert issue.labels == []
    run.run("cuda").report("cuda")
    assert "**Reproduced" in shown(issue)
    assert sorted(issue.labels) == ["cause: cuda-only", "repro: reproduced"]


@pytest.mark.parametrize("order", [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_job_that_dies_shows_as_such_whichever_report_comes_last(github, bot, order):
    configure(github, cuda="everyone")
    issue = github.add_issue(report(device="cuda"))
    run = bot.start(github.opened(issue)).run("cpu", failing=())
    for device in order:
        run.report(device)
    assert "its job died or never started" in shown(issue)
    assert issue.labels == []


def test_a_failed_rerun_leaves_the_verdict_and_its_labels(github, bot):
    issue = answered(bot)
    bot.start(github.comment(issue, "/rerun")).report("cpu")
    assert "could not run this" in shown(issue)
    assert "The earlier verdict, **reproduced**, and its labels stand." in shown(issue)
    assert issue.labels == ["repro: reproduced"]
    assert issue.comments[-1].reactions == ["eyes", "confused"]


def test_a_slow_old_run_never_overwrites_a_newer_one(github, bot):
    configure(github, cuda="everyone")
    issue = github.add_issue(report())
    old = bot.start(github.opened(issue))
    old.run("cpu").report("cpu")
    bot.play(github.comment(issue, f"/rerun\n{code(7)}"), failing=(OLD,))
    newer = issue.said
    old.run("cuda").report("cuda")
    assert issue.said == newer
    assert issue.labels == ["repro: fixed"]


def test_events_count_in_the_order_they_happened_and_not_the_order_they_arrive(github, bot):
    issue = answered(bot)
    first, second = github.edit(issue, report(size=5)), github.edit(issue, report(size=6))
    bot.play(second)
    bot.play(first)
    assert "torch.ones(6" in shown(issue)


def test_a_late_report_with_fewer_results_takes_none_away(github, bot):
    configure(github, cuda="everyone")
    issue = github.add_issue(report())
    run = bot.play(github.opened(issue))
    whole = issue.said
    run.results_file("cuda").unlink()
    run.report("cpu", stage="recover")
    assert issue.said == whole


def test_recovery_writes_again_if_an_older_report_overwrites_it(github, bot):
    issue = answered(bot)
    older = issue.comments[0].body
    run = bot.start(github.comment(issue, "/rerun")).run("cpu", failing=(OLD,))
    github.meanwhile("POST .*/reactions", lambda: setattr(issue.comments[0], "body", older))
    run.report("cpu", stage="recover")
    assert "**Fixed:" in shown(issue)
    assert issue.comments[-1].reactions == ["eyes", "rocket"]


def test_a_second_comment_of_the_bots_is_removed(github, bot):
    issue = answered(bot)
    github.add_comment(issue, issue.said[0], BOT)
    bot.play(github.comment(issue, "/rerun"))
    assert "History" in shown(issue)


def test_the_comment_fits_with_endless_output_and_a_full_state(github, bot):
    configure(github, commands={"reporter-runs-per-day": 100})
    issue = answered(bot, report() + "\n")
    for _ in range(12):
        run = bot.start(github.comment(issue, "/rerun timeout=300 repeat=1 compile=off,eager,aot_eager,inductor"))
        run.run("cpu", output="é" * 60_000).report("cpu")
    assert "**Reproduced" in shown(issue)
    assert len(issue.said[0].encode()) <= 65_536


def test_a_line_added_above_the_marker_is_kept_and_leads_to_no_second_comment(github, bot):
    issue = answered(bot)
    issue.comments[0].body = f"Seen on ARM too.\r\n{issue.comments[0].body}"
    bot.play(github.comment(issue, "/triage bug", "maintainer"))
    assert issue.labels == ["repro: reproduced", "triage: bug"]
    bot.play(github.comment(issue, "/rerun torch=2.4.1"))
    assert shown(issue).count("Seen on ARM too.") == 1
    assert issue.labels == ["triage: bug", "repro: regression"]


def test_a_state_that_another_workflow_quotes_approves_nothing_and_sets_no_label(github, bot):
    configure(github, cpu="approved")
    model = answered(bot)
    bot.play(github.comment(model, "/rerun", "maintainer"))
    issue = github.add_issue(report())
    github.add_comment(issue, "You wrote:\n" + model.said[0].replace("issue:1 ", "issue:2 "), BOT)
    assert [bot.play(github.comment(issue, "/rerun")).devices for _ in range(2)] == [[], []]
    assert issue.labels == []


def test_the_command_to_run_it_yourself_names_the_config_only_if_the_run_needed_it(github, bot):
    assert "--config" not in shown(answered(bot))
    configure(github, packages={"rarelib": "rarelib"})
    issue = answered(bot, report().replace("import torch\n", "import torch, rarelib\n"))
    assert "--device cpu --config .github/reprobot.yml" in shown(issue)
