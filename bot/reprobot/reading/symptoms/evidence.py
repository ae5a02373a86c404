"""Sorts what a report quotes about one script into what went wrong and what would be right."""

import re
from dataclasses import dataclass

from reprobot.reading.blocks.marks import OUTPUT_LABEL
from reprobot.reading.blocks.piece import Piece
from reprobot.reading.code import Code
from reprobot.reading.scripts.roles import role_by_words
from reprobot.reading.symptoms.errors import Output, take_apart
from reprobot.reading.versions import Versions
from reprobot.reading.wording import REFERENCE, SUSPECT, clauses, phrases, says_it_fails

_EXPECTED = phrases(r"expect(?:ed|ing)?|should|correct|desired|supposed|instead of|rather than|ought|used to")
_ACTUAL = phrases(r"actual(?:ly)?|observed|got|get|instead(?! of)|current(?:ly)?|now")
_SOMETHING_ELSE = phrases(
    r"(?:similar|related|another|different|other|unrelated|separate) (?:\w+ )?(?:error|issue|problem|report"
    r"|bug|traceback)",
    r"someone|colleague",
)


@dataclass(frozen=True)
class Evidence:
    title: str
    prose: str
    code: Code
    actual: Output
    expected: Output
    versions: Versions


def sort_outputs(outputs: list[Piece], versions: Versions, shows_both_sides: bool) -> tuple[Output, Output]:
    """The actual and the expected. `shows_both_sides`: the script itself prints the reference beside the suspect."""
    sides: dict[str, list[str]] = {"actual": [], "expected": [], "neither": []}
    has_suspect = any(SUSPECT.search(piece.lead) for piece in outputs)
    for piece in outputs:
        side = _side(piece, versions)
        lead = (clauses(piece.lead) or [""])[-1]
        if side == "actual" and has_suspect and REFERENCE.search(lead) and not SUSPECT.search(lead):
            side = "actual" if shows_both_sides or says_it_fails(lead) else "neither"
        for labelled_side, text in _sections(piece.text, side):
            sides[labelled_side].append(text)
    return _merged(sides["actual"]), _merged(sides["expected"])


def _side(piece: Piece, versions: Versions) -> str:
    lead = (clauses(piece.lead) or [""])[-1]
    introduces = not lead.endswith((".", "!", "?"))
    if introduces and _SOMETHING_ELSE.search(lead):
        return "neither"
    if introduces and versions.names_a_good_one(lead):
        return "expected"
    cues = [(found.start(), "expected") for found in _EXPECTED.finditer(lead)]
    cues += [
        (found.start(), "actual")
        for found in _ACTUAL.finditer(lead)
        if not re.search(r"(?i)(?:to|should) $", lead[: found.start()])
    ]
    is_comparison = re.search(r"(?i)\b(?:vs|and|versus)\b", lead) and len({side for _, side in cues}) == 2
    if (
        introduces
        and cues
        and not is_comparison
        and not re.search(r"(?i)(?:as|not|n't|than) (?:expected|correct)", lead)
    ):
        return max(cues)[1]
    if re.match(r"(?i)\W*expected(?!.*actual)", piece.heading) and not says_it_fails(lead):
        return "expected"
    is_aside = role_by_words(piece) in ("control", "workaround", "quotation")
    return "neither" if is_aside and not take_apart(piece.text).raised else "actual"


def _sections(text: str, side: str) -> list[tuple[str, str]]:
    """A block may label its own parts with lines such as `Expected:` and `Actual:`."""
    sections: list[tuple[str, list[str]]] = [(side, [])]
    for line in text.split("\n"):
        if len(line) < 60 and OUTPUT_LABEL.fullmatch(line):
            sections.append(("expected" if "expected" in line.lower() else "actual" if len(sections) > 1 else side, []))
        else:
            sections[-1][1].append(line)
    return [(name, "\n".join(lines)) for name, lines in sections]


def _merged(texts: list[str]) -> Output:
    whole = Output()
    for part in map(take_apart, texts):
        whole.printed += part.printed
        whole.raised += part.raised
        whole.warnings += part.warnings
        whole.deaths += part.deaths
        whole.has_log |= part.has_log
        whole.has_traceback |= part.has_traceback
    return whole
