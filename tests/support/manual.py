"""Takes code blocks and quoted comments out of the manual's pages."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(text, language):
    return [token.content for token in MarkdownIt().parse(text) if token.type == "fence" and token.info == language]


def quotes(text):
    return [re.sub(r"(?m)^> ?", "", quote).strip() for quote in re.findall(r"(?m)(?:^>.*\n)+", text)]


def as_quoted(comment):
    """Return a comment as the manual shows it: with only the titles of folds, and no marker or link to the stand-in."""
    text = re.sub(r"(?s)<details[^>]*>\s*<summary>(.*?)</summary>.*?</details>", r"▸ \1", comment)
    text = re.sub(r"\[([^]]*)\]\(https://gh\.localhost/[^)]*\)", r"\1", text)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"<!--.*?-->", "", text)).strip()
