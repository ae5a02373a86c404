import subprocess

import pytest

from reprobot_core import settings
from reprobot_core.errors import Fault
from reprobot_runner.environments.test_trees import provide_tree
from reprobot_runner.errors import Unavailable


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "repository"

    def git(*arguments):
        identity = ["-c", "user.name=maintainer", "-c", "user.email=maintainer@localhost"]
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)

    for name in ("torch/__init__.py", "third_party/big.c", "test/torch/data.txt", "pytest.ini"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    git("init")
    for version in ("2.6.0", "2.8.0"):
        (folder / "test/test_ops.py").write_text(version)
        git("add", ".")
        git("commit", "-m", version)
        git("tag", "-a", "-m", version, f"v{version}")
    return folder


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("version", "release"), [("2.6.0", "2.6.0"), ("2.8.0+cu128", "2.8.0"), ("2.6.0.post104", "2.6.0")]
)
def test_each_version_gets_its_tag_without_torchs_sources(repository, cache, version, release):
    with provide_tree(settings.TestTree(git=repository.as_uri()), version, cache) as tree:
        assert (tree / "test/test_ops.py").read_text() == release
        assert files(tree) == ["pytest.ini", "test/test_ops.py", "test/torch/data.txt"]


def test_a_cached_checkout_needs_no_repository(repository, cache):
    tree = settings.TestTree(git=repository.as_uri())
    with provide_tree(tree, "2.6.0", cache) as first:
        repository.rename(repository.with_name("gone"))
    with provide_tree(tree, "2.6.0", cache) as second:
        assert second == first
    with pytest.raises(Fault, match="Fetching the test tree failed") as raised, provide_tree(tree, "2.8.0", cache):
        pass
    assert not isinstance(raised.value, Unavailable)


@pytest.mark.parametrize("version", ["2.7.0", "2.8.0.dev20250601+cpu", "mine"])
def test_a_version_without_a_tag_is_unavailable(repository, cache, version):
    with pytest.raises(Unavailable), provide_tree(settings.TestTree(git=str(repository)), version, cache):
        pass


def test_a_plain_folder_is_used_as_it_is(tmp_path, cache):
    (tmp_path / "2.6.0/test").mkdir(parents=True)
    tree = settings.TestTree(path=f"{tmp_path}/{{version}}")
    with provide_tree(tree, "2.6.0+cpu", cache) as folder:
        assert folder == tmp_path / "2.6.0"
    with pytest.raises(Unavailable), provide_tree(tree, "2.8.0", cache):
        pass


def test_a_checkout_is_copied_without_git_and_follows_edits(repository, cache):
    tree = settings.TestTree(path=str(repository))
    for text in ("before", "and after"):
        (repository / "test/test_ops.py").write_text(text)
        with provide_tree(tree, "2.8.0", cache) as folder:
            assert files(folder) == ["pytest.ini", "test/test_ops.py", "test/torch/data.txt"]
            assert (folder / "test/test_ops.py").read_text() == text


def test_a_checkout_further_down_is_copied_without_git(tmp_path, cache):
    (tmp_path / "tree/test/.git").mkdir(parents=True)
    (tmp_path / "tree/test/.git/config").write_text("url = https://runner:secret@git.example/tests")
    (tmp_path / "tree/test/test_ops.py").touch()
    with provide_tree(settings.TestTree(path=str(tmp_path / "tree")), "2.8.0", cache) as folder:
        assert [path.name for path in folder.rglob("*")] == ["test", "test_ops.py"]
