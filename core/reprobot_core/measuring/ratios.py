"""Rules for a claim that one side takes more time or memory than another."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, replace

from reprobot_core.measuring.figures import MeasuredOutcome, RatioFigure, doubt_about, number_text
from reprobot_core.measuring.rank_test import ratio_of
from reprobot_core.measuring.references import Baseline, baseline_of, is_cured_later
from reprobot_core.measuring.samples import Samples, ran_through, samples_of, side_by_side, sources_of
from reprobot_core.measuring.sides import pairs_of_sides
from reprobot_core.observation import Run
from reprobot_core.plan import Cell
from reprobot_core.predicate.outcome import cut_short
from reprobot_core.symptom import CostClaim, Symptom
from reprobot_core.versions import order

# The ratio that counts is never below the first, which is asv's, nor above the second.
_LEAST_RATIO, _MOST_RATIO = 1.1, 4.0
# The factor that a report is taken to mean if it gives none.
_USUAL_FACTOR = 2.0
# A statement with a smaller share of the script's time is not what the report is about.
_LEAST_SHARE = 0.05
# Peaks below this differ from release to release for no reason of the script's.
_LEAST_PEAK = 32 << 20
_NOTHING_TO_COMPARE = {
    "version": "it takes figures from both a version that the report calls good and a later one",
    "eager": "there are no figures with compile off to compare it with",
    "other-side": "I could not tell which two of its times the report compares",
}


def fair_part(factor: float) -> float:
    """Return the ratio that reproduces a claimed factor: its square root, since hardware changes ratios too."""
    return min(max(math.sqrt(factor or _USUAL_FACTOR), _LEAST_RATIO), _MOST_RATIO)


@dataclass(frozen=True)
class _Contest:
    """One of a cell's samples against a sample of the reference, which may be the same cell."""

    label: str
    reference_label: str
    factor: float
    ours: list[float]
    theirs: list[float]


def judge_ratios(
    claim: Symptom, runs: Mapping[Cell, tuple[Run, ...]], versions: Mapping[Cell, str]
) -> dict[Cell, MeasuredOutcome]:
    outcomes = {cell: unfit for cell, own in runs.items() if (unfit := _unfit(cell, own[0]))}
    fit = {cell: own for cell, own in runs.items() if cell not in outcomes}
    # Where a cell's printed times decide nothing, the times of its statements may.
    for rank, source in enumerate(sources_of(claim)):
        samples = {cell: sampled for cell, own in fit.items() if (sampled := samples_of(own, source))}
        judge = _RatioJudge(claim, claim.cost or CostClaim(), samples, versions, are_statements=rank > 0)
        outcomes |= {cell: found for cell in samples if cell not in outcomes and (found := judge.outcome(cell))}
    nothing = MeasuredOutcome("inconclusive", _NOTHING_TO_COMPARE[(claim.cost or CostClaim()).against])
    return {cell: outcomes.get(cell, nothing) for cell in runs}


def _unfit(cell: Cell, run: Run) -> MeasuredOutcome | None:
    if not ran_through(run):
        stopped = cut_short(run)
        return MeasuredOutcome(stopped.outcome, stopped.reason)
    doubt = doubt_about(cell, run)
    return MeasuredOutcome("inconclusive", doubt) if doubt else None


@dataclass(frozen=True)
class _RatioJudge:
    claim: Symptom
    cost: CostClaim
    samples: Mapping[Cell, Samples]
    versions: Mapping[Cell, str]
    # The samples are the times of statements, and not what the script chose to print.
    are_statements: bool

    def outcome(self, cell: Cell) -> MeasuredOutcome | None:
        """Return None if these samples hold nothing to compare."""
        if self.cost.against == "other-side":
            pairs = pairs_of_sides(self.cost, list(self.samples[cell]))
            return self._decide(cell, Baseline(cell, 1, is_known_good=True), pairs)
        if self.cost.against == "eager" and cell.compile == "off":
            return MeasuredOutcome("clean", "nothing is compiled", self._alone(cell))
        if self.cost.against == "eager":
            return self._against(cell, Baseline(replace(cell, compile="off"), 1, is_known_good=True))
        alike = {other: own for other, own in self.samples.items() if _is_a_version_of(other, cell)}
        baseline = baseline_of(self.cost, alike, self.versions)
        if baseline is None or not any(self._varies(own) for own in alike.values()):
            return None
        suspects = [other for other in alike if order(self.versions[other]) > order(self.versions[baseline.cell])]
        if is_cured_later(self.cost):
            suspects = [other for other in alike if other != baseline.cell]
        if not suspects:
            return None
        if cell in suspects or cell.commit:
            found = self._against(cell, baseline)
            if found and self._may_be_drift(cell, found, baseline):
                doubt = "but the difference is older and smaller than the reported one"
                return MeasuredOutcome("inconclusive", f"{found.reason}, {doubt}", found.figure)
            # Any of the older versions may yet turn out to be the best.
            rivals = (*alike, cell) if found and found.waits_for and baseline.candidates > 1 else ()
            return replace(found, waits_for=rivals) if found and rivals else found
        if not baseline.is_known_good and not any(self._shows(other, baseline) for other in suspects):
            return MeasuredOutcome("inconclusive", "it is newer than the version that the report calls good")
        where = "is the version" if cell == baseline.cell else "is older than the version"
        return MeasuredOutcome("clean", f"it {where} that the others are compared with", self._alone(cell))

    def _may_be_drift(self, cell: Cell, found: MeasuredOutcome, baseline: Baseline) -> bool:
        """Whether a difference is both older and smaller than the reported one, and so may be another one."""
        ratio = found.figure.ratio if isinstance(found.figure, RatioFigure) else None
        if found.outcome != "reproduced" or ratio is None or baseline.passed_over is None:
            return False
        is_smaller = ratio.estimate < fair_part(self.cost.factor) ** 2
        latest = self._against(cell, replace(baseline, cell=baseline.passed_over, candidates=1))
        return is_smaller and not (latest and latest.outcome == "reproduced")

    def _shows(self, cell: Cell, baseline: Baseline) -> bool:
        found = self._against(cell, baseline)
        return found is not None and found.outcome == "reproduced"

    def _varies(self, samples: Samples) -> bool:
        return any(self._is_measured(list(values.values())) for values in samples.values())

    def _is_measured(self, values: list[float]) -> bool:
        """A printed number that is the same in every run is a result, and no time."""
        return self.claim.kind == "peak-memory" or len(values) < 3 or len(set(values)) > 1

    def _alone(self, cell: Cell) -> RatioFigure:
        medians = {label: statistics.median(values.values()) for label, values in self.samples[cell].items()}
        label = max(medians, key=lambda label: medians[label])
        return RatioFigure(label, medians[label], len(self.samples[cell][label]))

    def _against(self, cell: Cell, baseline: Baseline) -> MeasuredOutcome | None:
        ours, theirs = self.samples[cell], self.samples.get(baseline.cell, {})
        medians = {label: statistics.median(values.values()) for label, values in ours.items()}
        least = _LEAST_SHARE * sum(medians.values()) if self.are_statements else 0
        labels = [label for label in ours if label in theirs and medians[label] >= least]
        return self._decide(cell, baseline, [(label, label, self.cost.factor) for label in labels])

    def _decide(self, cell: Cell, baseline: Baseline, pairs: list[tuple[str, str, float]]) -> MeasuredOutcome | None:
        contests = [
            _Contest(ours, theirs, factor, *side_by_side(self.samples[cell][ours], self.samples[baseline.cell][theirs]))
            for ours, theirs, factor in pairs
        ]
        contests = [one for one in contests if self._is_measured(one.ours) or self._is_measured(one.theirs)]
        if not contests:
            return None
        both = tuple(dict.fromkeys((cell, baseline.cell)))
        if not all(one.ours for one in contests):
            return MeasuredOutcome("inconclusive", "there was no time to compare it", self._alone(cell), both)
        found = [self._weigh(one, baseline, len(contests) * baseline.candidates) for one in contests]
        worst = min(found, key=_precedence)
        if worst.outcome == "clean" and not baseline.is_known_good:
            return replace(worst, outcome="inconclusive", reason="the version that the report calls good did not run")
        return replace(worst, waits_for=both) if worst.outcome == "inconclusive" else worst

    def _weigh(self, contest: _Contest, baseline: Baseline, chances: int) -> MeasuredOutcome:
        floor = _LEAST_PEAK if self.claim.kind == "peak-memory" else 0
        ours, theirs = ([max(value, floor) for value in side] for side in (contest.ours, contest.theirs))
        ratio, wanted = ratio_of(ours, theirs, chances), fair_part(contest.factor)
        medians = statistics.median(contest.ours), statistics.median(contest.theirs)
        figure = RatioFigure(
            contest.label, medians[0], len(ours), ratio, baseline.cell, contest.reference_label, medians[1]
        )
        what = "the memory" if self.claim.kind == "peak-memory" else "the time"
        takes = f"it takes {number_text(ratio.estimate)} times {what}"
        if ratio.low > 1 and ratio.estimate >= wanted:
            return MeasuredOutcome("reproduced", takes, figure)
        if ratio.high < wanted:
            return MeasuredOutcome("clean", f"{takes}, which rules out {number_text(wanted)} times", figure)
        doubt = f"{len(ours)} runs neither show nor rule out {number_text(wanted)} times"
        return MeasuredOutcome("inconclusive", f"{takes}, and {doubt}", figure)


def _is_a_version_of(other: Cell, cell: Cell) -> bool:
    """Whether `other` has the cell's settings, and is one of the versions that the verdict runs along."""
    same = replace(other, torch=cell.torch, library=cell.library) == replace(cell, commit="")
    return same and not other.other_torch


def _precedence(found: MeasuredOutcome) -> tuple[int, float]:
    ratio = found.figure.ratio if isinstance(found.figure, RatioFigure) else None
    return ("reproduced", "inconclusive", "clean").index(found.outcome), -ratio.estimate if ratio else 0.0
