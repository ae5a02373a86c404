"""Finds a slash command in a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

_NAMES = "rerun|bisect|minimize|triage"
_CANDIDATE = re.compile(rf"(?im)^ {{0,3}}/(?:{_NAMES})(?!\S).*")
_COMMAND = re.compile(rf"(?i)/({_NAMES})(?!\S)(.*)")
_QUOTING_TAG = re.compile(r"(?i)<(/?)(?:blockquote|code|pre)\b")
# Inline parsing can take quadratic time, and a paragraph longer than this is prose.
_LONGEST_PARAGRAPH = 2000

_BLOCKS = MarkdownIt("commonmark").disable("inline")
_INLINE = MarkdownIt("commonmark").disable(["link", "image", "emphasis"])


@dataclass(frozen=True)
class Command:
    name: str
    words: tuple[str, ...] = ()
    # The rest of the comment, if there is a code block in it.
    code: str = ""

    @property
    def runs(self) -> bool:
        return self.name != "triage"


@lru_cache(maxsize=256)
def find_command(body: str) -> Command | None:
    """The first one that starts a line of plain text: not one in a quote, a list, code or an HTML comment."""
    body = body.replace("\r\n", "\n")
    if not _CANDIDATE.search(body):
        return None
    blocks = _BLOCKS.parse(body)
    for line in _plain_lines(blocks):
        if found := _COMMAND.match(line):
            has_code = any(block.type in ("fence", "code_block") and block.level == 0 for block in blocks)
            return Command(found[1].lower(), tuple(found[2].split()), _CANDIDATE.sub("", body) if has_code else "")
    return None


def _plain_lines(blocks: list[Token]) -> Iterator[str]:
    depth = 0
    line = ""
    for token in _flattened(blocks):
        if token.type in ("html_block", "html_inline"):
            for closing in _QUOTING_TAG.findall(token.content):
                depth = max(depth + (-1 if closing else 1), 0)
        elif token.type in ("softbreak", "hardbreak", "paragraph_close", "heading_close"):
            yield line
            line = ""
        elif depth == 0 and (token.type == "text" or (line and token.type == "code_inline")):
            line += token.content
        elif token.type == "code_inline":
            line = "`"


def _flattened(blocks: list[Token]) -> Iterator[Token]:
    for block in blocks:
        if block.type != "inline":
            yield block
        elif block.level == 1 and len(block.content) <= _LONGEST_PARAGRAPH:
            yield from _INLINE.parseInline(block.content)[0].children or ()
