"""Builds a library from a checkout. The build runs in a sandbox, with its requirements installed beforehand."""

import base64
import io
import re
import tomllib
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from reprobot_core.settings import Limits
from reprobot_core.text import quote
from reprobot_runner.environments.leases import Leases
from reprobot_runner.environments.overlays import add_packages
from reprobot_runner.environments.verification import as_environment
from reprobot_runner.errors import Unavailable
from reprobot_runner.installers.installation import Installation
from reprobot_runner.sandboxes import layout
from reprobot_runner.sandboxes.interface import TEST_TREE, Execution, Spec, Task

_SECONDS = 1200
_MOST_WHEEL_KB = 512 * 1024
_MOST_UNPACKED_BYTES = 2 << 30
# What PEP 517 prescribes for a project that names no backend.
_LEGACY = {"requires": ["setuptools>=40.8", "wheel"], "build-backend": "setuptools.build_meta:__legacy__"}
_CALL = "\nbuild(emit, **payload['arguments'])\n"
_REMEDY = "A build has no network and no submodules, and gets only what `build-system.requires` lists."


def build_into(folder: Path, checkout: Path, version: str, base: Installation, leases: Leases, limits: Limits) -> None:
    """Build the checkout for `base`, and unpack the wheel into `folder`. Raises `Unavailable` if it does not build.

    `version` is for a backend that would ask git, which finds no history in the checkout.
    """
    system = _build_system(checkout)
    # An extension must be compiled against the torch and numpy that it will run with.
    needed = [each for each in applicable(system["requires"], base) if each.name not in ("torch", "numpy")]
    tools = add_packages(base, needed, leases, unproved={each.name for each in needed})
    programs = [str(path / "bin") for path in reversed(tools.folders)]
    variables = {
        "PATH": ":".join([str(tools.python.parent), *programs, layout.SYSTEM_PATH]),
        "SETUPTOOLS_SCM_PRETEND_VERSION": version,
        "PDM_BUILD_SCM_VERSION": version,
    }
    arguments = {"checkout": TEST_TREE, "backend": system["build-backend"], "backend_path": system["backend-path"]}
    payload = {"source": Path(__file__).with_name("build_wheel.py").read_text() + _CALL, "arguments": arguments}
    gpu = leases.verifier.gpu
    spec = Spec(as_environment(tools), "cuda" if gpu else "cpu", replace(limits, output_kb=64), checkout)
    with leases.verifier.backend().open(replace(spec, gpu=gpu.index if gpu else 0)) as sandbox:
        run = sandbox.run(Task("snippet", payload, _SECONDS, variables=variables, preload=(), events_kb=_MOST_WHEEL_KB))
    if (run.end, run.exit_code) != ("exited", 0) or run.events_cut:
        raise Unavailable(f"it does not build: {_failure(run)}", _REMEDY)
    _unpack(run.events, folder)


def applicable(lines: Iterable[str], base: Installation) -> list[Requirement]:
    """Return the requirements that hold on this installation's Python with no extra asked for, without markers."""
    python = {"python_full_version": base.facts.python, "python_version": base.facts.python.rpartition(".")[0]}
    found = []
    for line in lines:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            raise Unavailable(f"it has a requirement that cannot be read: {quote(line, 80)}", "Mend it.") from None
        if requirement.marker is None or requirement.marker.evaluate({**python, "extra": ""}):
            if requirement.url:
                raise Unavailable(f"it requires {requirement.name} from a URL", "Only wheels from PyPI are installed.")
            requirement.name, requirement.marker = canonicalize_name(requirement.name), None
            found.append(requirement)
    return found


def _build_system(checkout: Path) -> dict[str, Any]:
    path = checkout / "pyproject.toml"
    # This is read on the host, where a link could lead to any file.
    is_plain = path.is_file() and path.resolve().is_relative_to(checkout)
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("build-system", {}) if is_plain else {}
    except ValueError as error:
        raise Unavailable(f"its pyproject.toml cannot be read: {quote(str(error), 120)}", "Mend it.") from None
    return {**_LEGACY, "backend-path": [], **given}


def _failure(run: Execution) -> str:
    if run.end != "exited" or run.events_cut:
        ends = {"timeout": f"it takes over {_SECONDS // 60} minutes", "out-of-memory": "it runs out of memory"}
        return ends.get(run.end) or run.signal or "its wheel is too large"
    lines = [line for line in run.output.splitlines() if line.strip()] or [f"exit code {run.exit_code}"]
    # The last line only says that the compiler failed. Its own first complaint says why.
    complaints = (line for line in lines if re.search(r":\d+: (?:fatal )?error: ", line))
    return quote(next(complaints, lines[-1]), 200)


def _unpack(events: Iterable[dict[str, Any]], folder: Path) -> None:
    """Unpack the wheel that the sandbox sent. `zipfile` makes no links, and writes nothing outside `folder`."""
    try:
        with zipfile.ZipFile(io.BytesIO(b"".join(base64.b64decode(event["piece"]) for event in events))) as wheel:
            if sum(member.file_size for member in wheel.infolist()) > _MOST_UNPACKED_BYTES:
                raise ValueError("too large")
            for member in wheel.infolist():
                member.filename = re.sub(r"^[^/]+\.data/(?:pure|plat)lib/(?=.)", "", member.filename)
                wheel.extract(member, folder)
    except (KeyError, TypeError, ValueError, zipfile.BadZipFile):
        raise Unavailable("its build made no usable wheel", _REMEDY) from None
