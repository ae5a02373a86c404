"""Seeded histories of edits, deletions, replies, ties and late jobs, in which only approved code may reach a runner."""

import itertools
import random
import re
from datetime import timedelta

import pytest

from tests.support.github_site import BOT
from tests.support.workflow import code, configure, report

STEPS = 18


def script_in(text):
    """Each script in a history is known by the size of its tensor."""
    return re.search(r"torch\.ones\((\d+)", text)[1]


class History:
    """Acts at random, and keeps its own record of what maintainers had before them when they approved."""

    def __init__(self, github, bot, seed):
        self.github, self.bot, self.random = github, bot, random.Random(seed)
        self.sizes = itertools.count(10)
        self.issue = github.add_issue(report(next(self.sizes)))
        self.events, self.runs, self.acts = [], [], []
        # When each script was written, and since when the bot's comment has listed which.
        self.written, self.listed = {"10": github.now - timedelta(seconds=1)}, {}
        self.approved = set()
        if seed % 2:
            bot.play(github.opened(self.issue))
            self.look()

    @property
    def replies(self):
        return [one for one in self.issue.comments if one.login == "reporter" and "torch.ones" in one.body]

    @property
    def page(self):
        return next((one for one in self.issue.comments if one.login == BOT and "reprobot:result" in one.body), None)

    def look(self):
        listing = self.page and self.page.body.partition("What would run</summary>")[2]
        self.listed = {script_in(listing): self.listed.get(script_in(listing), self.page.updated)} if listing else {}

    def new_size(self):
        size = next(self.sizes)
        self.written[str(size)] = self.github.now + timedelta(seconds=self.github.pace)
        return size

    def edit(self):
        return self.github.edit(self.issue, report(self.new_size()))

    def reply(self):
        return self.github.comment(self.issue, code(self.new_size()))

    def edit_reply(self):
        return self.replies and self.github.edit_comment(self.issue, self.replies[-1], code(self.new_size()))

    def delete_reply(self):
        if self.replies:
            self.github.delete_comment(self.issue, self.replies[-1])

    def delete_page(self):
        if self.page:
            self.github.delete_comment(self.issue, self.page)

    def ask(self):
        if self.random.random() < 0.3:
            return self.github.reopen(self.issue)
        return self.github.comment(self.issue, self.random.choice(["/rerun", "/rerun", "/rerun env=TORCH_LOGS=all"]))

    def ask_in_vain(self):
        return self.github.comment(self.issue, "/rerun device=cuda", "maintainer")

    def approve(self):
        if self.random.random() < 0.5:
            event = self.github.comment(self.issue, "/rerun", "maintainer")
        else:
            event = self.github.label(self.issue, "reprobot: run")
        if self.page and self.page.created < self.github.now:
            seen = self.listed
        else:
            latest = script_in(self.replies[-1].body if self.replies else self.issue.body)
            seen = {latest: self.written[latest]}
        self.approved |= {script for script, since in seen.items() if since < self.github.now}
        return event

    def plan(self):
        if self.events:
            run = self.bot.start(self.events.pop(self.random.randrange(len(self.events))))
            assert run.planned.code == 0, run.planned.log
            if run.devices:
                script = run.plan().report.scripts[0]
                assert (script_in(script.source) in self.approved, script.variables) == (True, ()), self.acts
            self.runs += [run] if run.issues else []

    def finish(self):
        if self.runs:
            self.runs.pop(self.random.randrange(len(self.runs))).finish()

    def step(self):
        weights = {"edit": 2, "reply": 3, "edit_reply": 1, "delete_reply": 3, "delete_page": 1, "ask": 3}
        weights |= {"ask_in_vain": 1, "approve": 4, "plan": 7, "finish": 4}
        (name,) = self.random.choices(list(weights), list(weights.values()))
        self.github.pace = self.random.choice([0, 2])
        self.acts.append((name, self.github.pace))
        if event := getattr(self, name)():
            self.events.append(event)
        self.look()

    def drain(self):
        self.github.pace = 2
        while self.events or self.runs:
            self.plan()
            self.finish()
            self.look()


@pytest.mark.parametrize("seed", range(24))
def test_only_code_that_a_maintainer_saw_and_approved_runs(github, bot, seed):
    configure(github, cpu="approved", commands={"reporter-runs-per-day": 100})
    history = History(github, bot, seed)
    for _ in range(STEPS):
        history.step()
    history.drain()
    # Waiting is never the end: the first approval has the code shown if need be, and the second runs it.
    bot.play(github.comment(history.issue, "/rerun", "maintainer"))
    assert bot.start(github.comment(history.issue, "/rerun", "maintainer")).devices == ["cpu"], history.acts
