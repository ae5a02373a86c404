"""Writes the body of an inconclusive comment: the ways in which the script behaved, and one question."""

from collections.abc import Iterator

from reprobot.judging.verdict import Verdict
from reprobot.rendering import names
from reprobot.rendering.markdown import fence, listed, without_runner_paths


def asks_which(verdict: Verdict) -> bool:
    """Whether a person's word on the symptom would settle the verdict."""
    is_answered = bool(verdict.matrix.claims) and verdict.matrix.claims[0].kind == "behaviour"
    return verdict.name == "inconclusive" and bool(verdict.behaviours) and not (verdict.pending or is_answered)


def behaviours(verdict: Verdict) -> Iterator[str]:
    for found in verdict.behaviours:
        shown = f"\n\n{fence(without_runner_paths(chr(10).join(found.lines)))}" if found.lines else _nothing(verdict)
        yield f"**{found.letter}**, on {verdict.subject} {names.versions(found.versions)}:{shown}"
    replies = listed([f"`/symptom {found.letter}`" for found in verdict.behaviours], "or")
    question = "Which of these is the bug?" if len(verdict.behaviours) > 1 else "Is this the bug?"
    yield f"**{question}** Reply {replies}, or give `/symptom error TEXT` or `/symptom output TEXT` to look for."


def _nothing(verdict: Verdict) -> str:
    if any(other.lines for other in verdict.behaviours):
        return " it runs to its end, with none of the others' lines."
    return " it runs to its end and prints nothing."
