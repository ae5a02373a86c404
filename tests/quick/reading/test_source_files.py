"""Files that are no UTF-8, and files that are a bare Python script."""

import pytest

from reprobot.reading import read
from reprobot.reading.limits import MOST_CHARACTERS
from reprobot.source import load
from reprobot_core.errors import Fault
from tests.support.reading import SCRIPT


@pytest.fixture
def saved(tmp_path):
    def save(name, data):
        (tmp_path / name).write_bytes(data)
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize(("encoding", "byte"), [("cp1252", "0xe9"), ("gbk", "0xa8")])
def test_another_encoding_is_refused_with_its_line(saved, encoding, byte):
    with pytest.raises(Fault, match=rf"issue\.md, line 3: the byte {byte} is not UTF-8.*Windows-1252"):
        load(saved("issue.md", "# Title\r\n\r\nCaf\xe9 au lait".encode(encoding)))


@pytest.mark.parametrize("padding", ["", "a", "aa"])
def test_a_file_past_the_limit_is_too_long_wherever_it_is_cut(saved, padding):
    report = read(load(saved("issue.md", (padding + "\u4e2d" * 2 * MOST_CHARACTERS).encode())))
    assert [missing.kind for missing in report.missing] == ["size"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "script",
    [
        f"# Feature request: is this a question?\n{SCRIPT}",
        f'"""Run it so:\n\n```\npython bug.py\n```\n\n`````\n"""\n{SCRIPT}',
        f"#!/usr/bin/env python\n{SCRIPT}print('```caf\xe9```')\n",
    ],
)
def test_a_python_file_is_the_script(saved, script, encoding):
    thread = load(saved("bug.py", script.replace("\n", "\r\n").encode(encoding)))
    report = read(thread)
    assert (thread.title, report.status, report.bare_script) == ("", "runnable", True)
    assert [found.source for found in report.scripts] == [script]


def test_issue_text_is_no_bare_script(saved):
    assert not read(load(saved("bug.md", SCRIPT.encode()))).bare_script


def test_a_no_break_space_may_follow_the_titles_hash(tmp_path):
    (path := tmp_path / "issue.md").write_text("#\xa0flip is wrong\n\nSee below.", encoding="utf-8")
    assert load(str(path)).title == "flip is wrong"
