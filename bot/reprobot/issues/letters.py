"""Gives each behaviour a letter. People answer what they read earlier, so a letter keeps its meaning."""

from dataclasses import replace
from string import ascii_uppercase

from reprobot.issues.retests import MOVING
from reprobot.issues.state import Letters, OfferedBehaviour
from reprobot.judging.verdict import Verdict


def offered_for(choices: Letters | None, code_digest: str) -> tuple[OfferedBehaviour, ...]:
    """Return the behaviours that have been lettered for this code."""
    return choices.offered if choices and choices.code == code_digest else ()


def assign(verdict: Verdict, before: Letters | None, code_digest: str) -> tuple[Verdict, Letters]:
    """Return the verdict with the letters to show, and the letters to store.

    A behaviour that has had a letter keeps it. A new one gets an unused letter, or after Z the longest forgotten.
    """
    known, used = offered_for(before, code_digest), before.used if before else ""
    groups = [_candidates(verdict, one.letter) for one in verdict.behaviours]
    kept = [next((old for old in known if any(old.key == new.key for new in group)), None) for group in groups]
    taken = {old.letter for old in kept if old}
    free = (letter for letter in sorted(ascii_uppercase, key=used.find) if letter not in taken)
    now = [old or group[0].model_copy(update={"letter": next(free)}) for old, group in zip(kept, groups, strict=True)]
    shown = "".join(one.letter for one in now)
    choices = Letters(
        code=code_digest,
        offered=(*(old for old in known if old.letter not in shown), *now),
        shown=shown,
        used="".join(letter for letter in used if letter not in shown) + shown,
    )
    behaviours = (
        replace(one, letter=choice.letter, key=choice.key) for one, choice in zip(verdict.behaviours, now, strict=True)
    )
    return replace(verdict, behaviours=tuple(sorted(behaviours, key=lambda one: one.letter))), choices


def _candidates(verdict: Verdict, letter: str) -> list[OfferedBehaviour]:
    """Return an entry for each cell with this behaviour, newest first. Nightly changes daily, so it comes last."""
    cells = sorted(verdict.matrix.behaviours[letter], key=lambda found: found.cell.target not in MOVING)
    return [
        OfferedBehaviour(letter=letter, key=verdict.matrix.key_of(found.first_run), target=found.cell.target)
        for found in reversed(cells)
        if found.first_run
    ]
