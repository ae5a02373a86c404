"""Reads the torch and Python versions that a report was made on, and the torch versions that it calls good."""

import re
from dataclasses import dataclass

from reprobot.reading.blocks.piece import Piece
from reprobot.reading.blocks.post import prose_of
from reprobot.reading.wording import affirmed, clauses, phrases, says_it_fails, says_it_works
from reprobot_core.output import shows_failure
from reprobot_core.versions import nightly_date

_VERSION = r"[0-2]\.\d{1,2}(?:\.\d{1,2})?(?:\.?(?:a|b|rc|dev|post)\d{1,8})?(?:\+[\w.]{0,40}\w)?"
_STATED = (
    re.compile(rf"(?i)torch version[^:\n]{{0,20}}:[ *`'\"]*+v?({_VERSION})"),
    re.compile(rf"(?im)^\W*+(?:pip3?\] |conda\] )?(?:py)?torch(?:==|[ :=]++)v?({_VERSION})"),
)
_IN_PROSE = re.compile(rf"(?<![\w.+-])[vV]?({_VERSION})(?:\.x)?(?![\w%]|\.\d)")
_BEFORE_A_VERSION = re.compile(
    r"(?i)(?:torch|version|release|nightly|\b(?:on|in|with|since|from|to|until|before|after|under|and|or|using))"
    r"[ =:`(]{0,4}$|^\W{0,4}$|\d`?, `?$"
)
_OTHER_SOFTWARE = re.compile(
    r"(?i)(?:python|cuda|numpy|triton|torchvision|torchaudio|onnx\w*|rocm|scipy|transformers)(?: version)?[ =:`(]{0,4}$"
)
_WAS_GOOD = phrases(
    r"regression (?:from|since|against|compared (?:to|with))|(?:upgrad|updat|mov)\w+ from|downgrad\w+ to"
)
_WAS = phrases(r"printed|gave|returned|produced|used to|was|were|got|prints|gives|returns|outputs?|I get")
_SAME_THERE = phrases(r"also|too|same (?:result|output|thing)|as well|since|still|both|already|introduced|added")
_NIGHTLY = phrases("nightly")
_SECTION = re.compile(r"(?i)version|environment|system")

_MINOR = r"(3\.(?:[6-9]|[12]\d))(?!\d)"
_PYTHON_STATED = re.compile(rf"(?i)\bpython version(?: ?\([^)\n]{{0,40}}\))?[ *`]{{0,4}}:[ *`'\"]*+v?{_MINOR}")
# "Python 3.9+" and "python>=3.9" are requirements, and `python3.12/` is a path.
_PYTHON_NAMED = re.compile(
    rf"(?i)(?<![\w/\\.])(?:c?python|py)(?: version)?(?: is)?[ =:*`(|-]{{0,6}}v?{_MINOR}(?![+/\\])"
)
_PYTHON_PATH = re.compile(r"(?i)[/\\]python ?(3)\.?([6-9]|[12]\d)t?[/\\](?:lib[/\\])?(?:site|dist)-packages[/\\]")


@dataclass(frozen=True)
class Versions:
    reported: str = ""
    good: tuple[str, ...] = ()
    # The reporter's Python minor version, such as "3.12".
    python: str = ""

    @property
    def built_on(self) -> str:
        """Return the day on which the reported nightly was built, as YYYY-MM-DD; empty for any other version."""
        return str(nightly_date(self.reported) or "")

    def names_any(self, clause: str) -> bool:
        return bool(_named_in(clause))

    def names_the_reported(self, clause: str) -> bool:
        return any(_is_same(version, self.reported) for version in _named_in(clause))

    def names_a_good_one(self, clause: str) -> bool:
        named = _named_in(clause)
        return bool(named) and all(version in self.good for version in named)


def versions_in(title: str, pieces: list[Piece]) -> Versions:
    prose = f"{title}\n{prose_of(pieces)}"
    said = [(clause, named) for clause in clauses(prose) if (named := _named_in(clause))]
    good = [version for clause, named in said for version in _called_good(clause, named)]
    bad = [version for clause, named in said for version in named if version not in good]
    reported = _stated(pieces) or max(bad, key=_release, default="")
    if reported:
        good += [
            named[0]
            for clause, named in said
            if len(named) == 1 and _release(named[0]) < _release(reported) and _tells_of_other_result(clause)
        ]
        good += _with_other_output(pieces, reported)
    elif any(affirmed(_NIGHTLY, clause) and not says_it_works(clause) for clause in clauses(prose)):
        reported = "nightly"
    others = (version for version in good if not _is_same(version, reported))
    return Versions(reported, tuple(dict.fromkeys(others))[:4], _python_in(prose, pieces))


def _python_in(prose: str, pieces: list[Piece]) -> str:
    """Return the Python minor version from the environment section, else from the prose, else from a traceback."""
    section = _environment_text(pieces)
    # Where collect_env found no torch, it was run by another Python than the script was.
    if "PyTorch version: N/A" not in section and (stated := _PYTHON_STATED.search(section)):
        return stated[1]
    parts = (part for clause in clauses(prose) for part in re.split(r",? and (?=\D)|, (?=\D)", clause))
    said = (_PYTHON_NAMED.search(part) for part in parts if not says_it_works(part))
    if named := next(filter(None, said), None):
        return named[1]
    if path := _PYTHON_PATH.search("\n".join(piece.text for piece in pieces if piece.kind == "output")):
        return f"{path[1]}.{path[2]}"
    listed = (_PYTHON_NAMED.search(line) for line in section.split("\n") if not says_it_works(line))
    return next((found[1] for found in listed if found), "")


def _with_other_output(pieces: list[Piece], reported: str) -> list[str]:
    """Return the older versions whose output is shown beside another, as in "On 2.4:" and "On 2.5:"."""
    outputs = [piece for piece in pieces if piece.kind == "output"]
    if len({output.text for output in outputs}) < 2:
        return []
    plain = [output for output in outputs if not says_it_fails(output.lead) and not shows_failure(output.text)]
    named = (_named_in(lead) for output in plain for lead in clauses(output.lead)[-1:] if not _SAME_THERE.search(lead))
    return [one[0] for one in named if len(one) == 1 and _release(one[0]) < _release(reported)]


def _environment_text(pieces: list[Piece]) -> str:
    sections = [piece.text for piece in pieces if piece.kind == "environment" or _SECTION.search(piece.heading)]
    return "\n".join(line[:300] for section in sections for line in section.split("\n") if line.strip())


def _stated(pieces: list[Piece]) -> str:
    text = _environment_text(pieces)
    for pattern in _STATED:
        if found := pattern.search(text):
            return found[1]
    return next((version for line in text.split("\n") for version in _named_in(line) if "[conda]" not in line), "")


def _named_in(clause: str) -> list[str]:
    named = []
    for found in _IN_PROSE.finditer(clause):
        before = clause[max(0, found.start() - 30) : found.start()]
        major, minor = _release(found[1])[:2]
        is_release = (major == 2 and minor < 40) or (major == 1 and minor <= 13) or found[1].startswith("0.4.")
        # "to 1.0" and "with 2.0" are as often plain numbers.
        is_round = found[1] in ("1.0", "2.0", "1.5", "1.1") and not re.search(r"(?i)torch|version|\bon $", before)
        is_introduced = _BEFORE_A_VERSION.search(before) or (found[1].count(".") > 1 and before.endswith(("(", "= ")))
        if is_release and not is_round and is_introduced and not _OTHER_SOFTWARE.search(before):
            named.append(found[1])
    return named


def _called_good(clause: str, named: list[str]) -> list[str]:
    if cue := _WAS_GOOD.search(clause):
        return _named_in(f"on {clause[cue.end() :].strip()}")[:1]
    parts = re.split(r",? and (?=\D)|, (?=\D)", clause)
    if says_it_works(clause):
        return named
    return [version for part in parts if says_it_works(part) for version in _named_in(part)]


def _tells_of_other_result(clause: str) -> bool:
    return bool(_WAS.search(clause)) and not says_it_fails(clause) and not _SAME_THERE.search(clause)


def _release(version: str) -> tuple[int, ...]:
    found = re.match(r"\d+\.\d+(?:\.\d+)?", version)
    return tuple(map(int, found[0].split("."))) if found else ()


def _is_same(version: str, reported: str) -> bool:
    release = _release(version)
    return _release(reported)[: len(release)] == release and not re.search("dev|a0", reported)
