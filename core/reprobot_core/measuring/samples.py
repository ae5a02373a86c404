"""Gathers a cell's interleaved runs into one sample for each thing that they measured."""

import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence

from reprobot_core.observation import Reading, Run
from reprobot_core.symptom import Symptom

# For each label, its value in each round.
Samples = dict[str, dict[int, float]]

# Results are untrusted, and the rank test takes time that grows with the cube of this.
MOST_ROUNDS = 60
_MOST_LABELS = 12
_WARM_UP = re.compile(r"(?i)warm[ -]?up|first (?:call|run|iter)|compil(?:e|ation) time|\bcold\b")


def sources_of(claim: Symptom) -> tuple[Callable[[Run], tuple[Reading, ...]], ...]:
    """Return the ways to read a run's figures, the best first."""
    if claim.kind == "peak-memory":
        return (lambda run: run.readings.peaks,)
    is_cold = claim.cost is not None and claim.cost.is_cold
    return (
        lambda run: tuple(one for one in run.readings.printed_times if is_cold or not _WARM_UP.search(one.label)),
        lambda run: run.readings.statement_times,
    )


def ran_through(run: Run) -> bool:
    """Whether the run did its work. A script's own check of its times may fail at the end."""
    error = run.uncaught
    return run.end == "exited" and (error is None or (error.own and "AssertionError" in error.names))


def samples_of(runs: Sequence[Run], source: Callable[[Run], tuple[Reading, ...]]) -> Samples:
    """Return the samples of the labels that nearly every run has. The warm-up counts only while it is alone."""
    usable = [run for run in runs if ran_through(run) and not run.readings.operators]
    counted = [run for run in usable if run.readings.round][-MOST_ROUNDS:] or usable[:1]
    found: Samples = defaultdict(dict)
    for run in counted:
        for reading in source(run):
            if 1e-12 < reading.value < 1e15:
                found[reading.label][run.readings.round] = reading.value
    steady = [label for label, values in found.items() if len(values) >= 0.9 * len(counted)]
    largest = sorted(steady, key=lambda label: -statistics.median(found[label].values()))[:_MOST_LABELS]
    return {label: found[label] for label in steady if label in largest}


def side_by_side(ours: dict[int, float], theirs: dict[int, float]) -> tuple[list[float], list[float]]:
    """Return both sides' values from the rounds that they share, in which they met the same load."""
    rounds = sorted(ours.keys() & theirs.keys())
    return [ours[number] for number in rounds], [theirs[number] for number in rounds]
