"""What one runner job saw. These are raw observations: the bot works out the outcomes for itself."""

from dataclasses import dataclass
from typing import Literal

from reprobot_core.follow_ups import CrashStacks, Culprit, PatchRuns, RegressionTest
from reprobot_core.numerics import Measurements
from reprobot_core.observation import Run
from reprobot_core.plan import Cell
from reprobot_core.vocabulary import Device, Investigation


@dataclass(frozen=True)
class Build:
    """The torch that a target turned out to be."""

    target: str
    # `torch.__version__`.
    version: str
    python: str
    # Such as "conda-forge cpu_mkl_py311_h1234_100", "PyPI" or "existing interpreter".
    source: str
    # `torch.version.cuda`, or empty for a CPU build.
    cuda: str = ""
    # The library's version as its cells name it, and the commit if it was built from source.
    library: str = ""
    commit: str = ""
    # The versions of the other packages that the scripts import.
    packages: tuple[tuple[str, str], ...] = ()
    # For a nightly, `torch.version.git_version`: a commit of PyTorch's `nightly` branch.
    nightly_commit: str = ""


@dataclass(frozen=True)
class Commit:
    """A commit of the library that bisection tried."""

    name: str
    # Its place in the range that was searched, counted from the older end.
    position: int
    # The first line of its message. Untrusted text.
    subject: str = ""


@dataclass(frozen=True)
class Problem:
    """Why a cell has no runs."""

    # `skipped`: it cannot be had here, such as a release that no source has. `error`: our machinery failed.
    outcome: Literal["skipped", "error"]
    reason: str


@dataclass(frozen=True)
class CellResult:
    cell: Cell
    runs: tuple[Run, ...] = ()
    problem: Problem | None = None


@dataclass(frozen=True)
class Refereed:
    cell: Cell
    measurements: Measurements


@dataclass(frozen=True)
class Reduction:
    cell: Cell
    source: str
    # The smaller script's run in a new process.
    run: Run


@dataclass(frozen=True)
class Results:
    # The hash of the plan that was run.
    plan: str
    device: Device
    sandbox: str = ""
    builds: tuple[Build, ...] = ()
    # The planned cells that are done, and those that investigations added.
    cells: tuple[CellResult, ...] = ()
    refereed: tuple[Refereed, ...] = ()
    reduction: Reduction | None = None
    # Investigations that failed or ran out of time, each with the reason.
    abandoned: tuple[tuple[Investigation, str], ...] = ()
    # Limits that this host could not enforce.
    caveats: tuple[str, ...] = ()
    # False in the file that a job saves along the way, so also in the one that a killed job leaves.
    complete: bool = False
    commits: tuple[Commit, ...] = ()
    culprit: Culprit | None = None
    crash_stacks: CrashStacks | None = None
    patch_runs: PatchRuns | None = None
    regression_test: RegressionTest | None = None
    format: Literal[1] = 1
