"""Values quoted in the comments of a script."""

import ast
import re
from collections.abc import Iterable
from itertools import takewhile

from reprobot.reading.blocks.marks import EXCEPTION
from reprobot.reading.code import Code, calls_in, dotted
from reprobot.reading.symptoms.printouts import Printouts
from reprobot.reading.symptoms.prose import values_in_prose
from reprobot.reading.symptoms.values import CUE, GOOD, VALUE, Quoted, is_value
from reprobot.reading.versions import Versions
from reprobot.reading.wording import clauses, phrases, says_it_fails

_WISH = re.compile(r"(?i)(?:expect|should)\w*(?: \w+)?:?")
_ANNOUNCES = re.compile(r"(?i)(?:outputs?|prints|expect(?:ed)?|actual|should print)\b")
_IS_FINE = phrases(r"ok|okay|fine|good|correct|right|works|as expected|\u2705|\u2713")


def values_in_comments(code: Code, printouts: Printouts, versions: Versions) -> Quoted:
    """From the comments beside and under each `print`, or failing those, the ones above that speak of output."""
    prints = [node for node in code.nodes if isinstance(node, ast.Expr) and _prints(node)]
    ends = sorted({node.end_lineno or 0 for node in prints})[:100]
    starts = sorted({node.lineno for node in prints})[:100]

    def read(comments: Iterable[str]) -> Quoted:
        return sum((_in_comment(comment, printouts, versions) for comment in comments), Quoted())

    found = read(comment for end in ends for comment in _comments_at(code, end))
    return found if found != Quoted() else read(comment for start in starts for comment in _announcement(code, start))


def _announcement(code: Code, line: int) -> list[str]:
    nearest = range(line - 1, 0, -1)[:40]
    above = takewhile(lambda at: at in code.comments and code.lines[at - 1].lstrip()[0] == "#", nearest)
    comments = [code.comments[at] for at in above][::-1]
    if not any(map(_ANNOUNCES.match, comments)):
        return []
    told, cue = [], ""
    for comment in comments:
        if _is_row(comment):
            # A bare value is on the side of the words above it.
            told.append(f"{cue}{comment}")
        else:
            told.append(comment)
            cue = "expected " if _WISH.fullmatch(comment) else ""
    return told


def values_in_comment_block(code: Code, printouts: Printouts) -> tuple[str, ...]:
    """Output that was pasted as a run of comments, under one that says so."""
    labels = printouts.labels
    for line, comment in code.comments.items():
        if re.search(r"(?i)\b(?:outputs?|prints|results?)\b", comment) and not re.search(f"(?i){GOOD}", comment):
            following = (code.comments.get(at, "") for at in range(line + 1, line + 40))
            if block := tuple(takewhile(lambda text: _is_row(text) or text.startswith(labels), following)):
                return block
    return ()


def _is_row(text: str) -> bool:
    """One value, or several as `print` sets them side by side."""
    return is_value(text) or (bool(text) and "`" not in text and not VALUE.sub("", text).strip())


def _prints(statement: ast.Expr) -> bool:
    return any(dotted(call.func) in ("print", "pprint") for call in calls_in(statement))


def _comments_at(code: Code, line: int) -> list[str]:
    found = [code.comments[line]] if line in code.comments else []
    while line + 1 in code.comments and code.lines[line].lstrip().startswith("#") and len(found) < 40:
        line += 1
        is_open = bool(found) and found[-1].count("[") > found[-1].count("]")
        found[-1:] = [f"{found[-1]}\n{code.comments[line]}"] if is_open else [*found[-1:], code.comments[line]]
    return found


def _in_comment(comment: str, printouts: Printouts, versions: Versions) -> Quoted:
    text = re.sub(r"^(?:[-=]*+>+|[-*] |(?i:out(?:put)?|prints?|result):?) *", "", comment[:4000])
    if EXCEPTION.match(text):
        return Quoted()
    label, colon, labelled = text.partition(": ")
    if printouts.holds(labelled) and (cue := CUE.search(label)):
        return Quoted(expected=(labelled.strip(),)) if cue["good"] else Quoted((labelled.strip(),))
    if _is_row(text) or (printouts.holds(text) and not CUE.search(labelled) and not _IS_FINE.search(labelled)):
        return Quoted(tuple(text.split("\n")))
    if colon and is_value(value := labelled.strip(' "`')) and versions.names_any(label):
        return Quoted(expected=(value,)) if versions.names_a_good_one(label) else Quoted((value,))
    leading = VALUE.match(text)
    if leading is None or not is_value(leading[1] or leading[2]):
        return values_in_prose(text, versions)
    value, remark = leading[1] or leading[2], text[leading.end() :]
    if versions.names_a_good_one((clauses(remark.replace(",", ";")) or [""])[0]):
        return Quoted(expected=(value,))
    rest = values_in_prose(remark, versions)
    if not rest.expected and not says_it_fails(remark) and (_IS_FINE.search(remark) or CUE.search(remark)):
        return rest
    # As in "1.0 at first, nan after that".
    further = (VALUE.match(part) for part in re.split(r",? (?:and )?then |, (?:and )?| and ", remark)[1:])
    more = () if CUE.search(remark) else tuple(found[1] or found[2] for found in further if found)
    return Quoted((value, *more), rest.expected)
