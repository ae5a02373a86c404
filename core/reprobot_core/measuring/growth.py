"""Rules for a leak: memory that grows in every window of a loop, once the loop has warmed up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from statistics import fmean

from reprobot_core.measuring.figures import GrowthFigure, MeasuredOutcome, doubt_about, size_text
from reprobot_core.observation import MemoryTrace, Run
from reprobot_core.plan import Cell
from reprobot_core.predicate.outcome import cut_short
from reprobot_core.symptom import Symptom

# The first of this many parts of a loop is its warm-up.
_WARM_UP_PARTS = 4
_WINDOWS = 6
_FEWEST_SAMPLES = 8
# A leak keeps up at least this share of its mean rate in every window. A cache slows down as it fills.
_STEADY = 0.3
# Less than this in an iteration is what a script's own list of figures takes.
_LEAST_RATE = 256
# The share of the claimed rate that reproduces it, and the share below which it is ruled out.
_FAIR_PART, _NO_PART = 0.1, 0.01
# How each memory is read from a sample, and the growth that is mere noise in it. The most exact comes first.
_MEMORIES: dict[str, tuple[Callable[[Sequence[int]], int], int]] = {
    "CUDA memory": (lambda sample: sample[3], 4 << 10),
    "heap": (lambda sample: sample[2], 128 << 10),
    # Without what the allocator keeps free, which swings and creeps although nothing leaks.
    "resident memory": (lambda sample: sample[1] - sample[4], 1 << 20),
}
# Free memory that piles up steadily beyond this may be what the reporter saw.
_FRAGMENTED = 32 << 20
# What a script does after its last loop in less processor time than this is not its work.
_BRIEF = 0.5
_ORDER = ("reproduced", "other-error", "timeout", "out-of-memory", "inconclusive", "clean")


@dataclass(frozen=True)
class _Trend:
    """One memory in one loop after its warm-up."""

    # The samples of each window, as pairs of an iteration and bytes.
    windows: list[list[tuple[int, int]]]
    noise: int

    @cached_property
    def means(self) -> list[tuple[float, float]]:
        return [(fmean(at for at, _ in window), fmean(size for _, size in window)) for window in self.windows]

    @cached_property
    def swing(self) -> int:
        """Return the largest fall from one sample to the next."""
        return max(0, *(before[1] - after[1] for before, after in pairwise(chain(*self.windows))))

    @property
    def rate(self) -> float:
        return _slope(self.means[0], self.means[-1])

    @property
    def goes_on(self) -> bool:
        """Whether it grows steadily in every window, and by more than it swings."""
        is_steady = all(_slope(*pair) >= _STEADY * self.rate for pair in pairwise(self.means))
        return is_steady and self.means[-1][1] - self.means[0][1] > max(self.noise, self.swing)

    @property
    def levels_off(self) -> bool:
        """Whether the lowest samples of its last two windows are no higher than noise and swings explain."""
        floors = [min(size for _, size in window) for window in self.windows]
        always_rises = all(before < after for before, after in pairwise(floors))
        return floors[-1] - max(floors[:-2]) <= (self.noise if always_rises else max(self.noise, self.swing))


def _slope(before: tuple[float, float], after: tuple[float, float]) -> float:
    return (after[1] - before[1]) / (after[0] - before[0])


def judge_growth(claim: Symptom, cell: Cell, runs: Sequence[Run]) -> MeasuredOutcome:
    found = [_judge_run(claim, cell, run) for run in runs]
    if {"reproduced", "clean"} <= {one.outcome for one in found}:
        return MeasuredOutcome("inconclusive", "its memory grows in one run and not in another", found[0].figure)
    return min(found, key=lambda one: _ORDER.index(one.outcome))


def _judge_run(claim: Symptom, cell: Cell, run: Run) -> MeasuredOutcome:
    claimed = claim.cost.bytes_per_iteration if claim.cost else 0.0
    # A loop that is reported again has a further sample.
    traces = list({(trace.line, trace.samples): trace for trace in run.readings.traces}.values())
    found = [_judge_loop(trace, _later_samples(trace, traces), claimed) for trace in _telling(traces)]
    worst = min(found, key=lambda one: _ORDER.index(one.outcome), default=None)
    # What a loop has shown stands, however the script goes on. It may well end by running out of memory.
    if worst and worst.outcome == "reproduced":
        return worst
    if not run.finished:
        stopped = cut_short(run)
        return MeasuredOutcome(stopped.outcome, stopped.reason)
    if worst is None:
        return MeasuredOutcome(
            "inconclusive", f"it has no loop of {_FEWEST_SAMPLES} iterations to follow its memory in"
        )
    doubt = doubt_about(cell, run)
    return MeasuredOutcome("inconclusive", doubt, worst.figure) if doubt else worst


def _telling(traces: Sequence[MemoryTrace]) -> list[MemoryTrace]:
    """Return the loops that the report is about: those in which the script looks at its memory, else its last.

    A loop that only builds the script's inputs grows too. So does an inner loop whose outer one frees it all again.
    """
    long = [trace for trace in traces if len(trace.samples) >= _FEWEST_SAMPLES and _is_in_order(trace)]
    outer = [trace for trace in long if not any(other.line in trace.inside for other in long)]
    lines = {trace.line for trace in traces if trace.watched}
    if lines:
        return [trace for trace in outer if lines & {trace.line, *trace.inside}]
    # A loop over a collection that takes no time only tidies up, and any loop before far more work only prepares it.
    longest = max((trace.seconds for trace in traces), default=0)
    rest = max((trace.seconds for trace in traces if not trace.samples and trace.seconds > _BRIEF), default=0)
    working = [one for one in traces if one.samples and one.seconds >= 0.1 * (longest if one.over_items else rest)]
    last = [one for one in outer if one in working and working[-1].line in (one.line, *one.inside)]
    return [trace for trace in last if trace.line == last[-1].line]


def _later_samples(trace: MemoryTrace, traces: Sequence[MemoryTrace]) -> list[Sequence[int]]:
    """Return what was held after the script let go of something, or at the last start of a loop around this one."""
    around = (other for other in traces if other.line in trace.inside and len(other.samples) > 1)
    return [*filter(None, [trace.afterwards]), *(other.samples[-1] for other in around)]


def _is_in_order(trace: MemoryTrace) -> bool:
    return all(before[0] < after[0] for before, after in pairwise(trace.samples))


def _judge_loop(trace: MemoryTrace, later: Sequence[Sequence[int]], claimed: float) -> MeasuredOutcome:
    trends = {name: _trend(trace, *facts) for name, facts in _MEMORIES.items()}
    trends = {name: trend for name, trend in trends.items() if trend.means[-1][1] or name == "resident memory"}
    growing = [name for name, trend in trends.items() if trend.goes_on]
    unsettled = [name for name, trend in trends.items() if not trend.levels_off]
    fair = [name for name in growing if trends[name].rate >= max(_LEAST_RATE, _FAIR_PART * claimed)]
    name = (fair or growing or unsettled or list(trends))[0]
    rate, iterations = trends[name].rate, trace.samples[-1][0]
    figure = GrowthFigure(name, rate, iterations, trace.line)
    grows = f"its {name} grows by {size_text(rate)} an iteration in the loop at line {trace.line}"
    if fair and _is_given_back(trace, later, _MEMORIES[name][0]):
        return MeasuredOutcome("inconclusive", f"{grows}, but the script gets it back afterwards", figure)
    if fair:
        return MeasuredOutcome("reproduced", grows, figure)
    if any(trends[name].rate >= _NO_PART * claimed for name in (*growing, *unsettled)):
        why = "which is little" if growing else "but not in every window"
        return MeasuredOutcome("inconclusive", f"{grows}, {why}", figure)
    if _trend(trace, lambda sample: sample[1], _FRAGMENTED).goes_on:
        return MeasuredOutcome("inconclusive", "nothing leaks, but the allocator keeps ever more free memory", figure)
    if 0 < claimed * iterations < 4 * min(trend.noise for trend in trends.values()):
        return MeasuredOutcome("inconclusive", "its loop is too short for the reported leak to show", figure)
    if growing or unsettled:
        return MeasuredOutcome("clean", f"{grows}, which is next to nothing of the reported leak", figure)
    return MeasuredOutcome("clean", f"its memory levels off within {iterations} iterations", figure)


def _is_given_back(trace: MemoryTrace, later: Sequence[Sequence[int]], read: Callable[[Sequence[int]], int]) -> bool:
    start, end = read(trace.samples[len(trace.samples) // _WARM_UP_PARTS]), read(trace.samples[-1])
    return any(read(sample) - start < _STEADY * (end - start) for sample in later)


def _trend(trace: MemoryTrace, read: Callable[[Sequence[int]], int], noise: int) -> _Trend:
    samples = [(sample[0], read(sample)) for sample in trace.samples[len(trace.samples) // _WARM_UP_PARTS :]]
    windows = [samples[len(samples) * at // _WINDOWS : len(samples) * (at + 1) // _WINDOWS] for at in range(_WINDOWS)]
    return _Trend(windows, noise)
