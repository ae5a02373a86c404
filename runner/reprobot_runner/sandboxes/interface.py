"""Defines the types through which the rest of the runner uses a sandbox."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from reprobot_core.observation import End
from reprobot_core.results import Build
from reprobot_core.settings import Limits
from reprobot_core.vocabulary import Device

# Where a sandbox shows the test tree.
TEST_TREE = "/test-tree"
# Every task's working folder.
WORK = "/tmp/work"


@dataclass(frozen=True)
class Environment:
    build: Build
    # Changes whenever the installation does, so that caches can be keyed by it.
    key: str
    python: Path
    # Host folders that a sandbox shows read-only, each at its own path: the prefix, its base interpreter, overlays.
    folders: tuple[Path, ...]
    # Such as CONDA_PREFIX, and PYTHONPATH for overlays.
    variables: tuple[tuple[str, str], ...] = ()
    # Files in those folders that a sandbox covers, since they may hold a credential.
    hidden: tuple[Path, ...] = ()
    # The same torch without the packages that were added to it, if any were.
    bare: "Environment | None" = None


@dataclass(frozen=True)
class Task:
    """One run. The harness calls `reprobot_harness.entries.<entry>.main(payload, emit)` in a process of its own.

    `emit(event)` hands a JSON object to the host at once, so that it outlives a crash. What `main` returns is the
    exit code. The working folder is new, and holds only `files`.
    """

    entry: str
    payload: Mapping[str, Any]
    timeout: float
    files: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    # Modules to import before the fork. Only the first must exist. Empty asks for a new interpreter.
    preload: tuple[str, ...] = ("torch",)
    # Past this, the events in the middle are dropped.
    events_kb: int = 2048


@dataclass(frozen=True)
class Execution:
    end: End
    exit_code: int
    # Such as "SIGSEGV", when `end` is `signalled`.
    signal: str
    seconds: float
    # Standard output and standard error through one pipe, unbuffered. Past the limit, the middle is cut.
    output: str
    # Untrusted, and capped in size.
    events: tuple[dict[str, Any], ...]
    peak_mb: int = 0
    output_cut: bool = False
    events_cut: bool = False


@dataclass(frozen=True)
class Spec:
    environment: Environment
    device: Device
    limits: Limits
    test_tree: Path | None = None
    # A compile cache that trusted code has primed. Each task gets a private copy.
    compile_cache: Path | None = None
    # Which of the host's GPUs it sees, when `device` is `cuda`.
    gpu: int = 0
    # With more than one, it also sees the GPUs that follow that one, as far as the host has them.
    gpu_count: int = 1


class Sandbox(Protocol):
    """Serves one issue and one environment, and runs one task at a time."""

    def run(self, task: Task) -> Execution:
        """Run the task from a fresh state, whatever the last one did. Raises `Fault` only if the sandbox fails."""


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    def caveats(self) -> tuple[str, ...]:
        """Return a sentence for each limit that cannot be enforced on this host."""

    def toolchain(self) -> str:
        """Return a cache key that changes whenever the compilers inside the sandbox do."""

    def open(self, spec: Spec) -> AbstractContextManager[Sandbox]: ...
