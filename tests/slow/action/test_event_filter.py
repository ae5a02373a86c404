"""Which events start a job, as act evaluates the workflow's condition."""

import yaml

from reprobot.cli.init import WORKFLOW
from tests.support.act import Act


def deliveries(github):
    """Yield what happens, whether it should start a job, and its event."""
    issue, closed, locked, pull = (github.add_issue("Text") for _ in range(4))
    closed.state, locked.locked, pull.pull_request = "closed", True, True
    by_bot = github.add_issue("Text", "tracker[bot]")
    for text in ("/help", "/reurn", "/symptom B", "Thanks.\r\n/test #12", "  /rerun"):
        yield text, True, github.comment(issue, text, "maintainer")
    yield "a command on a closed issue", True, github.comment(closed, "/triage fixed", "maintainer")
    yield "a command on a bot's issue", True, github.comment(by_bot, "/rerun", "maintainer")
    yield "a reply", True, github.comment(issue, "Here is the code.")
    yield "an edited reply", True, github.edit_comment(issue, issue.comments[-1], "Here is better code.")
    yield "a label on a closed issue", True, github.label(closed, "triage: bug")
    yield "an edited issue", True, github.edit(issue, "Other text")
    yield "a run by hand", True, github.dispatch("1")
    yield "a bystander's remark", False, github.comment(issue, "Same here, with torch/nn.", "bystander")
    yield "an edit of it", False, github.edit_comment(issue, issue.comments[-1], "Same here. What is /rerun?")
    yield "a reply on a closed issue", False, github.comment(closed, "Thanks!")
    yield "an edit of a closed issue", False, github.edit(closed, "Other text")
    yield "a locked issue", False, github.comment(locked, "/rerun", "maintainer")
    yield "a pull request", False, github.comment(pull, "/rerun", "maintainer")
    yield "a bot's command", False, github.comment(issue, "/rerun", "tracker[bot]")


def test_a_job_starts_only_for_an_event_that_may_matter(github, tmp_path):
    act = Act(github, tmp_path)
    path = act.repository / WORKFLOW
    workflow = yaml.safe_load(path.read_text())
    job = {"if": workflow["jobs"]["plan"]["if"], "runs-on": "ubuntu-latest", "steps": [{"run": "echo It started"}]}
    path.write_text(yaml.safe_dump({"on": workflow[True], "jobs": {"plan": job}}))
    wrong = [what for what, starts, event in deliveries(github) if ("It started" in act.play(event)) != starts]
    assert wrong == []
