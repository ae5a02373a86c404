"""`reprobot sweep FOLDER`, with runs made by hand in place of a sandbox's."""

import json
import os
import re
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import pytest

from reprobot.cli import main, sweep, sweep_progress
from reprobot_core.formats import plan_hash
from reprobot_core.results import Build, CellResult, Results
from tests.support.runs import MESSAGE, bad, ran

REPORT = (
    f"# Folding fails\n```python\nimport torch\ntorch.fold(torch.ones(2))\n```\n```\nRuntimeError: {MESSAGE}\n```\n"
)
NO_CODE = "# It crashes\nMy training crashes with a RuntimeError after some hours."
FLAGS = ["--torch", "2.4.1,2.13.0", "--device", "cpu"]


class Sweeps:
    def __init__(self, root):
        self.folder, self.out, self.runs, self.failure = root / "reports", root / "out", [], None
        self.folder.mkdir()

    def add(self, name, text=REPORT):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def run_one(self, plan, say, machine):
        """Show the bug on 2.4.1 alone. A script that says `trip` meets `failure`."""
        source = plan.report.scripts[0].source if plan.cells else ""
        self.runs += [source] * bool(source)
        if self.failure and "trip" in source:
            raise self.failure
        builds = tuple(Build(target.name, target.name, "3.11.9", "conda-forge") for target in plan.targets)
        cells = tuple(CellResult(cell, (bad() if cell.torch == "2.4.1" else ran(),)) for cell in plan.cells)
        return [Results(plan_hash(plan), "cpu", "bubblewrap", builds, cells, complete=True)] if cells else []

    def __call__(self, *flags, code=0):
        self.runs = []
        assert main(["sweep", str(self.folder), "--out", str(self.out), *(flags or FLAGS)]) == code
        return self.verdicts

    @property
    def listed(self):
        return json.loads((self.out / "issues.json").read_text())

    @property
    def verdicts(self):
        return {issue["name"]: issue["verdict"] for issue in self.listed}

    @property
    def page(self):
        return (self.out / "index.html").read_text()


@pytest.fixture
def sweeps(tmp_path, monkeypatch):
    sweeps = Sweeps(tmp_path)
    monkeypatch.setattr(sweep, "_run", sweeps.run_one)
    monkeypatch.setattr("reprobot.cli.local.known_releases", lambda sources: ())
    monkeypatch.setattr("reprobot_runner.sandboxes.cgroups.cores", lambda: 1)
    monkeypatch.setenv("GITHUB_API_URL", "no request may be sent")
    return sweeps


def tripping():
    return REPORT.replace("import torch", "import torch; trip = 1")


def test_it_lists_each_report_by_its_stem(sweeps, capsys):
    for name, text in {"a.md": REPORT, "b.TXT": NO_CODE, "shot.png": "", ".notes.md": REPORT}.items():
        sweeps.add(name, text)
    (sweeps.folder / "old.md").mkdir()
    assert sweeps() == {"a": "fixed", "b": "needs-repro"}
    first = sweeps.listed[0]
    assert (first["duplicates"], first["title"], first["url"]) == ([], "Folding fails", "../reports/a.md")
    assert first["versions"] == {"2.4.1": "reproduced", "2.13.0": "clean"}
    said = capsys.readouterr().err
    assert "[1 of 2] a: fixed (under a minute left)\n[2 of 2] b: needs-repro\n" in said
    assert "2 of the folder's entries" in said


def test_two_reports_of_one_bug_name_each_other(sweeps):
    sweeps.add("a.md")
    sweeps.add("b.md", REPORT.replace("ones(2)", "zeros(3, 3)"))
    sweeps.add("c.md", NO_CODE)
    sweeps()
    assert [issue["duplicates"] for issue in sweeps.listed] == [["b"], ["a"], []]


def test_as_many_reports_run_at_once_as_the_config_allows(sweeps, monkeypatch, tmp_path):
    together, running, most = threading.Barrier(2, timeout=20), set(), []

    def run_in_pairs(plan, *rest):
        running.add(id(plan))
        together.wait()
        most.append(len(running))
        running.remove(id(plan))
        return sweeps.run_one(plan, *rest)

    monkeypatch.setattr(sweep, "_run", run_in_pairs)
    (tmp_path / "config.yml").write_text("run: {parallel: 2}")
    for name in "abcd":
        sweeps.add(f"{name}.md")
    assert sweeps(*FLAGS, "--config", str(tmp_path / "config.yml")) == dict.fromkeys("abcd", "fixed")
    assert max(most) == 2


def test_only_what_has_changed_runs_again(sweeps):
    for name in "abc":
        sweeps.add(f"{name}.md")
    sweeps()
    os.utime(sweeps.folder / "a.md")
    assert (len(sweeps()), sweeps.runs) == (3, [])
    sweeps.add("b.md", tripping())
    (sweeps.folder / "c.md").unlink()
    assert list(sweeps()) == ["a", "b"]
    assert ["trip" in source for source in sweeps.runs] == [True]
    assert sweeps("--torch", "2.4.1", "--device", "cpu") == {"a": "reproduced", "b": "reproduced"}


def test_a_folder_that_has_moved_keeps_its_answers_and_gets_new_links(sweeps):
    sweeps.add("a.md")
    sweeps()
    sweeps.folder = sweeps.folder.rename(sweeps.folder.with_name("moved here"))
    sweeps()
    assert (sweeps.listed[0]["url"], sweeps.runs) == ("../moved%20here/a.md", [])
    assert "Fixed: gone" in sweeps.page


def test_an_answer_to_an_older_text_is_not_shown(sweeps):
    sweeps.add("a.md")
    sweeps.add("b.md")
    sweeps()
    assert sweeps("--torch", "2.4.1", "--device", "cpu", "--issues", "1") == {"a": "reproduced"}
    assert "1 of the folder&#39;s 2 reports have not run yet" in sweeps.page
    assert (sweeps(), len(sweeps.runs)) == ({"a": "fixed", "b": "fixed"}, 1)


@pytest.mark.parametrize("failure", [RecursionError("too deep"), MemoryError(), OSError(24, "Too many open files")])
def test_a_report_that_crashes_it_is_an_error_and_is_tried_again(sweeps, failure):
    sweeps.add("a.md", tripping())
    sweeps.add("b.md")
    sweeps.failure = failure
    assert sweeps() == {"a": "error", "b": "fixed"}
    assert f"It crashed reprobot with {type(failure).__name__}" in sweeps.page
    sweeps.failure = None
    assert (sweeps(), len(sweeps.runs)) == ({"a": "fixed", "b": "fixed"}, 1)


def test_a_file_that_cannot_be_read_is_an_error_that_names_the_cause(sweeps):
    sweeps.add("latin.md", "café crashes".encode("cp1252"))
    sweeps.add("wide.md", REPORT.replace("\n", "\r\n").encode("utf-16"))
    (sweeps.folder / "link.md").symlink_to("nowhere")
    os.mkfifo(sweeps.folder / "pipe.md")
    assert sweeps() == {"latin": "error", "link": "error", "pipe": "error", "wide": "fixed"}
    assert "Save it as" in sweeps.page
    assert str(sweeps.folder) not in sweeps.page


@pytest.mark.parametrize("interruption", [KeyboardInterrupt(), SystemExit(143)])
def test_an_interrupted_sweep_leaves_a_page_and_carries_on(sweeps, interruption):
    for name, text in {"a.md": REPORT, "b.md": tripping(), "c.md": REPORT}.items():
        sweeps.add(name, text)
    sweeps.failure = interruption
    if isinstance(interruption, SystemExit):
        with pytest.raises(SystemExit):
            sweeps()
    else:
        sweeps(code=130)
    assert sweeps.verdicts == {"a": "fixed"}
    sweeps.failure = None
    assert (len(sweeps()), len(sweeps.runs)) == (3, 2)


def test_a_report_that_kills_the_process_runs_last_next_time(sweeps):
    sweeps.add("a.md", tripping())
    sweeps.add("b.md")
    dying = """
import os, sys
from reprobot.cli import local, main, sweep
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
local.known_releases, sweep._run = lambda sources: (), lambda *_: os._exit(9)
main(sys.argv[1:])
"""
    command = [sys.executable, "-c", dying, "sweep", sweeps.folder, "--out", sweeps.out, *FLAGS]
    assert subprocess.run(command, check=False).returncode == 9
    assert sweeps(*FLAGS, "--issues", "1") == {"b": "fixed"}
    assert sweeps() == {"a": "fixed", "b": "fixed"}


def test_a_damaged_answer_runs_again(sweeps):
    sweeps.add("a.md")
    sweeps()
    (saved,) = (sweeps.out / "answers").glob("*.json")
    saved.write_bytes(saved.read_bytes()[:40])
    assert (sweeps(), len(sweeps.runs)) == ({"a": "fixed"}, 1)


def test_odd_file_names_each_get_a_name_and_a_link(sweeps):
    odd = ["a.md", "a.py", "a.md.txt", "A.md", "v1.2.md", "javascript:x.md", "<b> #1?.md", "ü\n.md", "n" * 252 + ".md"]
    odd.append(os.fsdecode(b"caf\xe9.md"))
    for name in odd:
        sweeps.add(name, NO_CODE)
    names = {"a.md", "a.py", "a.md.txt", "A", "v1.2", "javascript:x", "<b> #1?", "ü\n", "n" * 252, "caf\\xe9"}
    assert set(sweeps()) == names
    assert all(re.fullmatch(r"\.\./reports/[\w.%]+", issue["url"], re.ASCII) for issue in sweeps.listed)


def test_the_page_may_go_into_the_folder_itself(sweeps):
    sweeps.add("a.md")
    sweeps.out = sweeps.folder
    assert sweeps() == sweeps() == {"a": "fixed"}


def test_a_folder_may_look_like_a_repository(sweeps, monkeypatch):
    sweeps.add("a.md")
    monkeypatch.chdir(sweeps.folder.parents[1])
    sweeps.folder = Path(*sweeps.folder.parts[-2:])
    assert sweeps() == {"a": "fixed"}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda sweeps: (sweeps.folder / "a.md").unlink(), "holds no report"),
        (lambda sweeps: setattr(sweeps, "folder", sweeps.folder / "a.md"), "is no folder"),
        (lambda sweeps: sweeps.out.touch(), "Name another folder with --out"),
        (lambda sweeps: ["--torch", "two"], "two"),
    ],
)
def test_a_mistake_in_the_command_stops_it_before_any_run(sweeps, capsys, change, said):
    sweeps.add("a.md")
    flags = change(sweeps) or FLAGS
    assert main(["sweep", str(sweeps.folder), "--out", str(sweeps.out), *flags]) == 2
    assert said in capsys.readouterr().err
    assert not sweeps.runs


def test_memory_does_not_grow_with_the_reports_or_their_comments(sweeps):
    def peak(count):
        for number in range(count):
            sweeps.add(f"{number}.md", REPORT.replace("import torch", f"import torch  # {number} {'long ' * 3000}"))
        sweeps()
        tracemalloc.start()
        try:
            sweeps()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    few = peak(2)
    assert (peak(42) - few) / 40 < 3000
    assert len(sweeps.page) > 42 * 15_000


@pytest.mark.parametrize(
    ("seconds", "said"), [(59, "under a minute"), (200, "about 3 min"), (3599, "about 1 h 0 min"), (9000, "2 h 30 min")]
)
def test_the_time_left_is_rounded(seconds, said):
    assert said in sweep_progress.time_left(seconds)


def test_the_time_left_follows_the_pace_so_far(monkeypatch, capsys):
    monkeypatch.setattr(sweep_progress, "monotonic", iter([0, 30, 120]).__next__)
    with sweep_progress.SweepProgress(11) as progress:
        progress.finish("a", "fixed")
        progress.finish("::error::\x1b[2J", "fixed")
    assert capsys.readouterr().err.splitlines() == [
        "[1 of 11] a: fixed (about 5 min left)",
        "[2 of 11] ::error::: fixed (about 9 min left)",
    ]
