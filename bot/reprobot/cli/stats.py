"""`reprobot stats`: compares the bot's verdicts with maintainers' outcomes."""

import argparse
import os

from reprobot import config
from reprobot.github.graphql import fetch_issues, list_issues
from reprobot.github_source import connect
from reprobot.issues import bot_comment
from reprobot.issues.agreement import AnsweredIssue, tabulate
from reprobot_core.errors import Fault
from reprobot_core.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repository", metavar="OWNER/REPO")


def run(arguments: argparse.Namespace) -> int:
    repository = connect(arguments.repository)
    if not os.environ.get("GITHUB_TOKEN"):
        raise Fault("GitHub answers this query only with a token", "Set GITHUB_TOKEN; reading issues is enough.")
    settings = config.parse(repository.file(config.PATH) or b"", config.PATH)
    answers = []
    commented = [issue.number for issue in list_issues(repository, open_only=False) if issue.first_commenters]
    for issue, comments in fetch_issues(repository, commented):
        posted = bot_comment.find(comments, settings.bot_login, issue.number)
        if posted and (current := posted.content.state.current):
            state = posted.content.state
            answers.append(AnsweredIssue(issue.number, current.verdict, state.triage, state.stated))
    print(printable(tabulate(answers, settings.labels)) if answers else "reprobot has answered no issue there yet.")
    return 0
