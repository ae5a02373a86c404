"""Opens an interpreter that is already on the host: a venv, a conda prefix or a system Python."""

import json
import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from reprobot_core.errors import Fault
from reprobot_runner.environments import host_paths, verification
from reprobot_runner.environments.host_paths import Layout
from reprobot_runner.environments.leases import Leases
from reprobot_runner.errors import Unavailable
from reprobot_runner.installers.installation import Facts, Installation, conda_variables, digest

_SOURCE = "existing interpreter"
_NO_BYTECODE = ("PYTHONDONTWRITEBYTECODE", "1")


def open_existing(path: str, names: Collection[str], leases: Leases) -> Installation:
    """Verify the interpreter at `path`, and the packages in `names` that it has. The result is cached."""
    # The real home, so that a version switcher's shim works and packages installed with `--user` are found.
    layout = Layout(
        **verification.ask_on_host(_interpreter(path), (("HOME", str(Path.home())), _NO_BYTECODE), "layout")
    )
    if not layout.torch:
        raise Fault(f"{path} has no torch", "Install torch there, or name another interpreter.")
    bare = _verified(layout, leases)
    present = sorted(bare.facts.distributions.keys() & names)

    def showing(paths: Iterable[str]) -> Installation:
        shown = host_paths.outermost({*bare.folders, *host_paths.needed(layout, paths)})
        return replace(bare, folders=shown, hidden=host_paths.credentials(layout, shown))

    def verify(folder: Path) -> None:
        paths = verification.ask_on_host(bare.python, (*bare.variables, _NO_BYTECODE), "locate", present)["paths"]
        try:
            leases.verifier.ask(verification.as_environment(showing(paths)), "prove", present, folder)
        except verification.VerificationFailed as failure:
            raise Unavailable(f"{', '.join(present)} cannot be imported: {failure.cause}", failure.remedy) from None
        (folder / "paths.json").write_text(json.dumps(paths))

    if not present:
        return showing(())
    verified = leases.acquire(f"{bare.key}-packages-{digest(present)}", f"Checking {', '.join(present)}", verify)
    return showing(json.loads((verified / "paths.json").read_text()))


def _verified(layout: Layout, leases: Leases) -> Installation:
    """Verify the interpreter's torch on the host: only importing it tells which folders a sandbox must show."""
    is_venv = layout.prefix != layout.base_prefix
    python = Path(layout.executable) if is_venv else Path(layout.executable).resolve()
    variables = conda_variables(Path(layout.prefix)) or conda_variables(Path(layout.base_prefix))
    variables += (("PYTHONPATH", layout.user_site),) if layout.user_site else ()

    def verify(folder: Path) -> None:
        if _has_bytecode(Path(layout.torch)):
            answer = verification.ask_on_host(python, (*variables, _NO_BYTECODE), "prove")
        else:
            answer = verification.ask_on_host(
                python, (*variables, ("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))), "prepare"
            )
        Facts(source=_SOURCE, **answer).save(folder)

    key = f"existing-{_fingerprint(layout)}"
    folder = leases.acquire(key, f"Checking {python}", verify)
    facts = Facts.read(folder)
    shown = host_paths.needed(layout, facts.loaded)
    if (bytecode := folder / "bytecode").exists():
        shown, variables = (*shown, bytecode), (*variables, ("PYTHONPYCACHEPREFIX", str(bytecode)))
    return Installation(facts, key, python, shown, variables, tuple(map(Path, layout.sites)), is_existing=True)


def _has_bytecode(torch: Path) -> bool:
    """Return whether torch has its bytecode. uv installs none, and then we keep our own in the cache."""
    heavy = [path for part in ("nn", "_dynamo", "_inductor") for path in (torch / part).glob("*.py")]
    compiled = {path.parent.parent / f"{path.name.split('.')[0]}.py" for path in torch.glob("*/__pycache__/*.pyc")}
    return len(compiled.intersection(heavy)) * 2 >= len(heavy)


def _interpreter(path: str) -> Path:
    named = Path(path).expanduser()
    found = shutil.which(named / "bin/python" if named.is_dir() else os.path.expanduser(path))
    if found is None:
        raise Fault(f"There is no Python interpreter at {path}", "Name one that exists on the runner.")
    return Path(os.path.abspath(found))


def _fingerprint(layout: Layout) -> str:
    """Return a digest that changes when a package is added or removed, or torch is rebuilt in place."""
    torch = Path(layout.torch)
    watched = [Path(layout.executable), *map(Path, layout.sites), *sorted([*torch.glob("*.*"), *torch.glob("lib/*")])]
    state = [repr(layout)]
    for path in watched:
        with suppress(OSError):
            state.append(f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}")
    return digest(state)
