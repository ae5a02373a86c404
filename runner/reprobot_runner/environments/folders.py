"""Which parts of the host an existing interpreter needs in a sandbox, and no more."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# Every sandbox has its own system libraries.
_SYSTEM = tuple(Path(path) for path in ("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc"))
# These hold much besides an interpreter, even when one is installed right into them.
_SHARED = tuple(Path(path) for path in ("/root", "/tmp", "/var/tmp", "/etc", "/opt", "/usr/local"))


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
    """Folders, and single files where their folder is private. `loaded` is what importing torch touched.

    A `.pth` file may put a whole checkout on the path: of that, only the packages that were loaded are shown.
    """
    paths = [Path(path) for path in (layout.prefix, layout.base_prefix, *layout.standard, *layout.sites)]
    paths.append(Path(layout.prefix, "pyvenv.cfg"))
    for step in _chain(Path(layout.executable)):
        paths += [step, step.parent]
        # A link to the whole base, such as uv makes for each minor version.
        if step.parent.parent.resolve() == Path(layout.base_prefix).resolve():
            paths.append(step.parent.parent)
    for path in map(Path, loaded):
        if not any(path.is_relative_to(system) for system in _SYSTEM):
            # A library is asked for by another name than its own, through a link beside it.
            paths += [path, *path.parent.glob(f"{path.name.split('.so')[0]}.so*")] if ".so" in path.name else [path]
    return outermost({form for path in paths if path.exists() for form in (path, path.resolve()) if _may_show(form)})


def _chain(path: Path) -> Iterator[Path]:
    """`path`, and each link on the way to the real file."""
    yield path
    if path.is_symlink():
        target = path.readlink()
        yield from _chain(Path(os.path.normpath(path.parent.resolve() / target)))


def _may_show(path: Path) -> bool:
    """Not a home, a workspace or a checkout, nor a shared folder, nor a folder above any of them."""
    real = path.resolve()
    private = [Path.home() / ".local", Path.home() / ".config", *_SHARED]
    private += [Path(os.environ[name]) for name in ("GITHUB_WORKSPACE", "RUNNER_TEMP") if os.environ.get(name)]
    is_home = Path("/home").resolve() in (real, real.parent)
    is_private = any(folder.resolve().is_relative_to(real) for folder in private)
    return not (is_home or is_private or (real / ".git").exists())


def outermost(paths: set[Path]) -> tuple[Path, ...]:
    return tuple(sorted(path for path in paths if paths.isdisjoint(path.parents)))
