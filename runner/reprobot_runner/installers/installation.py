"""Describes a verified torch installation: its paths, its versions and its cache key."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from reprobot_core.settings import Source

Variables = tuple[tuple[str, str], ...]

_RECORD = "reprobot.json"


@dataclass(frozen=True)
class Facts:
    source: str
    torch: str
    python: str
    cuda: str
    # Versions by canonical name.
    distributions: dict[str, str]
    torch_requires: list[str]
    # The packages and shared libraries that the verification loaded.
    loaded: list[str]
    # The GPUs that it has code for, such as `sm_90` and `compute_120`. Empty for a CPU build, or if unknown.
    architectures: list[str] = field(default_factory=list)
    # For a nightly, `torch.version.git_version`.
    commit: str = ""
    format: Literal[1] = 1

    def save(self, folder: Path) -> None:
        # An earlier reprobot that shares the cache knows neither of these.
        record = {
            name: value for name, value in asdict(self).items() if value or name not in ("architectures", "commit")
        }
        (folder / _RECORD).write_text(json.dumps(record))

    @staticmethod
    def read(folder: Path) -> "Facts":
        return Facts(**json.loads((folder / _RECORD).read_bytes()))


@dataclass(frozen=True)
class Installation:
    facts: Facts
    key: str
    python: Path
    folders: tuple[Path, ...]
    variables: Variables
    # Its `site-packages` folders.
    sites: tuple[Path, ...]
    hidden: tuple[Path, ...] = ()
    # Whether the host's owner named it. Any other Python loads downloaded code as it starts, so only a sandbox runs it.
    is_existing: bool = False
    # Where torch came from. Packages that link against it must come from there too.
    source: Source | None = None
    # The installation that this one adds packages to.
    bare: "Installation | None" = None

    @staticmethod
    def of_prefix(prefix: Path) -> "Installation":
        facts = Facts.read(prefix)
        key = f"torch-{facts.torch}-{digest(prefix)}"
        sites = tuple(prefix.glob("lib/python3*/site-packages"))
        return Installation(facts, key, prefix / "bin/python", (prefix,), conda_variables(prefix), sites)


def conda_variables(prefix: Path) -> Variables:
    """Return the variables with which Inductor works in a conda environment as it does in PyTorch's own wheels."""
    if not (prefix / "conda-meta").is_dir():
        return ()
    # Without it, some of conda-forge's builds fail every compile.
    variables = {"CONDA_PREFIX": str(prefix)}
    # The wheels hold SLEEF inside torch. Where Inductor cannot find it, it silently writes no vectorised code.
    if (sleef := prefix / "lib/libsleef.so").exists():
        variables |= {"LD_PRELOAD": str(sleef), "CPLUS_INCLUDE_PATH": str(prefix / "include")}
    return tuple(variables.items())


def digest(value: object) -> str:
    return hashlib.sha256(str(value).encode()).hexdigest()[:12]
