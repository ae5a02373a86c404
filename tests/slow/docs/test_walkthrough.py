"""docs/walkthrough.md quotes what the bot really writes, from real torch in a real sandbox."""

from reprobot import config
from reprobot_core import formats
from reprobot_runner.job import run_job
from tests.support.github_server import GitHub
from tests.support.manual import as_quoted, blocks, page, quotes
from tests.support.workflow import Workflow, shown


def test_the_page_quotes_the_comment_after_each_step(tmp_path):
    text = page("docs/walkthrough.md")
    first_config, later_config = blocks(text, "yaml")
    report, reply, approval, outcome = blocks(text, "markdown")
    title, _, body = report.removeprefix("# ").partition("\n")
    comments, labels = [], []

    def play(delivery):
        run = workflow.start(delivery)
        for _ in run.jobs["cpu"]:
            results = run_job(run.plan(), "cpu", lambda results: None, lambda news: None)
            run.results_file("cpu").write_bytes(formats.dump(results))
        assert (run.planned.code, run.report("cpu").code) == (0, 0)
        comments.append(as_quoted(shown(issue)))
        labels.append(sorted(issue.labels))

    with GitHub().serving() as github:
        workflow = Workflow(github, tmp_path)
        github.files[config.PATH] = first_config.encode()
        issue = github.add_issue(body, title=title)
        play(github.opened(issue))
        play(github.comment(issue, reply))
        play(github.comment(issue, approval, "maintainer"))
        play(github.comment(issue, outcome, "maintainer"))
        github.files[config.PATH] = later_config.encode()
        play(github.schedule())

    assert quotes(text) == comments, "The bot now writes:\n\n" + "\n\n----\n\n".join(comments)
    assert labels == [
        ["repro: needs-repro"],
        [],
        ["repro: reproduced"],
        ["repro: reproduced", "triage: bug"],
        ["repro: fixed", "triage: bug"],
    ]
