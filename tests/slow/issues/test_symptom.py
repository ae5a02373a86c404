"""`/symptom`: who may say what the bug is, and for how long that holds."""

import re

import pytest

from reprobot.cli import main
from reprobot_core.observation import Run, Warned
from reprobot_core.symptom import StatedSymptom
from tests.support.github_server import TOKEN
from tests.support.github_site import REPOSITORY
from tests.support.workflow import INCOMPLETE, MESSAGE, NEW, OLD, answered, code, configure, replies, report, shown

TEXT = "lost its place"
ERROR = StatedSymptom("error", TEXT)


def stated(github, bot, issue, text="/rerun", by="reporter"):
    return bot.play(github.comment(issue, text, by)).plan().stated


VAGUE = f"### Describe the bug\n\nHave a look.\n\n{code().replace('y = torch.cumsum(x, 0)', 'print(x.cumsum(0))')}\n"
OLDEST, MIDDLE, NEXT = "2.4.1", "2.8.0", "2.14.1"
PRINTED = {OLDEST: "tensor([7., 7.])", OLD: "tensor([1., 2.])", NEW: "tensor([1., 1.])"}
PRINTED |= {MIDDLE: PRINTED[OLD], NEXT: PRINTED[OLD]}


def printing(printed=PRINTED):
    """Runs that print these lines. As with real releases, each version has warnings of its own."""

    def behave(cell):
        warned = Warned(f"Warning{cell.torch}", "deprecated", 1)
        return Run(output=f"{printed[cell.torch]}\n", reached=(1, 2, 3), warnings=(warned,))

    return behave


def offered(issue):
    return dict(re.findall(r"(?m)^\*\*([A-Z])\*\*, on torch (.*):", shown(issue)))


@pytest.fixture
def lettered(github, bot):
    """An issue whose comment asks which of two behaviours is the bug."""
    issue = answered(bot, VAGUE, printing())
    assert (offered(issue), issue.labels) == ({"A": OLD, "B": NEW}, ["repro: inconclusive"])
    return issue


def test_the_comments_question_is_answered_with_a_letter_and_corrected_with_another(github, bot, lettered):
    assert "Reply `/symptom A` or `/symptom B`" in shown(lettered)
    bot.play(github.comment(lettered, "/symptom b, I think"), printing())
    assert (f"**Regression: first seen in torch {NEW}**" in shown(lettered), offered(lettered)) == (True, {})
    assert lettered.labels == ["repro: regression"]
    bot.play(github.comment(lettered, "/symptom A"), printing())
    assert lettered.labels == ["repro: fixed"]
    bot.play(github.comment(lettered, "/symptom reset"), printing())
    assert (offered(lettered), lettered.labels) == ({"A": OLD, "B": NEW}, ["repro: inconclusive"])


def test_a_letter_keeps_its_meaning_when_the_comment_changes(github, bot, lettered):
    bot.play(github.comment(lettered, f"/rerun torch={OLDEST},{MIDDLE}"), printing())
    assert offered(lettered) == {"A": f"{OLD} and {MIDDLE}", "B": NEW, "C": OLDEST}
    assert f"{MIDDLE}, CPU** (behaviour B)" not in shown(lettered)
    assert "(behaviour B)" in shown(lettered)
    bot.play(github.comment(lettered, "/symptom B", "maintainer"), printing())
    assert f"**Regression: first seen in torch {NEW}**" in shown(lettered)


def test_a_chosen_behaviour_is_looked_for_on_the_version_that_showed_it(github, bot, lettered):
    bot.play(github.comment(lettered, f"/rerun torch={OLDEST}"), printing())
    bot.play(github.comment(lettered, "/symptom C"), printing())
    assert f"(last seen in {OLDEST}" in shown(lettered)


def test_a_chosen_behaviour_holds_through_a_narrowed_rerun_and_a_sweep(github, bot, lettered):
    bot.play(github.comment(lettered, "/symptom B"), printing())
    bot.play(github.comment(lettered, f"/rerun torch={MIDDLE}"), printing())
    assert f"first seen in torch {NEW}** ({MIDDLE} is clean" in shown(lettered)
    later = printing({**PRINTED, "2.14.0": PRINTED[NEW]})
    bot.play(github.comment(lettered, "/rerun torch=2.14.0"), later)
    assert lettered.labels == ["repro: regression"], "other warnings on a new release are no fix"
    configure(github, versions=(OLD, NEW, NEXT))
    bot.play(github.schedule(), later)
    assert (f"no longer reproduces on {NEXT}" in shown(lettered), lettered.labels) == (True, ["repro: fixed"])


def test_behaviours_that_differ_only_in_their_warnings_are_told_apart_by_those(github, bot):
    alike = printing(dict.fromkeys((OLD, NEW), "1"))
    issue = answered(bot, VAGUE, alike)
    bot.play(github.comment(issue, "/symptom B"), alike)
    assert issue.labels == ["repro: regression"]


@pytest.mark.parametrize("values", [("12345", "12346"), ("1.001", "1.004")])
def test_a_letter_names_one_behaviour_however_close_their_numbers_are(github, bot, values):
    close = printing(dict(zip((OLD, NEW), values, strict=True)))
    issue = answered(bot, VAGUE, close)
    bot.play(github.comment(issue, "/symptom B"), close)
    assert issue.labels == ["repro: regression"]


def test_an_unknown_letter_is_answered_with_those_that_exist(github, bot, lettered):
    assert bot.play(github.comment(lettered, "/symptom C")).issues == []
    assert "no behaviour `C`. Choose `A` or `B`." in replies(lettered)[0]


def test_letters_do_not_apply_to_another_script(github, bot, lettered):
    edit = github.edit(lettered, VAGUE.replace("ones(2", "ones(3"))
    assert bot.play(github.comment(lettered, "/symptom A")).issues == []
    bot.play(edit, printing())
    assert bot.play(github.comment(lettered, "/symptom B")).issues == []
    assert "No lettered behaviours" in replies(lettered)[0]
    assert "no behaviour `B`. Choose `C` or `D`." in replies(lettered)[1]


def test_a_run_with_other_variables_asks_no_question_that_a_plain_run_would_have_to_answer(github, bot, lettered):
    bot.play(github.comment(lettered, "/rerun env=OMP_NUM_THREADS=1"), printing({OLD: "3", NEW: "4"}))
    assert offered(lettered) == {}


@pytest.mark.parametrize("text", ["output tensor([1., 1.])", "output\n```\ntensor([1., 1.])\n```"])
def test_stated_output_settles_the_verdict(github, bot, lettered, text):
    bot.play(github.comment(lettered, f"/symptom {text}"), printing())
    assert lettered.labels == ["repro: regression"]


def test_a_stated_error_corrects_a_misreading(github, bot):
    issue = answered(bot, report().replace(MESSAGE, "the kernel image is invalid"), failing=(NEW,))
    assert issue.labels != ["repro: regression"]
    bot.play(github.comment(issue, f"/symptom error {TEXT}"), failing=(NEW,))
    assert issue.labels == ["repro: regression"]


def test_the_answer_holds_through_reruns_typo_fixes_and_sweeps_until_the_script_changes(github, bot):
    issue = answered(bot)
    assert stated(github, bot, issue, f"/symptom error {TEXT}") == ERROR
    assert "The symptom is the one that `reporter` stated" in shown(issue)
    github.edit(issue, report(prose="It fails."))
    assert stated(github, bot, issue) == ERROR
    configure(github, versions=(OLD, NEW, "2.14.1"))
    assert bot.start(github.schedule()).plan().stated == ERROR
    assert bot.play(github.edit(issue, report(3))).plan().stated is None
    assert bot.play(github.edit(issue, report())).plan().stated is None


def test_the_reporter_never_overrules_a_maintainer(github, bot):
    issue = answered(bot)
    stated(github, bot, issue, "/symptom output 3")
    assert stated(github, bot, issue, f"/symptom error {TEXT}", "maintainer") == ERROR
    for text in ("/symptom output 4", "/symptom reset"):
        assert bot.play(github.comment(issue, text)).issues == []
    assert "only a maintainer can change it" in replies(issue)[0]
    assert stated(github, bot, issue, "/symptom reset", "maintainer") is None
    assert stated(github, bot, issue) is None


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("later", ["/rerun", "/symptom output 4"])
def test_a_maintainers_answer_wins_over_a_run_that_was_planned_before_it_was_recorded(github, bot, later, order):
    issue = answered(bot)
    runs = [bot.start(github.comment(issue, f"/symptom error {TEXT}", "maintainer"))]
    runs.append(bot.start(github.comment(issue, later)))
    for run in runs[::order]:
        run.finish()
    assert "This answers [`/symptom error" in shown(issue)
    assert stated(github, bot, issue) == ERROR


def test_it_approves_nothing_and_is_kept_for_the_approved_run(github, bot):
    configure(github, cpu="approved")
    issue = answered(bot)
    assert bot.play(github.comment(issue, f"/symptom error {TEXT}", "maintainer")).devices == []
    assert stated(github, bot, issue, "/rerun", "maintainer") == ERROR


def test_it_needs_a_script_and_the_reporter_or_a_maintainer(github, bot):
    incomplete, whole = answered(bot, INCOMPLETE), answered(bot)
    assert bot.play(github.comment(incomplete, "/symptom error x")).issues == []
    assert bot.play(github.comment(whole, "/symptom error x", "bystander")).issues == []
    assert ("no script that can run" in replies(incomplete)[0], replies(whole)) == (True, [])


def test_stats_counts_it(github, bot, monkeypatch, capsys):
    issue, withdrawn = answered(bot), answered(bot)
    for one in (issue, withdrawn):
        stated(github, bot, one, f"/symptom error {TEXT}")
    stated(github, bot, withdrawn, "/symptom reset")
    monkeypatch.setenv("GITHUB_API_URL", github.url)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    assert main(["stats", REPOSITORY]) == 0
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "The symptom was stated with /symptom on 1 of 2 issues.",
        "- #1: the reporter stated the error",
    ]


def test_it_outlasts_the_late_report_of_an_older_script(github, bot):
    configure(github, cpu="approved")
    issue = answered(bot)
    older = bot.start(github.comment(issue, "/rerun", "maintainer"))
    bot.play(github.edit(issue, report(3)))
    bot.play(github.comment(issue, f"/symptom error {TEXT}", "maintainer"))
    older.finish()
    assert stated(github, bot, issue, "/rerun", "maintainer") == ERROR
