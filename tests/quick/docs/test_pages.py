"""The manual's links lead somewhere, and its examples of the config are valid."""

import re
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from markdown_it import MarkdownIt

from reprobot import config
from reprobot.templates import files
from tests.support.manual import ROOT, blocks, page

PAGES = sorted(str(path.relative_to(ROOT)) for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")))


def tokens(path):
    return MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))


def links(path):
    spans = [span for token in tokens(path) for span in token.children or ()]
    targets = [urlsplit(span.attrs["href"]) for span in spans if span.type == "link_open"]
    return [target for target in targets if not target.scheme]


def anchors(path):
    found = tokens(path)
    headings = [found[place + 1].content for place, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(path):
    def resolves(link):
        target = path.parent / unquote(link.path) if link.path else path
        return target.exists() and (not link.fragment or link.fragment in anchors(target))

    return [link.geturl() for link in links(path) if not resolves(link)]


@pytest.mark.parametrize("name", PAGES)
def test_every_relative_link_and_anchor_resolves(name):
    assert broken_links(ROOT / name) == []


def test_a_missing_file_or_anchor_is_found(tmp_path):
    (tmp_path / "a.md").write_text("# It's `so`\n\n[1](#its-so) [2](a.md#gone)\n\n| [3](b.md) |\n|---|\n")
    assert broken_links(tmp_path / "a.md") == ["a.md#gone", "b.md"]


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {link.path for link in links(ROOT / "README.md")} == {"README.md"}


def test_every_example_of_the_config_is_valid():
    examples = [
        block
        for name in PAGES
        for block in blocks(page(name), "yaml")
        if re.match("runners:|torch:|library:|models:", block)
    ]
    assert examples
    for example in examples:
        config.parse(example.encode(), config.PATH)


def test_the_tutorials_gpu_config_is_the_hosted_one_with_cuda_uncommented():
    (example,) = blocks(page("docs/tutorial.md"), "yaml")
    uncommented = files.config(files.PLACEHOLDER, hosted=True).replace("\n  # ", "\n  ")
    assert yaml.safe_load(example)["runners"] == yaml.safe_load(uncommented)["runners"]
