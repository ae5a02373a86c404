import time

import cmarkgfm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprobot.config.model import Commands
from reprobot.conversation.arguments import Mistyped, options_of
from reprobot.conversation.commands import Command, find_command
from reprobot.planning.options import Options


def options(text):
    return options_of(find_command(text), Commands())


@pytest.mark.parametrize(
    "body",
    [
        "/rerun",
        "  /Rerun  \r\n",
        "I fixed the import.\r\n/rerun\r\nThanks!",
        "> an earlier remark\n\n/rerun",
        "<blockquote>a remark</blockquote>\n\n/rerun",
        "<!-- a template's hint -->\n/rerun",
    ],
)
def test_a_command_starts_a_line(body):
    assert find_command(body) == Command("rerun")


@pytest.mark.parametrize(
    "body",
    [
        "Try /rerun",
        "/rerunning it now",
        "/rerun/logs is the folder",
        "`/rerun`",
        "\\/rerun",
        "`a span that\n/rerun\ngoes on`",
        "> /rerun",
        "> a quote that\n/rerun",
        "- /rerun",
        "- an item\n  /rerun",
        "    /rerun",
        "```\n/rerun\n```",
        "~~~\n/rerun",
        "<pre>\n/rerun\n</pre>",
        "See <code>\n/rerun\n</code>",
        "<blockquote>\n\n/rerun\n\n</blockquote>",
        "<!--\n/rerun\n-->",
    ],
)
def test_one_that_is_quoted_or_in_code_does_not_count(body):
    assert find_command(body) is None


def test_a_code_block_comes_with_the_command():
    command = find_command("/rerun repeat=2\n```python\nprint(1)\n```")
    assert command == Command("rerun", ("repeat=2",), "\n```python\nprint(1)\n```")
    assert find_command("> ```\n> quoted()\n> ```\n\n/rerun").code == ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/rerun torch=2.10, v2.9.1 torch=nightly", Options(torch=("2.10", "2.9.1", "nightly"))),
        ("/rerun Device = CUDA tf32=`off`", Options(devices=("cuda",), tf32=("off",))),
        ("/rerun compile=aot_eager,aot_eager repeat=50", Options(compile=("aot_eager",), repeat=50)),
        ("/bisect", Options(requested=("bisect",))),
        ("/bisect v2.4...2.9.1", Options(requested=("bisect",), bisect_range=("2.4", "2.9.1"))),
        ("/minimize", Options(requested=("reduce",))),
    ],
)
def test_options(text, expected):
    assert options(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "/rerun torch=https://wheels.localhost/torch.whl",
        "/rerun torch=../../bin/python",
        "/rerun torch=2.9.1+evil",
        "/rerun torch=2.9;id",
        "/rerun torch=\u0662.\u0669",
        "/rerun torch=requests",
        "/rerun python=/bin/sh",
        "/rerun packages=requests",
        "/rerun torch=",
        "/rerun =",
        "/rerun repeat=0",
        "/rerun repeat=51",
        "/rerun repeat=2 repeat=3",
        "/rerun timeout=901",
        f"/rerun torch={','.join(f'2.{minor}' for minor in range(9))}",
        "/bisect 2.4",
        "/bisect 2.4..nightly",
        "/minimize torch=2.9",
    ],
)
def test_no_option_names_a_url_a_path_or_a_package_or_passes_a_limit(text):
    with pytest.raises(Mistyped):
        options(text)


PIECES = ["torch", "repeat", "=", ",", " ", "`", "``", "<img src=x>", "[a](b)", "2.9", "\\", "&lt;", "*", "\n"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(["rerun", "bisect"]), st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_a_mistake_is_quoted_as_text(name, words):
    try:
        options_of(Command(name, tuple(words.split())), Commands())
    except Mistyped as mistake:
        html = cmarkgfm.github_flavored_markdown_to_html(str(mistake))
        assert not any(markup in html for markup in ("<a ", "<em", "<img", "raw HTML"))


@pytest.mark.parametrize(
    "piece", ["[", "> ", "*a ", "` ``", "<a ", "- ", "\n", "![[" * 600 + "\n\n"], ids=lambda piece: piece[:3]
)
def test_a_hostile_comment_of_the_greatest_size_is_read_quickly(piece):
    started = time.process_time()
    assert find_command(piece * (65_000 // len(piece)) + "\n\n\n/rerun") is not None
    assert time.process_time() - started < 2
