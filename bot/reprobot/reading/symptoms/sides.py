"""Sorts blocks of output into what went wrong and what would be right."""

import re
from dataclasses import replace
from typing import Literal

from reprobot.reading.blocks.marks import OUTPUT_LABEL
from reprobot.reading.blocks.piece import Piece
from reprobot.reading.code import Code
from reprobot.reading.scripts.roles import role_by_words
from reprobot.reading.symptoms.errors import Output, shows_failure, take_apart
from reprobot.reading.versions import Versions
from reprobot.reading.wording import REFERENCE, SUSPECT, clauses, phrases, says_it_fails, tells_of_earlier

_EXPECTED = phrases(
    r"expect(?:ed|ing)?|should|correct|desired|supposed|instead of|rather than|ought|used to",
    r"^\W*(?:wanted|intended(?= \w+\W*$)|what I (?:want|hoped for)\w*)",
    r"(?<!not )the (?:(?:output|result) I want\w*|intended (?:output|result))",
)
_ACTUAL = phrases(r"actual(?:ly)?|observed|got|get|instead(?! of)|current(?:ly)?|now")
_SOMETHING_ELSE = phrases(
    r"(?:similar|related|another|different|other|unrelated|separate) (?:\w+ )?(?:error|issue|problem|report"
    r"|bug|traceback)",
    r"someone|colleague|(?:docs?|documentation)\b.{0,200} (?:says?|states?|shows?)",
)


_NOT_A_WISH = phrases(
    r"(?:as|not|than|\w+n't) (?:what I )?(?:expected|correct)|you (?:should|will)|should (?:not|work|pass)",
    r"(?:to|should) (?:be (?:the same|equal|identical)|match|agree)(?=\W*$)",
)
_OTHER_RUN = phrases(
    r"if|without|after|when|with|using|changing|removing|again|(?:another|second|next) (?:run|time|machine)",
    r"mac\w*|windows|arm|aarch64",
)
_RIGHTLY = phrases(r"as it should|rightly|correctly (?:rais|throw|fail|reject|refus|get)\w*")
_AFTER = re.compile(r"(?i)^\W*after (?:the )?up(?:grad|dat)\w+\W*$")
_EAGER = phrases(r"(?<!['\"])eager(?:ly)?(?! backend)|uncompiled|without `?(?:torch\.)?compil\w+")
_AS_WELL = phrases(r"even|also|too|same|both|backend")
_TURNS_TO_WHAT_WAS_SEEN = phrases(r"(?:but|yet|however|whereas),? (?:it|this|that|I|we|torch|pytorch|the)|gives me")
_TELLS_OF_A_RUN = phrases(r"gives|prints|returns|produces|shows|outputs")
_SIDE_LABEL = re.compile(
    r"(?i)\W{0,4}(?:(expected|should be)|actual|got|observed)(?: (?:output|result|value)s?)?\W{0,2}: *"
)
_DIFF_HEADER = re.compile(r"(?i)(--- (?:actual|got)|\+\+\+ expected)|--- (?:expected|old|before)|\+\+\+ actual")
_DIFF_OF_AN_UPGRADE = re.compile(r"(?i)(?<![.`])\bdiff\b.{0,60}\b(?:upgrad|updat|bump)")

Side = Literal["actual", "expected", "neither"]


def sort_outputs(outputs: list[Piece], code: Code, versions: Versions) -> tuple[Output, Output]:
    """The actual and the expected. Output of some other run is on neither side."""
    sides: dict[Side, list[str]] = {"actual": [], "expected": [], "neither": []}
    has_suspect = any(SUSPECT.search(piece.lead) for piece in outputs)
    runs_reference = re.search(r"(?i)compile|jit\.|cpu|numpy", code.source) is not None
    prints_labels = any(re.search(r"(?i)expected|actual", text) for text in code.strings)
    for given in outputs:
        # What stands in parentheses is a remark on one of the values, and does not introduce the block.
        piece = replace(given, lead=re.sub(r"(?<=\w) \([^()]{1,60} is [^()]{1,60}\)", "", given.lead))
        lead = (clauses(piece.lead) or [""])[-1]
        side = _side(piece, lead, versions)
        is_reference = has_suspect and REFERENCE.search(lead) and not SUSPECT.search(lead)
        if side == "actual" and is_reference and not (runs_reference or says_it_fails(lead)):
            side = "neither"
        if side == "actual" and "compile" in code.source and _is_eager_s_error(piece, lead):
            side = "expected"
        if side == "actual" and sides["actual"] and _OTHER_RUN.search(lead) and not shows_failure(piece.text):
            side = "neither"
        sections = _diff(piece) or ([(side, piece.text)] if prints_labels else _sections(piece.text, side))
        for labelled, text in sections:
            sides[labelled].append(text)
    return _merged(sides["actual"]), _merged(sides["expected"])


def _side(piece: Piece, lead: str, versions: Versions) -> Side:
    introduces = not lead.endswith((".", "!", "?"))
    fails = shows_failure(piece.text)
    if (
        not fails
        and re.match(r"(?i)\W*(?:py)?torch version", piece.text)
        and re.search(r"(?i)environment|version", piece.heading)
    ):
        return "neither"
    if introduces and _SOMETHING_ELSE.search(lead):
        return "neither"
    if introduces and (versions.names_a_good_one(lead) or (_RIGHTLY.search if fails else tells_of_earlier)(lead)):
        return "expected"
    if introduces and _AFTER.search(lead):
        return "actual"
    # An error is the expected side only where the words ask for one.
    wishes = not fails or re.search(r"(?i)rais|throw|error|exception|^\W*expected", lead)
    # People also paste what they saw under "Expected behavior", and then say what is wrong with it.
    if piece.lead == piece.heading and _last_cue(lead) == "expected" and _is_called_wrong(piece):
        return "actual" if fails else "neither"
    if introduces and (cue := _last_cue(lead)):
        return cue if wishes and not _NOT_A_WISH.search(lead) else "actual"
    if re.match(r"(?i)\W*expected(?!.*actual)", piece.heading) and not fails and not says_it_fails(lead):
        if _TURNS_TO_WHAT_WAS_SEEN.search(piece.lead):
            return "actual"
        return "neither" if _is_called_wrong(piece) or _TELLS_OF_A_RUN.search(lead) else "expected"
    is_aside = role_by_words(piece) in ("control", "workaround", "quotation")
    return "neither" if is_aside and not fails else "actual"


def _is_eager_s_error(piece: Piece, lead: str) -> bool:
    is_only_eager = _EAGER.search(lead) and not SUSPECT.search(lead) and not _AS_WELL.search(lead)
    return bool(is_only_eager) and bool(take_apart(piece.text).raised) and not take_apart(piece.text).printed


def _is_called_wrong(piece: Piece) -> bool:
    return says_it_fails(piece.trail) and not piece.trail.endswith(":")


def _last_cue(lead: str) -> Side | None:
    wish = max((found.end() for found in _EXPECTED.finditer(lead)), default=0)
    seen = [found for found in _ACTUAL.finditer(lead) if not lead[: found.start()].endswith(("to ", "should "))]
    sight = seen[-1].end() if seen else 0
    if wish and sight and re.search(r"(?i)\b(?:vs|versus)\b|expected and|and expected", lead):
        return "actual"  # one block with both
    return "expected" if wish > sight else "actual" if sight else None


def _diff(piece: Piece) -> list[tuple[Side, str]]:
    """The two sides of a diff, where its header or the words before it tell which is which."""
    lines = [line for line in piece.text.split("\n") if line and not line.startswith(("--- ", "+++ ", "@@"))]
    header = _DIFF_HEADER.match(piece.text)
    if not (header or _DIFF_OF_AN_UPGRADE.search(piece.lead)) or {line[0] for line in lines} - {" "} != {"+", "-"}:
        return []
    names: tuple[Side, Side] = ("actual", "expected") if header and header[1] else ("expected", "actual")
    return [
        (name, "\n".join(line[1:] for line in lines if line[0] in (sign, " ")))
        for sign, name in zip("-+", names, strict=True)
    ]


def _sections(text: str, side: Side) -> list[tuple[Side, str]]:
    """A reporter may label the parts of a block with `Expected:` and `Actual:`."""
    sections: list[tuple[Side, list[str]]] = [(side, [])]
    for line in text.split("\n"):
        if label := _SIDE_LABEL.match(line):
            sections.append(("expected" if label[1] else "actual", [line[label.end() :]]))
        elif len(line) > 60 or not OUTPUT_LABEL.fullmatch(line):
            sections[-1][1].append(line)
    # `assert_close` and numpy label their two sides in the same words.
    return [(side, text)] if shows_failure(text) else [(name, "\n".join(lines)) for name, lines in sections]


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
