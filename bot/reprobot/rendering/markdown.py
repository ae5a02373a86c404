"""Writes Markdown in which untrusted text stays text: it cannot mention, link, load or close anything."""

import re
from collections.abc import Sequence

from reprobot_core.text import plain, shorten

# cmark-gfm pairs no longer runs of backticks, and takes no notice of longer fences.
_MOST_BACKTICKS = 32
# Anything but a word or a number. Seven hexadecimal digits would link to a commit, and `GH-1` to an issue.
_NOT_PLAIN = re.compile(
    r"(?<!\S)(?!\(?(?![\da-fA-F]{7})(?:[A-Za-z][A-Za-z\d]*+(?:['-][a-z]++)*+|\d[\d.]*+(?:e-?\d++)?)?\)?[.,:;]?(?!\S))\S++"
)
# The folder of a runner's environment, which says nothing to a reader.
_RUNNER_PATH = re.compile(
    r"(?<![\w/.])/[\w./+-]{0,300}?/(?:(?=lib/python3|(?:site|dist)-packages/)|reprobot/v\d+/[\w.+-]++/)"
)


def _delimited(text: str, least: int) -> tuple[str, str]:
    """Return the text, and a run of backticks that is longer than any in it."""
    text = re.sub(f"`{{{_MOST_BACKTICKS}}}(?=`)", lambda run: f"{run[0]} ", text)
    longest = max(map(len, re.findall("`+", text)), default=0)
    return text, "`" * max(least, longest + 1)


def code(text: str, most: int = 200) -> str:
    """Return a code span on one line. Not for table cells, where a `|` ends the cell even inside one."""
    line, ticks = _delimited(shorten(text, most) or " ", 1)
    padding = " " if "`" in line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def sentence(text: str, most: int = 600) -> str:
    """Return a phrase as plain text, with its quotations and all that is not a plain word in code spans."""
    parts = shorten(without_runner_paths(text), most).split("`")
    # Odd parts stood in backticks.
    return "".join(
        code(part, most) if at % 2 else _NOT_PLAIN.sub(lambda found: code(found[0], most), part)
        for at, part in enumerate(parts)
        if part
    )


def fence(text: str, language: str = "text", most: int = 20_000) -> str:
    """Return a code block. Past `most` characters, the middle is cut."""
    text = plain(text).strip("\n")
    if len(text) > most:
        text = f"{text[: most // 2]}\n[… {len(text) - most} characters cut …]\n{text[len(text) - most // 2 :]}"
    text, ticks = _delimited(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def without_runner_paths(text: str) -> str:
    return re.sub(r"…/lib/python3[\w.]*/(?=(?:site|dist)-packages/)", "…/", _RUNNER_PATH.sub("…/", text))


def fold(summary: str, body: str) -> str:
    """Return a collapsed section. Neither argument is escaped, so both must be trusted Markdown."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table. Its cells are not escaped, so all must be trusted Markdown."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def listed(items: Sequence[str], last: str = "and") -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {last} {items[-1]}"
