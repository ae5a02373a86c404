"""Fetches the report that a command line names: issue text, a Python script or `owner/repo#123`."""

import codecs
import json
import re
import sys
from pathlib import Path

from reprobot.reading.limits import MOST_CHARACTERS
from reprobot.thread import Thread
from reprobot_core.errors import Fault

_ISSUE = re.compile(r"([\w.-]+/[\w.-]+)#([0-9]{1,10})")
_ISSUE_URL = re.compile(r"https://github\.com/([\w.-]+/[\w.-]+)/issues/([0-9]{1,10})/?(?:#\S*)?")
_TITLE = re.compile(r"\s*+#[^\S\r\n]+([^\r\n]*)")
# Enough that, in any encoding, a longer file still decodes to more than the reader's limit.
_MOST_BYTES = 4 * (MOST_CHARACTERS + 1024)


def load(source: str) -> Thread:
    if source == "-":
        return _thread(_decode(sys.stdin.buffer.read(_MOST_BYTES), "Standard input"))
    issue = _ISSUE.fullmatch(source) or _ISSUE_URL.fullmatch(source)
    try:
        with Path(source).open("rb") as file:
            text = _decode(file.read(_MOST_BYTES), source)
        return _script_thread(text) if Path(source).suffix.lower() == ".py" else _thread(text)
    except OSError as error:
        if issue is None:
            raise Fault(
                f"Cannot read {source}: {error.strerror}",
                "Give a file of issue text or a Python script, `-` for standard input, or `owner/repo#123`.",
            ) from None
    # Imported late: PyGithub takes longer to load than a whole `extract` of a file.
    from reprobot.github_source import fetch_thread

    return fetch_thread(issue[1], int(issue[2]))


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return _decode(file.read(_MOST_BYTES), str(path))
    except OSError as error:
        raise Fault(f"Cannot read {path}: {error.strerror}", "Check the path.") from None


def _decode(data: bytes, name: str) -> str:
    """Return the text of UTF-8, UTF-16 or UTF-32 data. Any other encoding is refused, since a guess can change code."""
    encoding = json.detect_encoding(data)
    try:
        # Data that was cut at the limit may end in the middle of a character.
        return codecs.getincrementaldecoder(encoding)().decode(data, final=len(data) < _MOST_BYTES)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, errors="replace").count("\n") + 1
        raise Fault(
            f"{name}, line {line}: the byte {error.object[error.start]:#04x} is not {error.encoding.upper()}, "
            "so the text has another encoding, such as Windows-1252",
            "Save it as UTF-8.",
        ) from None


def _script_thread(script: str) -> Thread:
    """Return a thread that holds the script alone, in a fence longer than any run of backticks in it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", script))])
    return Thread("", f"{fence}python\n{script}\n{fence}", bare_script=True)


def _thread(text: str) -> Thread:
    title = _TITLE.match(text)
    if title is None:
        return Thread("", text)
    return Thread(title[1].strip(), text[title.end() :].lstrip("\r\n"))
