"""Wheels from PyPI or any other index, through uv. Binaries only: nothing that is downloaded gets to build."""

import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from packaging.version import Version

from reprobot_core.errors import Fault
from reprobot_core.text import shorten
from reprobot_runner.cache import Cache
from reprobot_runner.environments import programs
from reprobot_runner.environments.environment import Unavailable

# Naming a pre-release is what admits pre-releases.
NIGHTLY = "torch>=0.dev0"

# uv reports an index that refuses us like one that lacks the package, and adds a hint.
_REFUSED = re.compile(r"401 Unauthorized|403 Forbidden|network was disabled")
_DAMAGED = re.compile(r"Failed to install|Failed to read")


class Damaged(Fault):
    """uv could not use what it had downloaded."""


def find_torch(wanted: str, pythons: Sequence[str], index: str, cache: Cache) -> tuple[Version, str]:
    """The newest version that meets `wanted`, and the first of `pythons` that it has a wheel for."""
    command = ["compile", "wanted.txt", "--no-deps", "--no-header", "--no-annotate", "--python", sys.executable]
    command += ["--default-index", index] if index else []
    found: list[tuple[Version, str]] = []
    for python in pythons:
        fresh = [] if found else ["--refresh-package", "torch"]
        try:
            answer = _pip([*command, *fresh, "--python-version", python], cache, {"wanted.txt": wanted})
        except Unavailable:
            continue
        found.append((Version(re.findall(r"(?m)^torch==(\S+)", answer)[0]), python))
        if "==" in wanted:
            break
    if not found:
        name = programs.without_secrets(index) or "PyPI"
        raise Unavailable(f"{name} has no wheel that fits this host", "Add a source that has one.")
    # A nightly index keeps stale wheels for a Python that torch has dropped.
    return max(found, key=lambda pair: Version(pair[0].public))


def install(python: Path, requirements: Sequence[str], index: str, cache: Cache) -> None:
    _pip(["install", "--reinstall", "--python", str(python), *_indexes(index), "--", *requirements], cache)


def lacking(
    python: Path, requirements: Sequence[str], constraints: Sequence[str], index: str, cache: Cache
) -> dict[str, str]:
    """The distributions, with their versions, that `python` needs on top of its own to meet `requirements`."""
    files = {
        "constraints.txt": "\n".join(constraints),
        # The installed torch works as it is, even where its metadata asks for other versions than it has.
        "uv.toml": '[[dependency-metadata]]\nname = "torch"\nrequires-dist = []\n',
    }
    command = ["install", "--dry-run", "--break-system-packages", "--python", str(python), "-c", "constraints.txt"]
    answer = _pip([*command, *_indexes(index), "--", *requirements], cache, files)
    return dict(re.findall(r"(?m)^ \+ ([\w.-]+)==(\S+)", answer))


def install_apart(python: Path, versions: dict[str, str], folder: Path, index: str, cache: Cache) -> None:
    pins = [f"{name}=={version}" for name, version in versions.items()]
    if not pins:
        return
    # Past the cache, since a damaged file there would look like a package that does not fit.
    command = ["install", "--no-cache", "--no-deps", "--python", str(python), "--target", str(folder)]
    _pip([*command, *_indexes(index), "--", *pins], cache)


def _indexes(index: str) -> list[str]:
    # The index wins wherever it has a version that fits. PyPI supplies the rest, since torch's index has few others.
    return ["--index", index, "--index-strategy", "unsafe-first-match"] if index else []


def _variables() -> dict[str, str]:
    variables = {"UV_HTTP_TIMEOUT": "120", **os.environ, "NO_COLOR": "1", "UV_NO_WRAP": "1"}
    if (mirror := variables.get("PIP_INDEX_URL")) and "UV_INDEX_URL" not in variables:
        variables.setdefault("UV_DEFAULT_INDEX", mirror)
    # These would take torch from somewhere other than the source that the comment names.
    for name in ("UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_TORCH_BACKEND", "UV_NO_CONFIG", "PYTHONPATH"):
        variables.pop(name, None)
    return variables


def _pip(arguments: Sequence[str], cache: Cache, files: dict[str, str] | None = None) -> str:
    """All that `uv pip` printed. It runs in a folder of its own, so that no project's settings apply."""
    import uv  # a cached environment opens without it

    with cache.downloads("uv") as downloads, tempfile.TemporaryDirectory(prefix="reprobot-") as scratch:
        for name, text in {"uv.toml": "", **(files or {})}.items():
            Path(scratch, name).write_text(text)
        options = ["--only-binary", ":all:", "--no-python-downloads", "--link-mode", "hardlink", "--no-progress"]
        command = [uv.find_uv_bin(), "pip", arguments[0], "--cache-dir", str(downloads), *options, *arguments[1:]]
        done = programs.run(command, Path(scratch), _variables())
    if done.returncode == 0:
        return done.stdout + done.stderr
    errors = programs.without_secrets(done.stderr)
    said = shorten(errors[max(errors.find("error:"), errors.find("\N{MULTIPLICATION SIGN}"), 0) :], 600)
    if "No solution found" in errors and not _REFUSED.search(errors):
        raise Unavailable(f"No wheels fit: {said}", "Add a source that has them.")
    raise (Damaged if _DAMAGED.search(errors) else Fault)(
        f"Fetching wheels failed: {said}",
        "Check the index's address and credentials and this host's network, and run again.",
    )
