"""Finds a slash command in a comment."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

NAMES = ("rerun", "bisect", "minimize", "test", "symptom", "triage", "help")

_SPELLINGS = {**{name: name for name in NAMES}, "re-run": "rerun", "minimise": "minimize"}
_WORD = rf"/({'|'.join(_SPELLINGS)})[.,:!]?(?!\S)(.*)"
_CANDIDATE = re.compile(rf"(?im)^ {{0,3}}{_WORD}")
_COMMAND = re.compile(rf"(?i){_WORD}")
_OPENING_WORD = re.compile(r"(?i)\s*/([a-z_-]{3,12})[.,:!]?(?!\S)")
# Near enough for two swapped letters, and too far for other bots' commands, such as `/run` and `/retest`.
_LIKENESS = 0.8
_QUOTING_TAG = re.compile(r"(?i)<(/?)(?:blockquote|code|pre)\b")
# Inline parsing can take quadratic time, and a paragraph longer than this is prose.
_LONGEST_PARAGRAPH = 2000

_BLOCKS = MarkdownIt("commonmark").disable("inline")
_INLINE = MarkdownIt("commonmark").disable(["link", "image", "emphasis"])


@dataclass(frozen=True)
class Command:
    name: str
    words: tuple[str, ...] = ()
    # For a command that takes a script: the rest of the comment, if there is a code block in it.
    code: str = ""
    # The word that was typed, if it only resembles `name`. Such a command is answered and not carried out.
    typo: str = ""
    # The rest of the command's line before Markdown is applied, and the text of the comment's first code block.
    line: str = field(default="", compare=False)
    block: str = field(default="", compare=False)

    @property
    def acts(self) -> bool:
        """Return whether the command asks for more than a reply."""
        return not self.typo and self.name != "help"

    @property
    def runs(self) -> bool:
        return self.acts and self.name != "triage"


@lru_cache(maxsize=256)
def find_command(body: str) -> Command | None:
    """Return the first command that starts a line outside quotes, lists, code and HTML comments."""
    body = body.replace("\r\n", "\n")
    if not _CANDIDATE.search(body):
        return _near_miss(body)
    blocks = _BLOCKS.parse(body)
    for line, paragraph in _plain_lines(blocks):
        if found := _COMMAND.match(line):
            name = _SPELLINGS.get(found[1].lower())
            if name is None:
                continue
            fenced = [one.content for one in blocks if one.type in ("fence", "code_block") and one.level == 0]
            takes_script = name in ("rerun", "bisect", "minimize")
            typed = _CANDIDATE.search(paragraph)
            return Command(
                name,
                tuple(found[2].split()),
                code=_CANDIDATE.sub("", body) if fenced and takes_script else "",
                line=(typed[2] if typed and typed[1] == found[1] else found[2]).strip(),
                block=fenced[0] if fenced else "",
            )
    return _near_miss(body)


def _near_miss(body: str) -> Command | None:
    """Return the command that the comment's first word resembles."""
    opening = _OPENING_WORD.match(body)
    if not opening or opening[1].lower() in _SPELLINGS:
        return None
    # Words that resemble "test", such as `/retest`, are other bots' commands.
    close = difflib.get_close_matches(opening[1].lower(), sorted(_SPELLINGS.keys() - {"test"}), 1, _LIKENESS)
    return Command(_SPELLINGS[close[0]], typo=opening[1]) if close else None


def _plain_lines(blocks: list[Token]) -> Iterator[tuple[str, str]]:
    """Yield each line of plain text, with the source of its paragraph."""
    depth = 0
    line = paragraph = ""
    for token in _flattened(blocks):
        if token.type == "inline":
            paragraph = token.content
        elif token.type in ("html_block", "html_inline"):
            for closing in _QUOTING_TAG.findall(token.content):
                depth = max(depth + (-1 if closing else 1), 0)
        elif token.type in ("softbreak", "hardbreak", "paragraph_close", "heading_close"):
            yield line, paragraph
            line = ""
        elif depth == 0 and (token.type == "text" or (line and token.type == "code_inline")):
            line += token.content
        elif token.type == "code_inline":
            line = "`"


def _flattened(blocks: list[Token]) -> Iterator[Token]:
    for block in blocks:
        yield block
        if block.type == "inline" and block.level == 1 and len(block.content) <= _LONGEST_PARAGRAPH:
            yield from _INLINE.parseInline(block.content)[0].children or ()
