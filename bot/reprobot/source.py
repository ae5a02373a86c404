"""Fetches the report that a command line names: a file, standard input or `owner/repo#123`."""

import codecs
import re
import sys
from pathlib import Path

from reprobot.reading.limits import MOST_CHARACTERS
from reprobot.thread import Thread
from reprobot_core.errors import Fault

_ISSUE = re.compile(r"([\w.-]+/[\w.-]+)#([0-9]{1,10})")
_ISSUE_URL = re.compile(r"https://github\.com/([\w.-]+/[\w.-]+)/issues/([0-9]{1,10})/?(?:#\S*)?")
_TITLE = re.compile(r"\s*+#[ \t]+([^\r\n]*)")
# Enough that, in any encoding, a longer file still decodes to more than the reader's limit.
_MOST_BYTES = 4 * (MOST_CHARACTERS + 1024)
# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def load(source: str) -> Thread:
    if source == "-":
        return _thread(_decode(sys.stdin.buffer.read(_MOST_BYTES)))
    issue = _ISSUE.fullmatch(source) or _ISSUE_URL.fullmatch(source)
    try:
        with Path(source).open("rb") as file:
            return _thread(_decode(file.read(_MOST_BYTES)))
    except OSError as error:
        if issue is None:
            raise Fault(
                f"Cannot read {source}: {error.strerror}",
                "Give a file of issue text, `-` for standard input, or `owner/repo#123`.",
            ) from None
    # Imported late: PyGithub takes longer to load than a whole `extract` of a file.
    from reprobot.github.threads import fetch_thread

    return fetch_thread(issue[1], int(issue[2]))


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    sample = data[:400]
    for encoding, high_bytes in (("utf-16-le", sample[1::2]), ("utf-16-be", sample[::2])):
        if high_bytes.count(0) > len(sample) / 3:
            return data.decode(encoding, errors="replace")
    # A byte that is not UTF-8 was most likely saved by Windows; the text around it stays as it is.
    text = data.decode("utf-8-sig", errors="surrogateescape")
    return re.sub("[\udc80-\udcff]+", _as_windows_text, text)


def _as_windows_text(stray: re.Match[str]) -> str:
    return stray[0].encode("utf-8", errors="surrogateescape").decode("cp1252", errors="replace")


def _thread(text: str) -> Thread:
    title = _TITLE.match(text)
    if title is None:
        return Thread("", text)
    return Thread(title[1].strip(), text[title.end() :].lstrip("\r\n"))
