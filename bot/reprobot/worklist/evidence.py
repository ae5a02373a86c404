"""Turns the bot's comment into HTML. Anyone with write access can edit a comment, so none of it is trusted."""

import re
from dataclasses import dataclass

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup

from reprobot_core.text import plain

_MARKDOWN = MarkdownIt("commonmark").enable("table")
_INLINE = {"strong", "em", "code"}
_BLOCKS = {"p", "br", "pre", "blockquote", "ul", "ol", "li", "details", "summary", "sub", "a"}
_TABLES = {"table", "thead", "tbody", "tr", "th", "td"}
_WHOLE = nh3.Cleaner(
    tags=_INLINE | _BLOCKS | _TABLES,
    attributes={"*": set(), "a": {"href"}},
    # In a packed row, a link must not hold the tag that ends the packing.
    attribute_filter=lambda tag, name, value: None if "<" in value else value,
    url_schemes={"https", "http"},
    url_relative="deny",
)
_ONE_LINE = nh3.Cleaner(tags=_INLINE, attributes={"*": set()})

# These match cleaned HTML, in which a reporter's `<` is escaped.
_FIRST_PARAGRAPH = re.compile(r"<p>(.*?)</p>", re.DOTALL)
_FIRST_LIST = re.compile(r"<ul>(.*?)</ul>", re.DOTALL)
# A link such as "what changed" says nothing in a headline, where it cannot be followed.
_ASIDE_LINK = re.compile(r"; <a [^<]*</a>")
_OUTCOME_CELL = re.compile(r"<td>[^\w\s<&]{1,2} (\w+)")
_TEST_FOLD = "<summary>Regression test</summary>"


@dataclass(frozen=True)
class Evidence:
    headline: Markup
    whole: Markup
    has_test: bool


def evidence_of(comment: str, *, is_request: bool) -> Evidence:
    """Return the comment as HTML. The headline of a request for a script is the list of what it asks for."""
    html = _WHOLE.clean(_MARKDOWN.render(plain(comment)))
    opening = (is_request and _FIRST_LIST.search(html)) or _FIRST_PARAGRAPH.search(html)
    headline = _ONE_LINE.clean(_ASIDE_LINK.sub("", opening[1]) if opening else "").strip()
    lead = "<strong>Asked for:</strong> " * (is_request and bool(headline))
    return Evidence(Markup(lead + headline), Markup(_OUTCOME_CELL.sub(_marked, html)), _TEST_FOLD in html)


def _marked(cell: re.Match[str]) -> str:
    """Return the start of a table's cell with the strip's mark in place of an emoji, which a machine may lack."""
    return f'<td class="mark {cell[1] if cell[1] in ("reproduced", "clean") else "unknown"}">{cell[1]}'


def quoting(text: str) -> Markup:
    """Return a plain sentence as HTML, with what it quotes in backticks as code."""
    parts = enumerate(plain(text).split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in parts)
