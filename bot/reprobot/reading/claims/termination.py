"""Claims that the process crashes, hangs or runs out of memory."""

import re
from collections.abc import Iterator

from reprobot.reading.claims.errors import marked_line
from reprobot.reading.claims.report_text import Mention, ReportText
from reprobot.reading.complaints import CRASHES, HANGS
from reprobot.reading.wording import phrases
from reprobot_core.symptom import DAMAGED_HEAP, SANITIZER, Symptom

_RUNS_OUT = phrases(r"out[ -]of[ -]memory|ooms?|oom-?killed|OutOfMemoryError")
_HEAP = re.compile(r"double free|(?:free|malloc|munmap_chunk)\(\): |corrupted (?:size|double)|(?i:heap corruption)")
_SIGNALS = {"SIGSEGV": "seg", "SIGFPE": r"floating[ -]point exception|fpe\b", "SIGBUS": r"bus\b", "SIGABRT": "abo?rt"}


def crash(report: ReportText) -> Iterator[Symptom]:
    pasted = [line for line in report.pasted.crashes if not line.startswith("Killed")]
    if mention := Mention("output", pasted[0]) if pasted else report.says(CRASHES):
        names = [name for name, words in _SIGNALS.items() if re.search(words, mention.words, re.IGNORECASE)]
        names = [DAMAGED_HEAP] if any(map(_HEAP.search, (report.title, *report.blocks.actual))) else names
        names = [SANITIZER] if any("Sanitizer" in line for line in pasted) else names
        yield mention.to_claim("signal", name=names[0] if len(names) == 1 else "", line=marked_line(report.code))


def hang(report: ReportText) -> Iterator[Symptom]:
    if mention := report.says(HANGS):
        yield mention.to_claim("hang", line=marked_line(report.code))


def out_of_memory(report: ReportText) -> Iterator[Symptom]:
    pasted = [line for line in report.pasted.crashes if line.startswith("Killed") and not report.says(HANGS)]
    pasted += [error.name for error in report.pasted.errors if error.name.endswith("MemoryError")]
    if mention := Mention("output", pasted[0]) if pasted else report.says(_RUNS_OUT):
        yield mention.to_claim("out-of-memory")
