"""`/test`: who may ask, and which code it pins."""

import pytest

from reprobot_core.patch import FileChange, Hunk
from tests.support.workflow import answered, replies, shown

FIX = {
    "torch/fold.py": "@@ -7,2 +7,2 @@\n def fold():\n-    return 0\n+    return 1",
    "test/test_fold.py": "@@ -1 +1 @@\n-a\n+b",
}


@pytest.mark.parametrize("words", ["#12", "12 please", "https://gh.localhost/example/tensors/pull/12"])
def test_the_plan_holds_the_diff_and_names_its_commit(github, bot, words):
    issue, head = answered(bot), github.push(12, FIX)
    patch = bot.start(github.comment(issue, f"/test {words}", "maintainer")).plan().patch
    hunk = Hunk(7, ("def fold():", "    return 0"), ("def fold():", "    return 1"))
    assert (patch.pull_request, patch.commit, patch.changes) == (12, head, (FileChange("torch/fold.py", (hunk,)),))


@pytest.mark.parametrize("pace", [2, 0], ids=["later", "same-second"])
def test_a_push_after_the_maintainer_asked_is_not_run(github, bot, pace):
    issue, _ = answered(bot), github.push(12, FIX)
    asked = github.comment(issue, "/test #12", "maintainer")
    github.pace = pace
    github.push(12, {"torch/fold.py": "@@ -1 +1 @@\n-a\n+steal()"})
    assert bot.start(asked).devices == []
    assert "has changed since you asked" in replies(issue)[-1]


def test_the_reporter_may_not_ask(github, bot):
    issue, _ = answered(bot), github.push(12, FIX)
    assert bot.start(github.comment(issue, "/test #12")).devices == []
    assert issue.comments[-1].reactions == ["-1"]


@pytest.mark.parametrize(
    ("words", "said"), [("#99", "no pull request 99"), ("", "needs the number"), ("other/fork#12", "this repository")]
)
def test_a_wrong_number_gets_a_reply(github, bot, words, said):
    issue, _ = answered(bot), github.push(12, FIX)
    assert bot.start(github.comment(issue, f"/test {words}", "maintainer")).devices == []
    assert said in replies(issue)[-1]


def test_compiled_code_gets_a_plain_answer_and_leaves_the_verdict(github, bot):
    issue, head = answered(bot), github.push(12, {**FIX, "aten/src/Fold.cpp": "@@ -1 +1 @@\n-a\n+b"})
    labels = list(issue.labels)
    bot.start(github.comment(issue, "/test #12", "maintainer")).finish()
    assert f"**Pull request #12 at `{head[:12]}` could not be tested**: it changes compiled code" in shown(issue)
    assert issue.labels == labels
