"""Installs wheels from PyPI or another index with uv. It never builds from source, which would run downloaded code."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from packaging.version import Version

from reprobot_core.errors import Fault
from reprobot_core.text import shorten
from reprobot_runner.cache.store import Cache
from reprobot_runner.errors import Unavailable, without_secrets
from reprobot_runner.installers import compatibility, subprocesses
from reprobot_runner.installers.installation import Installation

# uv reports an index that refuses us like one that lacks the package, and adds a hint.
_REFUSED = re.compile(r"401 Unauthorized|403 Forbidden|network was disabled")
_DAMAGED = re.compile(r"Failed to install|Failed to read")
_TRITON = re.compile(r"(pytorch-)?triton(-\w+)?")
_LOOK_UP = ("compile", "wanted.txt", "--no-deps", "--no-header", "--no-annotate", "--python", sys.executable)
_PROJECT = "project/pyproject.toml"

# Versions by the name of the distribution.
Pins = dict[str, str]


class DamagedDownload(Fault):
    """uv could not use what it had downloaded."""


def find_torch(wanted: str, pythons: Sequence[str], index: str, cache: Cache) -> tuple[Version, str]:
    """Return the newest version that meets `wanted`, and the first of `pythons` that it has a wheel for."""
    command = [*_LOOK_UP, *(["--default-index", index] if index else [])]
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
        name = without_secrets(index) or "PyPI"
        raise Unavailable(f"{name} has no wheel that fits this host", "Add a source that has one.")
    # A nightly index keeps stale wheels for a Python that torch has dropped.
    return max(found, key=lambda pair: Version(pair[0].public))


def install(python: Path, requirements: Sequence[str], index: str, cache: Cache) -> None:
    """Install into the prefix of `python`. uv starts it on the host, so it must hold nothing but Python yet."""
    _changes(["--python", str(python)], requirements, (), index, cache)


def resolve(python: str, requirements: Sequence[str], constraints: Sequence[str], index: str, cache: Cache) -> Pins:
    """Return the versions that meet `requirements` on this version of Python."""
    return _changes(["--dry-run", *_stand_in(python), "--target", "empty"], requirements, constraints, index, cache)


def lacking(
    base: Installation, requirements: Sequence[str], constraints: Sequence[str], index: str, cache: Cache
) -> Pins:
    """Return the distributions, with their versions, that `base` needs on top of its own to meet `requirements`."""
    options = ["--dry-run", *_interpreter(base), "--target", "installed"]
    return _changes(options, requirements, constraints, index, cache, _metadata(base, "installed"))


def install_apart(base: Installation, versions: Pins, folder: Path, index: str, cache: Cache) -> None:
    """Install exactly `versions`, built for the Python of `base`, into `folder`."""
    if not versions:
        return
    # Without uv's cache, since a damaged file there would look like a package that does not fit.
    command = ["install", "--no-cache", "--no-deps", *_interpreter(base), "--target", str(folder), "-r", _PROJECT]
    pins = [f"{name}=={version}" for name, version in versions.items()]
    _pip(command, cache, {_PROJECT: _project(pins, compatibility.COMPANIONS & versions.keys() if index else (), index)})


def fetch_metadata(pin: str, pythons: Sequence[str], folder: Path, cache: Cache) -> bool:
    """Put the `.dist-info` of a release into `folder`, and return whether any of `pythons` has a wheel of it."""
    for python in pythons:
        with suppress(Unavailable), tempfile.TemporaryDirectory(prefix="reprobot-") as scratch:
            _pip(["install", "--refresh", "--no-deps", *_stand_in(python), "--target", scratch, pin], cache)
            for found in Path(scratch).glob("*.dist-info/METADATA"):
                (folder / found.parent.name).mkdir()
                (folder / found.parent.name / found.name).write_bytes(found.read_bytes())
            return True
    return False


def _interpreter(base: Installation) -> list[str]:
    return ["--python", str(base.python)] if base.is_existing else _stand_in(base.facts.python)


def _stand_in(python: str) -> list[str]:
    """Return options that make uv choose wheels for this Python version, yet start only the runner's interpreter."""
    # uv starts the interpreter that it is given, which runs every `.pth` file installed there.
    return ["--python", sys.executable, "--python-version", ".".join(re.findall(r"\d+", python)[:3])]


def _metadata(base: Installation, folder: str) -> dict[str, str]:
    """Return files that make `folder` look to uv like the packages of `base`, with none of their code."""
    files = {}
    for name, version in base.facts.distributions.items():
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        found = next(iter(metadata.distributions(name=name, path=list(map(str, base.sites)))), None) if name else None
        # The installed torch works as it is, even where its metadata asks for other versions than it has.
        if found and name != "torch":
            lines += [f"Provides-Extra: {extra}" for extra in found.metadata.get_all("Provides-Extra") or ()]
            lines += [f"Requires-Dist: {line}" for line in found.requires or ()]
        if re.fullmatch(r"[a-z0-9-]+ [\w.+!]+", f"{name} {version}"):
            files[f"{folder}/{name.replace('-', '_')}-{version}.dist-info/METADATA"] = "\n".join(lines) + "\n"
    return files


def _changes(
    options: list[str],
    requirements: Sequence[str],
    constraints: Sequence[str],
    index: str,
    cache: Cache,
    files: dict[str, str] | None = None,
) -> Pins:
    """Run `uv pip install`, and return what it adds. Only torch, triton and the companions come from `index`."""

    def run(more: list[str], from_index: Collection[str]) -> Pins:
        inputs = {"constraints.txt": "\n".join(constraints), _PROJECT: _project(requirements, from_index, index)}
        command = ["install", *options, *(each for each in more if each not in options)]
        answer = _pip([*command, "-c", "constraints.txt", "-r", _PROJECT], cache, (files or {}) | inputs)
        return dict(re.findall(r"(?m)^ \+ ([\w.-]+)==(\S+)", answer))

    if not index:
        return run([], ())
    # uv ties only direct requirements to an index. So a first pass learns which of these are needed indirectly.
    needed = run(["--dry-run", "--index", index, "--index-strategy", "unsafe-best-match"], ())
    tritons = [name for name in needed if _TRITON.fullmatch(name) and _has(index, f"{name}=={needed[name]}", cache)]
    return run([], [*sorted({"torch", *compatibility.COMPANIONS} & needed.keys()), *tritons])


def _has(index: str, pin: str, cache: Cache) -> bool:
    try:
        _pip([*_LOOK_UP, "--universal", "--default-index", index], cache, {"wanted.txt": pin})
    except Unavailable:
        return False
    return True


def _project(requirements: Sequence[str], from_index: Collection[str], index: str) -> str:
    """Return a pyproject.toml that takes `from_index` from `index` alone, and all else from PyPI."""
    lines = ["[project]", 'name = "reprobot-environment"', 'version = "0"']
    lines.append(f"dependencies = {json.dumps([*requirements, *from_index])}")
    if from_index:
        lines += ["[[tool.uv.index]]", 'name = "torch"', f"url = {json.dumps(index)}", "explicit = true"]
        lines += ["[tool.uv.sources]", *(f'{name} = {{ index = "torch" }}' for name in from_index)]
    return "\n".join(lines)


def _variables() -> dict[str, str]:
    variables = {"UV_HTTP_TIMEOUT": "120", **os.environ, "NO_COLOR": "1", "UV_NO_WRAP": "1"}
    if (mirror := variables.get("PIP_INDEX_URL")) and "UV_INDEX_URL" not in variables:
        variables.setdefault("UV_DEFAULT_INDEX", mirror)
    # These would take torch from somewhere other than the source that the comment names.
    for name in ("UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_TORCH_BACKEND", "UV_NO_CONFIG", "PYTHONPATH"):
        variables.pop(name, None)
    return variables


def _pip(arguments: Sequence[str], cache: Cache, files: dict[str, str] | None = None) -> str:
    """Run `uv pip` in a folder of its own, so that no project's settings apply, and return all that it printed."""
    import uv  # a cached environment opens without it

    with cache.downloads("uv") as downloads, tempfile.TemporaryDirectory(prefix="reprobot-") as scratch:
        for name, text in {"uv.toml": "", **(files or {})}.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_text(text)
        options = ["--only-binary", ":all:", "--no-python-downloads", "--link-mode", "hardlink", "--no-progress"]
        command = [uv.find_uv_bin(), "pip", arguments[0], "--cache-dir", str(downloads), *options, *arguments[1:]]
        done = subprocesses.run(command, Path(scratch), _variables())
    if done.returncode == 0:
        return done.stdout + done.stderr
    errors = without_secrets(done.stderr)
    said = shorten(errors[max(errors.find("error:"), errors.find("\N{MULTIPLICATION SIGN}"), 0) :], 600)
    if "No solution found" in errors and not _REFUSED.search(errors):
        raise Unavailable(f"No wheels fit: {said}", "Add a source that has them.")
    raise (DamagedDownload if _DAMAGED.search(errors) else Fault)(
        f"Fetching wheels failed: {said}",
        "Check the index's address and credentials and this host's network, and run again.",
    )
