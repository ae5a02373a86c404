"""What the investigations that lead towards a fix have seen. Their runs stay out of the matrix."""

from dataclasses import dataclass
from typing import Literal

from reprobot_core.observation import Run
from reprobot_core.plan import Cell


@dataclass(frozen=True)
class CompilerStep:
    """Something that the compiler does and that torch's compiler bisector can switch off."""

    kind: Literal["decomposition", "pass", "lowering"]
    # An operator such as "aten.argmax.default", or a graph pass. Untrusted text.
    name: str


@dataclass(frozen=True)
class Culprit:
    """The compiler's step without which the symptom is gone, with one run each way."""

    cell: Cell
    step: CompilerStep
    with_it: Run
    without_it: Run


@dataclass(frozen=True)
class CrashStacks:
    """Where a fatal signal struck. Both stacks start with the innermost frame, and are untrusted text."""

    cell: Cell
    # As "torch/nn/init.py:334:trunc_normal_".
    python: tuple[str, ...] = ()
    native: tuple[str, ...] = ()


@dataclass(frozen=True)
class PatchRuns:
    cell: Cell
    # Why the patch does not apply to this cell's torch; empty if it does.
    conflict: str = ""
    unpatched: tuple[Run, ...] = ()
    patched: tuple[Run, ...] = ()
    # The patched run with compile off, since a fix may change what the compiled one is compared with.
    patched_uncompiled: Run | None = None


@dataclass(frozen=True)
class RegressionTest:
    """A test file that was seen to fail on one cell and to pass on another."""

    source: str
    fails_on: Cell
    passes_on: Cell


@dataclass(frozen=True)
class CommitRange:
    """The commits of PyTorch's main branch after `before`, up to `after`."""

    before: str
    after: str
    count: int
    # The hash and title of each one that touches a file in which the fault lies, newest first.
    suspects: tuple[tuple[str, str], ...] = ()
