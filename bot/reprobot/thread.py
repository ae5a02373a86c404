"""An issue's text, wherever it came from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thread:
    title: str
    body: str
    # Later comments that may hold a script, oldest first: the reporter's own, or a `/rerun` with a code block.
    replies: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    # The day on which the issue was opened, as YYYY-MM-DD; empty for a file.
    date: str = ""
    # The source was a Python file, not an issue: `body` is its text in one fence, and nothing else.
    bare_script: bool = False
