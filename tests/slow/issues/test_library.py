"""Commands and the sweep on a library's repository, with runs that a rule makes up."""

from dataclasses import replace

import pytest

from tests.support import library
from tests.support.runs import error, ran
from tests.support.wheel_index import serving, wheel
from tests.support.workflow import configure, replies, shown


@pytest.fixture
def index(monkeypatch, tmp_path):
    with serving() as served:
        served.add(*library.WHEELS)
        monkeypatch.setenv("UV_DEFAULT_INDEX", served.url)
        monkeypatch.setenv("REPROBOT_CACHE", str(tmp_path / "cache"))
        yield served


def failing_on(*versions):
    clean = ran(reached=(1, 2, 4))
    return lambda cell: (
        replace(clean, raised=(error(message=library.EMPTY, line=4),)) if cell.library in versions else clean
    )


@pytest.fixture
def issue(github, bot, index):
    configure(github, versions=("2.6.0",), library={"name": library.NAME})
    issue = github.add_issue(library.report("total(torch.empty(0))", library.EMPTY))
    run = bot.play(github.opened(issue), failing_on("1.1.0", "main"))
    assert run.plan().library.git.startswith("https://gh.localhost/")
    assert "**Reproduced on tallykit 1.1.0 and main.**" in shown(issue)
    return issue


def test_a_rerun_adds_its_versions_to_the_matrix(github, bot, issue):
    run = bot.play(github.comment(issue, "/rerun library=1.0, main", "maintainer"), failing_on("main"))
    assert [cell.library for cell in run.plan().cells] == ["1.0.0", "main"]
    assert issue.labels == ["repro: regression"]
    bot.play(github.comment(issue, "/rerun library=../elsewhere", "maintainer"))
    assert "is not a release of the library" in replies(issue)[-1]


def test_a_clean_run_on_another_torch_is_no_fix(github, bot, issue):
    bot.play(github.comment(issue, "/rerun torch=2.8.0 library=main", "maintainer"), failing_on())
    assert issue.labels == ["repro: reproduced"]


def test_the_sweep_tries_each_new_release_once(github, bot, issue, index, tmp_path):
    assert bot.play(github.schedule()).issues == []
    for version, failing, label in (("1.2.0", "1.2.0", "repro: reproduced"), ("1.3.0", "", "repro: fixed")):
        index.add(wheel(library.NAME, version))
        next((tmp_path / "cache/releases").glob("tallykit-*")).unlink()
        run = bot.play(github.schedule(), failing_on("1.1.0", failing))
        assert [(cell.library, cell.torch) for cell in run.plan().cells] == [("1.1.0", "2.6.0"), (version, "2.6.0")]
        assert issue.labels == [label]
        assert bot.play(github.schedule()).issues == []
    assert "Fixed" in shown(issue)
