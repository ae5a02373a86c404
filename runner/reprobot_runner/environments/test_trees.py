"""Provides the test tree for a torch version: a cached checkout of its tag, or a folder on the runner."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from packaging.version import InvalidVersion, Version

from reprobot_core.errors import Fault
from reprobot_core.settings import TestTree
from reprobot_core.text import shorten
from reprobot_runner.cache.store import Cache
from reprobot_runner.errors import Unavailable, without_secrets
from reprobot_runner.installers import subprocesses
from reprobot_runner.installers.installation import digest

# In PyTorch's repository: the sources of what is installed, which would shadow it, and bulk that no test reads.
_TORCH_SOURCES = ("torch", "torchgen", "functorch")
_BULK = ("third_party", "caffe2", "c10", "android", "ios", "docs", "build")


@contextmanager
def provide_tree(tree: TestTree, version: str, cache: Cache) -> Iterator[Path]:
    """Yield the test tree for `version`, which is `torch.__version__`. Raises `Unavailable` if there is none."""
    release = _release(version)
    if tree.path:
        with _cleaned(_folder(tree, release), cache) as folder:
            yield folder
        return
    if not tree.git:
        raise Fault("The test tree has neither `git` nor `path`", "Set one of them in the config.")
    tag = tree.tag.replace("{version}", release)
    with cache.entry(f"tree-{tag}-{digest(tree.git)}", lambda folder: _check_out(tree.git, tag, folder)) as folder:
        yield folder


def _release(version: str) -> str:
    """Return the version without a packager's suffix: 2.6.0 for `2.6.0+cpu`, and 2.4.1 for `2.4.1.post300`."""
    try:
        parsed = Version(version)
    except InvalidVersion:
        raise Unavailable(f"There is no test tree for torch {version!r}", "Test a release.") from None
    return parsed.public if parsed.is_prerelease else parsed.base_version


def _folder(tree: TestTree, release: str) -> Path:
    folder = Path(tree.path.replace("{version}", release)).expanduser().resolve()
    if not folder.is_dir():
        kind = Unavailable if "{version}" in tree.path else Fault
        raise kind(f"There is no test tree at {folder}", "Put one there, or mend the test tree's `path`.")
    return folder


def _cleaned(original: Path, cache: Cache) -> AbstractContextManager[Path]:
    """Return the folder itself or, if it holds a checkout, a copy without torch's sources and `.git`."""
    names = {child.name for child in original.iterdir()}
    left_out = {".git", *_left_out(names)}
    if names.isdisjoint(left_out) and not any(original.rglob(".git")):
        return nullcontext(original)
    kept = [original / name for name in sorted(names - left_out)]
    files = [file for path in kept for file in (path, *sorted(path.rglob("*")))]
    state = [(file, file.lstat().st_size, file.lstat().st_mtime_ns) for file in files]

    def copy(folder: Path) -> None:
        def ignore(parent: str, _: list[str]) -> set[str]:
            return left_out if Path(parent) == original else {".git"}

        shutil.copytree(original, folder, symlinks=True, ignore=ignore, dirs_exist_ok=True)

    return cache.entry(f"tree-copy-{digest(state)}", copy)


def _check_out(url: str, tag: str, folder: Path) -> None:
    # A relative path would be read from the wrong folder.
    url = os.path.abspath(url) if os.path.isdir(url) else url
    refs = _git(folder, "ls-remote", "--", url, f"refs/tags/{tag}", f"refs/heads/{tag}").split()[1::2]
    if not refs:
        where = without_secrets(url)
        raise Unavailable(f"{where} has no tag {tag}", "Check the test tree's `tag`, or test a release.")
    _git(folder, "init", "--quiet")
    _git(folder, "fetch", "--quiet", "--depth=1", "--no-tags", "--", url, refs[-1])
    names = _git(folder, "ls-tree", "--name-only", "FETCH_HEAD").splitlines()
    left_out = [f":(exclude){name}" for name in _left_out(names)]
    _git(folder, "checkout", "--quiet", "FETCH_HEAD", "--", ".", *left_out)
    # It holds the URL, perhaps with a credential, and issue code can read this folder.
    shutil.rmtree(folder / ".git")


def _left_out(names: Collection[str]) -> tuple[str, ...]:
    return (*_TORCH_SOURCES, *_BULK) if "torch" in names else ()


def _git(folder: Path, *arguments: str) -> str:
    variables = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    done = subprocesses.run(["git", *arguments], folder, variables | {"GIT_TERMINAL_PROMPT": "0"})
    if done.returncode:
        raise Fault(
            f"Fetching the test tree failed: {shorten(without_secrets(done.stderr), 400)}",
            "Check the test tree's `git` address and this host's network.",
        )
    return done.stdout
