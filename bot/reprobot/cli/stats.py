"""`reprobot stats`: the bot's verdicts against maintainers' outcomes."""

import argparse
import os

from reprobot import config
from reprobot.conversation import comment
from reprobot.conversation.agreement import Answered, tabulate
from reprobot.github.queries import survey
from reprobot.github.threads import connect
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
    for issue, comments in survey(repository, open_only=False):
        posted = comment.find(comments, settings.bot_login, issue.number)
        if posted and (standing := posted.page.state.standing):
            state = posted.page.state
            answers.append(Answered(issue.number, standing.verdict, state.ruling, state.stated))
    print(printable(tabulate(answers, settings.labels)) if answers else "reprobot has answered no issue there yet.")
    return 0
