"""`reprobot extract`, and the sources that it reads."""

import io
import json
import subprocess
import sys

import pytest

from reprobot.cli import main
from reprobot.source import load
from reprobot.thread import Thread
from tests.support.reading import environment, fenced


@pytest.fixture
def issue(tmp_path):
    def write(data):
        path = tmp_path / "issue.md"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return str(path)

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_file_in_any_usual_encoding(issue, encoding):
    assert load(issue("# Caf\xe9\r\n\r\nIt \u201cfails\u201d".encode(encoding))) == Thread(
        "Caf\xe9", "It \u201cfails\u201d"
    )


def test_standard_input_without_a_title(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"### Describe the bug")))
    assert load("-") == Thread("", "### Describe the bug")


@pytest.mark.parametrize("source", ["owner/repo#12", "https://github.com/owner/repo/issues/12"])
def test_an_issue_is_fetched(monkeypatch, source):
    monkeypatch.setattr("reprobot.github_source.fetch_thread", lambda name, number: Thread(name, repr(number)))
    assert load(source) == Thread("owner/repo", "12")


def test_a_source_that_cannot_be_read_names_the_remedy(tmp_path, capsys):
    assert main(["extract", str(tmp_path / "absent.md")]) == 2
    assert "absent.md: No such file or directory. Give a file" in capsys.readouterr().err


def test_json(issue, capsys):
    assert main(["extract", "--json", issue(f"# It fails\n{fenced('y = net(torch.ones(1))')}\n{environment()}")]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert {key: answer[key] for key in ("status", "script", "repairs", "missing", "version", "needs")} == {
        "status": "needs-repro",
        "script": "import torch\ny = net(torch.ones(1))\n",
        "repairs": ["added `import torch`"],
        "missing": ["net"],
        "version": "2.6.0",
        "needs": [],
    }
    assert answer["scripts"][0]["symptom"] == answer["symptom"]


def test_the_readable_form_keeps_text_as_text(issue, capsys):
    code = 'import torch\nprint(torch.ones(1), """\n::error::a \x1b[31m""")'
    assert main(["extract", issue(f"{fenced(code)}\n{fenced('KeyError: 1')}")]) == 0
    shown = capsys.readouterr().out
    assert "Status: runnable" in shown
    assert "Symptom: exception: KeyError: 1" in shown
    assert "\x1b" not in shown
    assert "::error" not in shown


def test_it_loads_no_heavy_library(issue):
    program = "import sys; from reprobot.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    command = [sys.executable, "-c", program, "extract", issue(fenced("torch.ones(1)"))]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())
    assert "reprobot.reading" in loaded
    assert not loaded & {"pydantic", "rich", "requests", "github", "yaml", "torch"}
