"""Whatever a script prints or is named stays text, as GitHub's own renderer sees it."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options
from hypothesis import given, settings
from hypothesis import strategies as st

from reprobot.judging.judge import judge
from reprobot.rendering.comment import MOST_CHARACTERS, CommentExtras, render
from reprobot_core.observation import Conditions
from reprobot_core.plan import Plan
from reprobot_core.report import File, Missing, Need, Report, Script
from reprobot_core.results import Build, Problem, Reduction
from reprobot_core.symptom import Symptom
from reprobot_core.text import printable, quote
from tests.support.runs import FAILING, bad, cell, error, matrix, ran

PIECES = [
    *("`", "```", "`" * 90, "~~~", "\n", "\r", "\n\n", "|", "\\", " ", "    ", "\x00", "\x1b[2J", "\u2028", "\ud800"),
    *(
        "@canary",
        "canary#1",
        "![canary](x)",
        "<img src=canary>",
        "<!-- canary -->",
        "</details>",
        "http://canary.invalid",
    ),
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map(lambda parts: "".join(parts) + "canary")
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.exposed, self._in_code = [], [], 0
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._in_code += tag == "code"
        self.exposed += [value or "" for _, value in attributes]

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")
        self._in_code -= tag == "code"

    def handle_data(self, data):
        self.exposed += [] if self._in_code else [data]

    handle_comment = handle_data


def comments(text, runners):
    """Every kind of comment, with `text` wherever a report or its script fills in, and `runners` for a runner's."""
    symptom = Symptom("exception", text, text, (text,), (text,))
    script = Script(
        text, symptom, text, (text,), (File(text, text),), ((text, text),), repairs=(f"added {quote(text, 80)}",)
    )
    run = ran(text, error(text, text), conditions=Conditions(text, 1), signal=text)
    runs = {"2.8.0": run, "2.9.1": Problem("error", runners), cell("2.8.0", compile="off"): Problem("skipped", runners)}
    plan, (results,) = matrix(
        runs, replace(script, symptom=replace(symptom, name="", message="")), text, others=(script,)
    )
    builds = (Build("2.8.0", text, text, text, text),)
    results = replace(results, sandbox=text, builds=builds, caveats=(runners,), abandoned=(("bisect", runners),))
    yield plan, [replace(results, reduction=Reduction(cell("2.8.0"), text, run))]
    for kind in ("exception", "signal", "output", "warning", "non-finite"):
        yield matrix({"2.8.0": run}, replace(script, symptom=replace(symptom, kind=kind)))
    yield Plan(Report("needs-repro", (script,), (Missing("name", text, 1), Missing("file", text)))), []
    yield Plan(Report("unsupported", needs=(Need("package", text), Need("device", text)))), []


@seeded
@given(hostile)
def test_a_strangers_text_never_leaves_its_code_span_or_fence(text):
    for plan, results in comments(text.encode(errors="replace").decode(), "The disk is full."):
        page = Page(render(plan, results, judge(plan, results)))
        assert "canary" not in "".join(page.exposed)
        assert "img" not in page.tags
        assert page.tags.count("details") == page.tags.count("/details")
        assert page.tags[-2:] == ["/sub", "/p"]


@seeded
@given(hostile)
def test_a_runners_sentence_is_plain_type_and_cannot_mention_link_or_close(text):
    plan, results = next(comments("text", f"It failed: {text.encode(errors='replace').decode()}"))
    page = Page(render(plan, results, judge(plan, results)))
    assert "It failed" in "".join(page.exposed)
    assert not re.search(r"[@<=/]canary|canary[#.]\w|\[canary", "".join(page.exposed))
    assert not {"img", "a"} & set(page.tags)
    assert page.tags.count("details") == page.tags.count("/details")


def test_a_comment_always_fits_and_keeps_the_verdict_and_the_table():
    huge = "語" * 70_000
    script = replace(FAILING, source=huge, files=tuple(File(f"{n}.py", huge) for n in range(5)), repairs=(huge,) * 40)
    plan, results = matrix({f"2.{minor}.0": replace(bad(), output=huge) for minor in range(30)}, script)
    comment = render(plan, results, judge(plan, results), CommentExtras(run_url="http://127.0.0.1/run", reserve=20_000))
    assert len(comment.encode()) <= MOST_CHARACTERS - 20_000
    assert comment.startswith("**Reproduced")
    assert "| 2.0.0 to 2.29.0 (30 tried) | ❌ reproduced |" in comment
    assert "has the rest as an artifact" in comment


def test_one_request_names_everything_and_shows_the_script_so_far():
    missing = (
        Missing("name", "net", 3),
        Missing("name", "batch", 4),
        Missing("file", "w.pt"),
        Missing("link", "a link"),
    )
    plan = Plan(Report("needs-repro", (Script("net(batch)\n"),), missing))
    asked, _, folded = render(plan, [], judge(plan, [])).partition("<details")
    assert all(words in asked for words in ("`net` (line 3) and `batch` (line 4)", "`w.pt`", "Links are not followed"))
    assert "net(batch)" in folded


def test_a_report_that_is_no_bug_gets_no_comment():
    plan = Plan(Report("not-applicable"))
    assert render(plan, [], judge(plan, [])) == ""


@seeded
@given(st.lists(st.sampled_from([*PIECES, "::", ":", "::error::", "##[", "#", "[", "\x9b", "\x85"])).map("".join))
def test_printed_text_is_no_workflow_command_and_no_escape_sequence(text):
    shown = printable(text)
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in shown.splitlines())
    assert all(character in "\n\t" or character.isprintable() for character in shown)
