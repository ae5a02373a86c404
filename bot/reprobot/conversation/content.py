"""What an issue says, and fingerprints that tell a real change from a typo fix."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace

from reprobot.conversation.commands import find_command
from reprobot.github.records import Comment, Issue
from reprobot.thread import Thread
from reprobot_core.report import Report

IsMaintainer = Callable[[str], bool]


def thread_of(issue: Issue, comments: Iterable[Comment], is_maintainer: IsMaintainer) -> Thread:
    """The replies are the reporter's comments, and the code that maintainers have handed to a command."""
    replies = []
    for comment in comments:
        command = find_command(comment.body)
        by_reporter = comment.user.is_called(issue.user.login)
        if command is None:
            if by_reporter:
                replies.append(comment.body)
        elif command.runs and command.code and (by_reporter or is_maintainer(comment.user.login)):
            replies.append(command.code)
    return Thread(issue.title, issue.body, tuple(replies), issue.labels)


def meaning_digest(report: Report) -> str:
    """Changes with the scripts, the symptoms or what is missing."""
    scripts = [asdict(replace(script, repairs=())) for script in report.scripts]
    return _digest([report.status, scripts, [(missing.kind, missing.what) for missing in report.missing]])


def code_digest(report: Report) -> str:
    """Changes with anything that would be executed. This is what an approval covers."""
    return _digest(
        [
            (s.source, s.name, s.arguments, [asdict(f) for f in s.files], s.variables, s.test_command, s.torchrun)
            for s in report.scripts
        ]
    )


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
