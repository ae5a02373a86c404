"""Handles `/symptom`, by which a person says what the bug is. That holds until the script changes."""

import re

from reprobot.issues.arguments import UsageError
from reprobot.issues.commands import Command
from reprobot.issues.letters import offered_for
from reprobot.issues.state import State, SymptomStatement
from reprobot.rendering.markdown import code, listed
from reprobot_core.symptom import StatedSymptom

MOST_TEXT_BYTES = 600


def symptom_of(command: Command, state: State | None, code_digest: str) -> tuple[StatedSymptom | None, str]:
    """Return the symptom that the command states (None for `reset`), and for a behaviour a target that showed it."""
    word = command.words[0].lower().rstrip(".,:") if command.words else ""
    if word == "reset":
        return None, ""
    if word in ("error", "output"):
        return StatedSymptom("error" if word == "error" else "output", _text_of(command, word)), ""
    if not re.fullmatch("[a-z]", word):
        raise UsageError("`/symptom` needs a letter, `error`, `output` or `reset`.")
    offered = offered_for(state.choices if state else None, code_digest)
    for choice in offered:
        if choice.letter.lower() == word:
            return StatedSymptom("behaviour", choice.key), choice.target
    if not offered:
        raise UsageError("No lettered behaviours have been shown for this script.")
    letters = listed(sorted(code(choice.letter) for choice in offered), "or")
    raise UsageError(f"The present script has no behaviour `{word.upper()}`. Choose {letters}.")


def statement_on(state: State, code_digest: str) -> SymptomStatement | None:
    """Return the `/symptom` that was last recorded for this code."""
    return state.stated if state.stated and state.stated.code == code_digest else None


def is_final(stated: SymptomStatement | None) -> bool:
    """Return whether the statement is a maintainer's, which the reporter cannot change."""
    return bool(stated and stated.by_maintainer and stated.symptom)


def prevailing(old: SymptomStatement | None, new: SymptomStatement | None) -> SymptomStatement | None:
    """Return the statement to keep: a maintainer's answer over the reporter's, and otherwise the later one."""
    if not old or not new:
        return old or new
    if old.code == new.code and old.by_maintainer != new.by_maintainer and (is_final(old) or is_final(new)):
        return old if old.by_maintainer else new
    return max(old, new, key=lambda stated: stated.order)


def controls(stated: SymptomStatement | None, state: State | None, code_digest: str) -> tuple[str, ...]:
    """Return the torch targets that a run must include, since a behaviour is known only by comparing runs."""
    if stated and stated.target:
        return (stated.target,)
    if not state or not state.choices or not state.current or state.current.verdict != "inconclusive":
        return ()
    return tuple(one.target for one in offered_for(state.choices, code_digest) if one.letter in state.choices.shown)


def _text_of(command: Command, word: str) -> str:
    """Return the rest of the line as it was typed, without enclosing quotes, or else the comment's code block."""
    text = "".join(command.line.split(maxsplit=1)[1:]).strip()
    if quoted := re.fullmatch(r"(`+|\"|')((?:(?!\1).)+)\1", text):
        text = quoted[2].strip()
    text = text or command.block.strip()
    if not text:
        raise UsageError(f"`/symptom {word}` needs the text to look for.")
    if len(text.encode()) > MOST_TEXT_BYTES:
        raise UsageError(f"That is over {MOST_TEXT_BYTES} bytes. Give only the line that shows the bug.")
    return text
