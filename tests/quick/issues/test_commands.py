import re
import time

import cmarkgfm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprobot.config.model import Commands
from reprobot.issues.arguments import UsageError, options_of, original_of
from reprobot.issues.commands import Command, find_command
from reprobot.issues.stated_symptoms import symptom_of
from reprobot.planning.options import Options
from reprobot_core.symptom import StatedSymptom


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
        ("/rerun please, the runner was down", Options()),
        ("/rerun torch=2.9, now that x=3 is on cuda", Options(torch=("2.9",))),
        ("/rerun once more with device=cpu, cuda.", Options(devices=("cpu", "cuda"))),
        ("/bisect 2.4..2.9 please", Options(requested=("bisect",), bisect_range=("2.4", "2.9"))),
        ("/minimize please", Options(requested=("reduce",))),
        (
            '/rerun python=3.12 env=TORCH_LOGS="+dynamo,recompiles" env=OMP_NUM_THREADS=1',
            Options(python_version="3.12", variables=(("TORCH_LOGS", "+dynamo,recompiles"), ("OMP_NUM_THREADS", "1"))),
        ),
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
    with pytest.raises(UsageError):
        options(text)


PIECES = ["torch", "repeat", "=", ",", " ", "`", "``", "<img src=x>", "[a](b)", "2.9", "\\", "&lt;", "*", "\n"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(["rerun", "bisect"]), st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_a_mistake_is_quoted_as_text(name, words):
    try:
        options_of(Command(name, tuple(words.split())), Commands())
    except UsageError as mistake:
        html = cmarkgfm.github_flavored_markdown_to_html(str(mistake))
        assert not any(markup in html for markup in ("<a ", "<em", "<img", "raw HTML"))


@pytest.mark.parametrize(
    "piece", ["[", "> ", "*a ", "` ``", "<a ", "- ", "\n", "![[" * 600 + "\n\n"], ids=lambda piece: piece[:3]
)
def test_a_hostile_comment_of_the_greatest_size_is_read_quickly(piece):
    started = time.process_time()
    assert find_command(piece * (65_000 // len(piece)) + "\n\n\n/rerun") is not None
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("/re-run", Command("rerun")),
        ("/rerun!", Command("rerun")),
        ("/minimise", Command("minimize")),
        ("/help", Command("help")),
        ("/reurn torch=2.9", Command("rerun", typo="reurn")),
        ("/symptoms B", Command("symptom", typo="symptoms")),
        ("/tirage bug", Command("triage", typo="tirage")),
        ("/reurn\n/rerun", Command("rerun")),
        *((other, None) for other in ("/run", "/retest", "/reopen", "/assign", "/hold", "/tmp", "/reruns/a.log")),
    ],
)
def test_other_spellings_and_near_misses(body, expected):
    assert find_command(body) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("/rerun cuda", "`name=value`"),
        ("/rerun --torch 2.9", "`name=value`"),
        ("/rerun please with devce=cuda", "`devce` is not an option"),
        ("/rerun TORCH_LOGS=all", "write `env=TORCH_LOGS=all`"),
        ("/rerun env=TORCH_LOGS", "`NAME=VALUE`"),
        ("/rerun env=TORCHDYNAMO_DISABLE=1", "Use `compile=off`"),
        ("/rerun env=TORCH_LOGS=../x", "may hold"),
        ("/rerun python=2.7", "from 3.8 on"),
        *(
            (f"/rerun env={name}=1", f"`{name}` cannot be set")
            for name in ("LD_PRELOAD", "PYTHONPATH", "PATH", "TORCHINDUCTOR_CACHE_DIR", "CUDA_VISIBLE_DEVICES", "CXX")
        ),
    ],
)
def test_a_refused_option_is_explained(text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        options(text)


@pytest.mark.parametrize(
    ("words", "original"),
    [
        ("duplicate of #12", "#12"),
        ("duplicate 12", "#12"),
        ("duplicate: https://github.com/example/other/issues/7#issuecomment-1", "example/other#7"),
        ("duplicate, as of 2.9", ""),
        ("bug #12", ""),
    ],
)
def test_the_original_of_a_duplicate(words, original):
    assert original_of(find_command(f"/triage {words}")) == original


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("/symptom error  <class 'A'>  is not &lt;b\\*", StatedSymptom("error", "<class 'A'>  is not &lt;b\\*")),
        ("Sorry.\n/Symptom OUTPUT `tensor([1., 2.])`\nThanks", StatedSymptom("output", "tensor([1., 2.])")),
        ("/symptom output 'a' is not 'b'", StatedSymptom("output", "'a' is not 'b'")),
        ("/symptom output\n```\nnan\n```", StatedSymptom("output", "nan")),
        ("/symptom reset", None),
    ],
)
def test_a_symptoms_text_is_taken_as_typed(body, expected):
    assert symptom_of(find_command(body), None, "")[0] == expected
    assert find_command(body).code == ""


@pytest.mark.parametrize("body", ["/symptom", "/symptom error", "/symptom crash", f"/symptom error {'x' * 601}"])
def test_a_symptom_that_says_too_little_or_too_much_is_refused(body):
    with pytest.raises(UsageError):
        symptom_of(find_command(body), None, "")
