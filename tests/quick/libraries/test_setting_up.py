"""How a library is named: by `init`, in the config and on the command line. And how its history is read."""

import pytest

from reprobot import config
from reprobot.cli import main
from reprobot_core.errors import Fault
from reprobot_runner.cache.store import Cache
from reprobot_runner.errors import Unavailable
from reprobot_runner.installers import git
from tests.support import library
from tests.support.wheel_index import serving

TRAP = "open('ran', 'w')\n"


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"pyproject.toml": "\ufeff[project]\r\nname = 'my-kit'\r\n"}, "my-kit"),
        ({"pyproject.toml": "[tool.poetry]\nname = 'kit'"}, "kit"),
        ({"pyproject.toml": "[tool.ruff]", "setup.cfg": "[metadata]\nname = kit\ndescription = 100%"}, "kit"),
        ({"pyproject.toml": "[", "setup.py": f"{TRAP}setuptools.setup(name='kit')"}, "kit"),
        ({"setup.py": f"{TRAP}NAME = os.getenv('PACKAGE', 'kit')\nsetup(name=NAME)"}, "kit"),
        ({"setup.py": f"{TRAP}setup(name=about.name)"}, None),
        ({"pyproject.toml": "[project]\nname = 'torch'"}, None),
        ({}, None),
    ],
)
def test_init_fills_the_library_in_and_runs_nothing(files, name, tmp_path, monkeypatch):
    library.write(tmp_path, files)
    monkeypatch.chdir(tmp_path)
    assert main(["init"]) == 0
    written = config.load(tmp_path / config.PATH).library
    assert (written and written.name) == name
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("library: {name: kit==1.0}", "without a version"),
        ("library: {name: torch}", "torch itself is always tested"),
        ("models: {allow: 'https://example.org/gpt2'}", "a model's name on the Hub"),
    ],
)
def test_a_mistake_in_the_config_is_named(text, said):
    with pytest.raises(Fault, match=said):
        config.parse(text.encode(), "reprobot.yml")


def test_an_unknown_name_is_refused_before_anything_runs(tmp_path, monkeypatch, capsys):
    (tmp_path / "issue.md").write_text(library.report("total(torch.empty(0))", library.EMPTY))
    with serving() as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        monkeypatch.setenv("REPROBOT_CACHE", str(tmp_path))
        assert main(["triage", str(tmp_path / "issue.md"), "--library", "talykit"]) == 2
    assert "PyPI has no package called talykit" in capsys.readouterr().err


def test_the_history_follows_the_default_branch_and_counts_a_merge_as_one_commit(tmp_path):
    folder, cache = tmp_path / "repository", Cache(root=tmp_path / "cache")
    commits = library.make_repository(folder)
    with git.fetched(str(folder), "", cache) as history:
        assert history.head == commits["Shorten the docstring"]
    library.git(folder, "checkout", "--quiet", "-b", "patches", "v1.0.0")
    library.git(folder, "commit", "--quiet", "--allow-empty", "-m", "Patch")
    library.git(folder, "tag", "-a", "-m", "Release", "tallykit-1.0.1")
    library.git(folder, "checkout", "--quiet", "trunk")
    library.git(folder, "merge", "--quiet", "--no-ff", "-m", "Merge", "patches")
    with git.fetched(str(folder), "", cache) as history:
        between = history.commits(history.commit_of("1.1.0.post0"), history.head)
        assert [commit.subject for commit in between] == [*list(commits)[3:], "Merge"]
        # A release from a branch of its own is compared from where that branch left.
        between = history.commits(history.commit_of("1.0.1"), history.commit_of("1.1"))
        assert [commit.subject for commit in between] == list(commits)[:4]
        assert history.version_at(history.head) == "1.1.0"
        with pytest.raises(Unavailable, match=r"no tag for 1\.5"):
            history.commit_of("1.5")
