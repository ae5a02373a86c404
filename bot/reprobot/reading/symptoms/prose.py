"""Values quoted in prose, each put on the side that the reporter puts it, or left out."""

import re
from itertools import islice

from reprobot.reading.code import Code
from reprobot.reading.symptoms.printouts import Printouts
from reprobot.reading.symptoms.values import CUE, GOOD, NUMBER, VALUE, Quoted, by_side, by_version, is_value
from reprobot.reading.versions import Versions
from reprobot.reading.wording import NOT, REFERENCE, SUSPECT, clauses, phrases, says_it_works, tells_of_earlier

# The words that may stand between a cue and its value.
_FILLER = re.compile(
    r"(?i)(?>(?:[\s:=,~(]|->|\b(?:to|be|is|was|are|of|as|an?|the|it|me|i|we|this|that|value|answer|exactly"
    r"|just|only|here|stay|remain|about|around|roughly|approximately|close|near|still|now|with|has|have|come|out"
    r"|shape|dtype|gradient|behaviou?r|wrong|incorrect|equal|always|average|sum|total|all|both|each)\b)*)"
)
_OTHER_CASE = phrases(
    r"if|unless|without|otherwise|would(?! (?:have )?expect)|docs?|documentation",
    r"^(?:remov(?:e|ing)|comment(?:ing)? out|drop(?:ping)?|disabl(?:e|ing)|replac(?:e|ing)"
    r"|switch(?:ing)?|chang(?:e|ing))",
)
_SPAN = re.compile(r'["\u201c`]([^"\u201d`]{1,300})["\u201d`]')
# "An unbiased draw would give 0.5", "By hand I get 0.5".
_IDEAL = re.compile(r"(?i)(?:an?|any) (?:\w+ ){1,3}would |(?:by hand|analytically|mathematically|on paper)\b")
_APPROVED = re.compile(
    r"(?i)[`\])\d],? (?:which|that) (?:is|was|I take to be|seems|looks) (?:correct|right|what I (?:expect|want))"
)
_IS_THE_GOOD_ONE = re.compile(
    r"(?i),? (?:\(|(?:which |that )?(?:is|was|would be) (?:what I |the )?)"
    r"(?:expect|want|correct|right)\w*+(?! ?[:`\d]| value)"
)
_NOT_A_FACT = phrases(
    GOOD, NOT, r"if|unless|without|would|docs?|documentation|exact\w*|by hand|formula|before|earlier|old|previous\w*"
)
_TELLING = re.compile(r"^(?:True|False|torch\.\w+)$|[1-9]\d\d|\.\d\d|\d, ?\d")
_COUNTS = re.compile(r" ?(?:%|x\b|[kMG]i?B|(?!as\b|is\b)[a-z]{3,}s\b)")


def values_in_prose(prose: str, versions: Versions) -> Quoted:
    found = [_in_clause(clause, versions) for clause in clauses(prose)[:400]]
    return sum(found, Quoted())


def complemented(known: Quoted, prose: str, code: Code, versions: Versions) -> Quoted:
    """Where the prose gives two values of one form and says which side one is on, the other is on the other side."""
    spans = [(span, clause) for clause in clauses(prose)[:400] for span in re.findall(r"`([^`]{1,300})`", clause)]
    given = known.actual + known.expected
    others = {
        span: clause for span, clause in spans if span not in given and span not in code.source and is_value(span)
    }
    alike = [span for span in others if len(given) == 1 and _form(span) == _form(given[0])]
    if len(alike) != 1 or _OTHER_CASE.search(others[alike[0]]) or REFERENCE.search(others[alike[0]]):
        return known
    if known.actual:
        return Quoted(known.actual, (alike[0],))
    return known if versions.names_a_good_one(others[alike[0]]) else Quoted((alike[0],), known.expected)


def _form(value: str) -> str:
    return re.sub(rf"{NUMBER}|True|False|(?<=torch\.)[a-z]+\d*|\s", "", value)


def lone_value(prose: str, code: Code, versions: Versions) -> tuple[str, ...]:
    """The one telling value that the prose states as a plain fact, and that the script does not spell out itself."""
    stated = [clause for clause in clauses(prose)[:400] if not _NOT_A_FACT.search(clause) and not says_it_works(clause)]
    values = {
        found[1] or found[2]
        for clause in stated
        if not (versions.names_any(clause) or REFERENCE.search(clause))
        for found in VALUE.finditer(clause)
        if _TELLING.search(found[1] or found[2]) and not _COUNTS.match(clause, found.end())
    }
    new = [value for value in values if is_value(value) and value.rstrip(".") not in code.source]
    return (new[0].rstrip("."),) if len(new) == 1 else ()


def _in_clause(clause: str, versions: Versions) -> Quoted:
    sides: dict[str, list[str]] = {"good": [], "seen": [], "denial": []}
    # A word inside a quoted message is not the reporter's.
    cues = [cue for cue in islice(CUE.finditer(clause), 12) if not _is_in_a_message(cue, clause)]
    side = ""
    for cue, before in zip(cues, [None, *cues], strict=False):
        # In "should return 3" and "does not return 3", the earlier word decides.
        is_governed = before is not None and side != "seen" and _is_close(clause[before.end() : cue.start()])
        side = side if is_governed and cue.lastgroup == "seen" else cue.lastgroup or ""
        side = "denial" if is_governed and before and before.lastgroup == "denial" else side
        # "Should be 1 instead of 2" names the good value first.
        side = "seen" if cue[0].lower() in ("instead of", "rather than") and sides["good"] else side
        sides[side] += _value_at(clause, cue.end())
    if versions.names_a_good_one(clause) or _IDEAL.match(clause) or _APPROVED.search(clause):
        return Quoted(expected=(*sides["good"], *sides["seen"]))
    if says_it_works(clause) or _is_elsewhere(clause) or len(sides["seen"]) > 1:
        return Quoted(expected=tuple(sides["good"]))
    return Quoted(tuple(sides["seen"]), tuple(sides["good"]))


def _is_in_a_message(cue: re.Match[str], clause: str) -> bool:
    before, after = clause[: cue.start()], clause[cue.end() :]
    return "`" in after and (
        "Error" in before.rpartition("`")[2] if before.count("`") % 2 else after.count("`") % 2 == 1
    )


def _is_close(between: str) -> bool:
    return len(between.split()) <= 4 and not re.search(r"[\d`,;]|\band\b|True|False", between)


def _value_at(clause: str, start: int) -> list[str]:
    filler = _FILLER.match(clause, start)
    position = filler.end() if filler else start
    found = VALUE.match(clause, position - (clause[position - 1 : position] == "(")) or VALUE.match(clause, position)
    if found is None or not is_value(found[1] or found[2]):
        return []
    counts_something = found[2] and re.match(
        r" ?(?:%|[a-z]{3,}s\b(?<!as)(?<!is)|about|times|of\b)", clause[found.end() :]
    )
    return [] if counts_something else [(found[1] or found[2]).rstrip(".") if found[2] else found[1]]


def printed_lines_in(prose: str, printouts: Printouts) -> tuple[str, ...]:
    """Output that was pasted bare."""
    labels = printouts.labels
    return tuple(
        line
        for line in prose.split("\n")
        if (line.startswith(labels) and re.search(r"(?:[\d)\]]|True|False|nan|inf)$", line[-5:]))
        or ("`" not in line and "|" not in line and printouts.holds(line))
    )


def printed_lines_quoted(prose: str, printouts: Printouts, versions: Versions) -> Quoted:
    """Whole lines of output inside sentences. They are what the reporter saw, unless the words say otherwise."""
    told = [
        (clause, lines)
        for clause in clauses(prose)[:400]
        if "|" not in clause and (lines := [found for found in _SPAN.finditer(clause) if printouts.holds(found[1])])
    ]
    if len(told) > 1 and all(versions.names_any(clause) for clause, _ in told):
        return by_version([(clause, tuple(line[1] for line in lines)) for clause, lines in told], prose, versions)
    return by_side([(_side_of(line, clause, versions), line[1]) for clause, lines in told for line in lines])


def _side_of(line: re.Match[str], clause: str, versions: Versions) -> str:
    words = _SPAN.sub("", clause)
    before = re.split(r", | and ", _SPAN.sub("", clause[: line.start()]))[-1]
    cues = [cue.lastgroup for cue in CUE.finditer(before)]
    if "denial" in cues:
        return "neither"
    if re.search(r"(?i)(?:instead of|rather than)\W*$", before):
        # "Should be 1 instead of 2" names the good value first.
        return "seen" if sum(cue["good"] is not None for cue in CUE.finditer(clause[: line.start()])) > 1 else "good"
    if (
        "good" in cues
        or tells_of_earlier(before)
        or _IS_THE_GOOD_ONE.match(clause, line.end())
        or versions.names_a_good_one(words)
    ):
        return "good"
    return "neither" if _is_elsewhere(words) or says_it_works(words) else "seen"


def _is_elsewhere(clause: str) -> bool:
    return bool((REFERENCE.search(clause) and not SUSPECT.search(clause)) or _OTHER_CASE.search(clause))
