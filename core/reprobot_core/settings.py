"""How a runner is to work. These come from the config and travel in the plan."""

from dataclasses import dataclass
from typing import Literal

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

SandboxName = Literal["auto", "docker", "bubblewrap"]


@dataclass(frozen=True)
class Source:
    """A place that torch builds come from."""

    kind: Literal["conda-forge", "pypi", "index"]
    # The wheel index, for `index`.
    url: str = ""
    # This index serves `nightly`, and no releases.
    nightly: bool = False


@dataclass(frozen=True)
class Limits:
    """What one run may use."""

    memory_mb: int = 8192
    processes: int = 512
    disk_mb: int = 2048
    output_kb: int = 64
    # The most ranks that `torchrun` or `mp.spawn` may start. The other limits hold for all of them together.
    ranks: int = 4


@dataclass(frozen=True)
class TestTree:
    """Where test commands run: a git repository with a tag for each torch version, or a folder on the runner."""

    git: str = ""
    # `{version}` stands for the torch version, here and in `path`.
    tag: str = "v{version}"
    path: str = ""
    packages: tuple[str, ...] = ("pytest<8", "expecttest", "hypothesis")


@dataclass(frozen=True)
class RunnerSettings:
    sandbox: SandboxName = "auto"
    # An image to use in place of the one built from reprobot's Dockerfile.
    docker_image: str = ""
    # A stricter runtime, such as gVisor's `runsc`.
    docker_runtime: str = ""
    cpu_sources: tuple[Source, ...] = (Source("conda-forge"), Source("pypi"))
    cuda_sources: tuple[Source, ...] = (Source("pypi"),)
    limits: Limits = Limits()
    cache_gb: int = 60
    # Fork each run from a process that has already imported torch.
    fork: bool = True
    # Runs side by side; 0 takes what the cores, memory and GPUs allow.
    parallel: int = 0
    test_tree: TestTree | None = None
    # The most that one report's models from the Hugging Face Hub may take together.
    models_mb: int = 1024


def parse_requirement(text: str) -> Requirement:
    """Parse a package to install, under its canonical name. Raises `ValueError` for a URL, a path or a marker too."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    if requirement is None or requirement.url or requirement.marker:
        raise ValueError("should be a package's name on PyPI, with versions if need be, such as einops or pytest<8")
    requirement.name = canonicalize_name(requirement.name)
    return requirement
