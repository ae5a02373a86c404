"""What measuring found for one cell, and how its numbers are written."""

from dataclasses import dataclass

from reprobot_core.observation import Run
from reprobot_core.output import parse_output
from reprobot_core.plan import Cell
from reprobot_core.predicate import INTERFERENCE
from reprobot_core.vocabulary import Outcome


@dataclass(frozen=True)
class Ratio:
    """How many times one side's time or memory is the other's, with the interval that the samples allow."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class RatioFigure:
    # What was measured, in the script's words. Untrusted text.
    label: str
    # In seconds or in bytes.
    median: float
    samples: int
    # The rest is absent where the cell is compared with nothing.
    ratio: Ratio | None = None
    reference: Cell | None = None
    reference_label: str = ""
    reference_median: float = 0.0


@dataclass(frozen=True)
class GrowthFigure:
    # Which memory: "CUDA memory", "heap" or "resident memory".
    label: str
    bytes_per_iteration: float
    iterations: int
    # The loop's line.
    line: int


@dataclass(frozen=True)
class MeasuredOutcome:
    outcome: Outcome
    reason: str
    figure: RatioFigure | GrowthFigure | None = None
    # The cells that need more interleaved runs before this one can be decided.
    waits_for: tuple[Cell, ...] = ()


def doubt_about(cell: Cell, run: Run) -> str:
    """Return why a run's figures may say nothing of the report, or an empty string."""
    if cell.device == "cuda" and not run.conditions.used_cuda:
        return "it never used the GPU"
    if run.finished and parse_output(run.output).errors:
        return "it printed an error, so it may have skipped its work"
    if run.stopped_at:
        return f"it exits at line {run.stopped_at}, before its end"
    return next((INTERFERENCE[limit] for limit in run.interference if limit in INTERFERENCE), "")


def duration_text(seconds: float) -> str:
    return _with_unit(seconds, ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")))


def size_text(size: float) -> str:
    return _with_unit(size, ((1 << 30, "GB"), (1 << 20, "MB"), (1 << 10, "KB"), (1, "bytes")))


def number_text(number: float) -> str:
    return f"{number:.0f}" if abs(number) >= 99.5 else f"{round(number, 2) + 0:.3g}"


def _with_unit(value: float, units: tuple[tuple[float, str], ...]) -> str:
    size, name = next((unit for unit in units if abs(value) >= unit[0]), units[-1])
    return f"{number_text(value / size)} {name}"
