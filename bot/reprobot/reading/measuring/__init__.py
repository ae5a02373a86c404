"""Reads a complaint about time or memory: a slowdown, a leak, or a higher peak."""

import re

from reprobot.reading.claims.report_text import Mention, ReportText
from reprobot.reading.complaints import BREAKS, HANGS, IS_WRONG, MEASURES, RECOMPILES
from reprobot.reading.measuring.amounts import claimed_factor, claimed_rate, pasted_times
from reprobot.reading.measuring.comparisons import compared
from reprobot.reading.measuring.phrases import COLD_START, GROWS, MORE_MEMORY, SCALES, SLOW, THREADS
from reprobot_core.symptom import CostClaim, Symptom

_MEASURES_ITSELF = re.compile(
    r"perf_counter|timeit|time\.time|Timer|elapsed_time|do_bench|memory_(?!format)|\.rss|maxrss|virtual_memory"
)
_ABOUT_MEMORY = re.compile(r"(?i)\b(?:mem(?:ory)?|v?ram|rss|oom)\b")


def measured_claim(report: ReportText) -> Symptom | None:
    """Return the claim of a report that is about time or memory. It is `unknown` if it names nothing to compare."""
    mention = _complaint(report)
    if mention is None:
        return None
    is_about_memory = bool(_ABOUT_MEMORY.search(mention.words) or GROWS.search(mention.words))
    against = compared(report, mention)
    is_a_peak = MORE_MEMORY.search(mention.words) and not GROWS.search(mention.words) and against is not None
    grows_with_time = any("leak" in one.words.lower() or not SCALES.search(one.words) for one in report.saying(GROWS))
    if is_about_memory and not is_a_peak and grows_with_time:
        return mention.to_claim("leak", cost=CostClaim(bytes_per_iteration=claimed_rate(report)))
    if against is None or (is_about_memory and against[0] == "other-side"):
        return mention.to_claim("unknown")
    cost = CostClaim(
        *against,
        factor=claimed_factor(report, is_about_memory),
        times=pasted_times(report) if against[0] == "other-side" else (),
        is_cold=bool(COLD_START.search(f"{report.title}\n{mention.words}")),
        needs_all_threads=bool(THREADS.search(f"{report.title}\n{mention.words}")),
    )
    if cost.is_cold and cost.against == "eager":
        return mention.to_claim("unknown")  # compiling always takes longer than not compiling
    return mention.to_claim("peak-memory" if is_about_memory else "slowdown", cost=cost)


def _complaint(report: ReportText) -> Mention | None:
    """Return the words that complain of time or memory, unless the report is mainly about something else."""
    said = [mention for pattern in (GROWS, MORE_MEMORY, SLOW, MEASURES) if (mention := report.says(pattern))]
    mention = min(said, key=lambda one: one.basis != "title", default=None)
    if mention is None or report.title_says(IS_WRONG):
        return None
    ran_out = all(re.search("Memory|out of memory", f"{one.name} {one.message}") for one in report.pasted.errors)
    ran_out = ran_out and all(line.startswith("Killed") for line in report.pasted.crashes)
    if report.ended_badly and not (ran_out and report.title_says(GROWS)):
        return None
    if mention.basis == "title":
        # Where a break or a recompile is the cause, the runs can show it exactly.
        return None if any(map(report.title_says, (BREAKS, RECOMPILES))) else mention
    measures = _MEASURES_ITSELF.search(report.code.mentions)
    return mention if measures and not any(map(report.title_says, (BREAKS, RECOMPILES, HANGS))) else None
