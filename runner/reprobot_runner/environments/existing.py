"""An interpreter that is already on the host: a venv, a conda prefix or a system Python."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reprobot_core.errors import Fault
from reprobot_runner.cache import Cache
from reprobot_runner.environments import folders, proof
from reprobot_runner.environments.folders import Layout
from reprobot_runner.environments.installation import Installation
from reprobot_runner.environments.proof import Facts


@contextmanager
def open_existing(path: str, cache: Cache) -> Iterator[Installation]:
    """Nothing is written to it. Its proof is cached until it changes."""
    # The real home, so that a version switcher's shim works and packages installed with `--user` are found.
    layout = Layout(**proof.ask(_interpreter(path), (("HOME", str(Path.home())), _NO_BYTECODE), "layout"))
    if not layout.torch:
        raise Fault(f"{path} has no torch", "Install torch there, or name another interpreter.")
    is_venv = layout.prefix != layout.base_prefix
    python = Path(layout.executable) if is_venv else Path(layout.executable).resolve()
    variables = proof.conda_variables(Path(layout.prefix)) or proof.conda_variables(Path(layout.base_prefix))
    variables += (("PYTHONPATH", layout.user_site),) if layout.user_site else ()

    def prove(folder: Path) -> None:
        Facts(source="existing interpreter", **proof.ask(python, (*variables, _NO_BYTECODE), "prove")).save(folder)

    key = f"existing-{_fingerprint(layout)}"
    with cache.entry(key, prove) as folder:
        facts = Facts.read(folder)
        yield Installation(facts, key, python, folders.needed(layout, facts.loaded), variables)


_NO_BYTECODE = ("PYTHONDONTWRITEBYTECODE", "1")


def _interpreter(path: str) -> Path:
    named = Path(path).expanduser()
    found = shutil.which(named / "bin/python" if named.is_dir() else os.path.expanduser(path))
    if found is None:
        raise Fault(f"There is no Python interpreter at {path}", "Name one that exists on the runner.")
    return Path(os.path.abspath(found))


def _fingerprint(layout: Layout) -> str:
    """Changes when a package is added or removed, or torch is rebuilt in place."""
    torch = Path(layout.torch)
    watched = [Path(layout.executable), *map(Path, layout.sites), *sorted([*torch.glob("*.*"), *torch.glob("lib/*")])]
    digest = hashlib.sha256(repr(layout).encode())
    for path in watched:
        with suppress(OSError):
            digest.update(f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}".encode())
    return digest.hexdigest()[:16]
