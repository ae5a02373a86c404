"""Claims that the process crashes, hangs or runs out of memory."""

import re
from collections.abc import Iterator

from reprobot.reading.claims.account import Account, Mention
from reprobot.reading.claims.errors import marked_line
from reprobot.reading.complaints import CRASHES, HANGS
from reprobot.reading.wording import phrases
from reprobot_core.symptom import Symptom

_RUNS_OUT = phrases(r"out[ -]of[ -]memory|ooms?|oom-?killed|OutOfMemoryError")
_SIGNALS = {"SIGSEGV": "seg", "SIGFPE": r"floating[ -]point exception|fpe\b", "SIGBUS": r"bus\b", "SIGABRT": "abo?rt"}


def crash(account: Account) -> Iterator[Symptom]:
    pasted = [line for line in account.pasted.crashes if not line.startswith("Killed")]
    if mention := Mention("output", pasted[0]) if pasted else account.says(CRASHES):
        names = [name for name, words in _SIGNALS.items() if re.search(words, mention.words, re.IGNORECASE)]
        yield mention.claims("signal", name=names[0] if len(names) == 1 else "", line=marked_line(account.code))


def hang(account: Account) -> Iterator[Symptom]:
    if mention := account.says(HANGS):
        yield mention.claims("hang", line=marked_line(account.code))


def out_of_memory(account: Account) -> Iterator[Symptom]:
    pasted = [line for line in account.pasted.crashes if line.startswith("Killed") and not account.says(HANGS)]
    pasted += [error.name for error in account.pasted.errors if error.name.endswith("MemoryError")]
    if mention := Mention("output", pasted[0]) if pasted else account.says(_RUNS_OUT):
        yield mention.claims("out-of-memory")
