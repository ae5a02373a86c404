"""Works out which parts of the host an existing interpreter needs in a sandbox."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from reprobot_runner.errors import without_secrets

# Every sandbox has its own system libraries.
_SYSTEM = tuple(Path(path) for path in ("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc"))
# These hold much besides an interpreter, even when one is installed right into them.
_SHARED = tuple(Path(path) for path in ("/root", "/tmp", "/var/tmp", "/etc", "/opt", "/usr/local/bin"))
# What a run needs of a prefix. The rest is settings, records of downloads, and other environments.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "share", "*-linux-gnu", "compiler_compat", "nvvm", "targets")
_CREDENTIAL_FILES = re.compile(
    r"pip\.(conf|ini)|(uv|auth|poetry|credentials)\.toml|\.?(conda|mamba|pypi|npm)rc|[._]?netrc|\.env(rc|\..+)?"
    r"|\.git-credentials|\.?(py)?distutils\.cfg"
)
# People export their tokens in these.
_ACTIVATION_SCRIPTS = re.compile(r"(pre|post)?activate(\.\w+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    executable: str
    prefix: str
    base_prefix: str
    # The standard library and the headers.
    standard: list[str]
    sites: list[str]
    user_site: str
    # The folder of the package, or empty.
    torch: str


def needed(layout: Layout, loaded: Iterable[str]) -> tuple[Path, ...]:
    """Return the folders to show, and single files where their folder is private.

    `loaded` is what importing torch touched. Of a checkout that a `.pth` file adds, only loaded packages are shown.
    """
    prefixes = [Path(layout.prefix), Path(layout.base_prefix)]
    paths = [Path(path) for path in (*layout.standard, *layout.sites)]
    paths.append(Path(layout.prefix, "pyvenv.cfg"))
    for step in _chain(Path(layout.executable)):
        paths += [step, step.parent]
        # A link to the whole base, such as uv makes for each minor version.
        if step.parent.parent.resolve() == Path(layout.base_prefix).resolve():
            prefixes.append(step.parent.parent)
    paths += [path for prefix in prefixes if _may_show(prefix) for part in _PARTS for path in prefix.glob(part)]
    for path in map(Path, loaded):
        if not any(path.is_relative_to(system) for system in _SYSTEM):
            # A library is asked for by another name than its own, through a link beside it.
            paths += [path, *path.parent.glob(f"{path.name.split('.so')[0]}.so*")] if ".so" in path.name else [path]
    return outermost({form for path in paths if path.exists() for form in (path, path.resolve()) if _may_show(form)})


def credentials(layout: Layout, shown: tuple[Path, ...]) -> tuple[Path, ...]:
    """Return the files in `shown` that may hold a credential, under each name that a sandbox would show them by."""
    roots = {path.resolve() for path in (*shown, *map(Path, (*layout.standard, *layout.sites)))}
    found = {path.resolve() for root in roots for path in _credentials_in(root, depth=2)}
    mounts = {folder: folder.resolve() for folder in shown}
    names = {
        folder / file.relative_to(real)
        for file in found
        for folder, real in mounts.items()
        if file.is_relative_to(real)
    }
    return tuple(sorted(names))


def _credentials_in(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as children:
        for child in children:
            if child.is_file() and _may_hold_credential(folder, child.name):
                yield Path(child.path)
            elif depth > 1 and child.is_dir(follow_symlinks=False):
                yield from _credentials_in(Path(child.path), depth - 1)


def _may_hold_credential(folder: Path, name: str) -> bool:
    # pip and uv record the URL that a package was installed from, with any token in its query.
    if name == "direct_url.json":
        with suppress(OSError):
            record = (folder / name).read_text(errors="replace")
            return without_secrets(record) != record
    return bool(_CREDENTIAL_FILES.fullmatch(name) or (folder.name == "bin" and _ACTIVATION_SCRIPTS.fullmatch(name)))


def _chain(path: Path) -> Iterator[Path]:
    """Yield `path`, and each link on the way to the real file."""
    yield path
    if path.is_symlink():
        target = path.readlink()
        yield from _chain(Path(os.path.normpath(path.parent.resolve() / target)))


def _may_show(path: Path) -> bool:
    """Return False for a home, a workspace, a checkout, a shared folder, and any folder above one of them."""
    real = path.resolve()
    private = [Path.home() / ".local", Path.home() / ".config", *_SHARED]
    private += [Path(os.environ[name]) for name in ("GITHUB_WORKSPACE", "RUNNER_TEMP") if os.environ.get(name)]
    is_home = Path("/home").resolve() in (real, real.parent)
    is_private = any(folder.resolve().is_relative_to(real) for folder in private)
    return not (is_home or is_private or (real / ".git").exists())


def outermost(paths: set[Path]) -> tuple[Path, ...]:
    return tuple(sorted(path for path in paths if paths.isdisjoint(path.parents)))
