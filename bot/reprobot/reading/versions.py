"""Reads the torch and Python versions that a report was made on, and the torch versions that it calls good."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from reprobot.reading.blocks.piece import Piece
from reprobot.reading.blocks.post import prose_of
from reprobot.reading.package_versions import (
    ENVIRONMENT_HEADING,
    NUMBER,
    package_name,
    stated_versions,
    versions_in_line,
)
from reprobot.reading.version_mentions import Mentions, release_of
from reprobot.reading.wording import affirmed, clauses, phrases, says_it_fails, says_it_works
from reprobot_core.library import usual_modules
from reprobot_core.output import shows_failure
from reprobot_core.versions import nightly_date

_VERSION = r"[0-2]\.\d{1,2}(?:\.\d{1,2})?(?:\.?(?:a|b|rc|dev|post)\d{1,8})?(?:\+[\w.]{0,40}\w)?"
_STATED = (
    re.compile(rf"(?i)(?<![a-z0-9])(?:py|lib)?torch version[^:\n]{{0,20}}:[ *`'\"]*+v?({_VERSION})"),
    re.compile(rf"(?im)^\W*+(?:pip3?\] |conda\] )?(?:py)?torch(?:==|[ :=]++)v?({_VERSION})"),
)
_WAS_GOOD = phrases(
    r"regression (?:from|since|against|compared (?:to|with))|(?:upgrad|updat|mov)\w+ from|downgrad\w+ to"
)
_WAS = phrases(r"printed|gave|returned|produced|used to|was|were|got|prints|gives|returns|outputs?|I get")
_SAME_THERE = phrases(r"also|too|same (?:result|output|thing)|as well|since|still|both|already|introduced|added")
_NIGHTLY = phrases("nightly")
_NIGHTLY_DAY = phrases(r"nightly(?: build)?(?: of| from)?\W{1,3}(20\d\d)[-./]?(\d\d)[-./]?(\d\d)")

# Libraries whose bug templates ask for their version. A report with such a field is about that library.
_WITH_TEMPLATES = ("torchmetrics", "kornia", "torch-geometric", "lightning", "pytorch-lightning", "transformers")
# One project that is published under two names.
_TWINS = {"lightning": "pytorch-lightning", "pytorch-lightning": "lightning"}
# A form's field that asks for the version of the repository's own project, whichever that is.
_OWN_VERSION = re.compile(r"(?i)\W*(?:wh(?:at|ich) version are you\b.*|(?:package |library )?version\W*)")
_NAMED_IN_PROSE = re.compile(rf"(?<![\w./-])([A-Za-z][\w-]{{1,60}})`?(?:==| version:? | )`?v?({NUMBER})(?!\w|\.\d)")
_MOST_PACKAGES = 1000

_MINOR = r"(3\.(?:[6-9]|[12]\d))(?!\d)"
_PYTHON_STATED = re.compile(rf"(?i)\bpython version(?: ?\([^)\n]{{0,40}}\))?[ *`]{{0,4}}:[ *`'\"]*+v?{_MINOR}")
# "Python 3.9+" and "python>=3.9" are requirements, and `python3.12/` is a path.
_PYTHON_NAMED = re.compile(
    rf"(?i)(?<![\w/\\.])(?:c?python|py)(?: version)?(?: is)?[ =:*`(|-]{{0,6}}v?{_MINOR}(?![+/\\])"
)
_PYTHON_PATH = re.compile(r"(?i)[/\\]python ?(3)\.?([6-9]|[12]\d)t?[/\\](?:lib[/\\])?(?:site|dist)-packages[/\\]")


@dataclass(frozen=True)
class LibraryVersions:
    reported: str = ""
    good: tuple[str, ...] = ()


@dataclass(frozen=True)
class Versions:
    # These two are torch's.
    reported: str = ""
    good: tuple[str, ...] = ()
    # The reporter's Python minor version, such as "3.12".
    python: str = ""
    # Those of the library that the report is about, if it is about one.
    library: LibraryVersions = LibraryVersions()
    # The version of every other package that the report gives one for.
    packages: tuple[tuple[str, str], ...] = ()
    mentions: Mentions = Mentions()
    # The day on which the reported nightly was built, as YYYY-MM-DD; empty for any other version.
    built_on: str = ""

    def names_any(self, clause: str) -> bool:
        return bool(self.mentions.of_torch(clause) or self.mentions.of_library(clause))

    def names_the_reported(self, clause: str) -> bool:
        return any(_is_same(version, self.reported) for version in self.mentions.of_torch(clause)) or any(
            _is_same(version, self.library.reported) for version in self.mentions.of_library(clause)
        )

    def names_a_good_one(self, clause: str) -> bool:
        are_good = [version in self.good for version in self.mentions.of_torch(clause)]
        are_good += [version in self.library.good for version in self.mentions.of_library(clause)]
        return bool(are_good) and all(are_good)


def versions_in(title: str, pieces: list[Piece], library: str = "") -> Versions:
    """Return the versions that a report gives. `library` is the repository's own distribution, if it is known."""
    prose, section = f"{title}\n{prose_of(pieces)}", _environment_text(pieces)
    stated = sorted(stated_versions(section), key=lambda found: not found.is_field) + stated_versions(prose)
    packages = {found.package: found.version for found in reversed(stated)}
    fields = (found.package for found in stated if found.is_field and found.package in _WITH_TEMPLATES)
    subject = package_name(library) or next(fields, "")
    names = tuple(dict.fromkeys(filter(None, (*map(package_name, usual_modules(subject)), _TWINS.get(subject)))))
    own = next((packages[name] for name in names if name in packages), "")
    own = _in_own_field(pieces, own) if subject else ""
    torch = _stated(section, Mentions(names, own, is_sure=bool(library)))
    mentions = Mentions(names, own, torch, is_sure=bool(library))

    reported, good = _reported_and_good(torch, prose, pieces, mentions.of_torch)
    if not reported and any(affirmed(_NIGHTLY, clause) and not says_it_works(clause) for clause in clauses(prose)):
        reported = "nightly"
    of_library = LibraryVersions(*_reported_and_good(own, prose, pieces, mentions.of_library))
    others = _named_packages(prose, pieces) | packages | dict.fromkeys(names[:1], of_library.reported)
    listed = tuple(pair for pair in others.items() if pair[1] and pair[0] not in ("torch", "python"))[:_MOST_PACKAGES]
    day = _NIGHTLY_DAY.search(f"{section}\n{prose}") if reported == "nightly" else None
    built_on = nightly_date(f"dev{''.join(day.groups())}" if day else reported)
    return Versions(reported, good, _python_in(prose, pieces), of_library, listed, mentions, str(built_on or ""))


def _reported_and_good(
    stated: str, prose: str, pieces: list[Piece], named_in: Callable[[str], list[str]]
) -> tuple[str, tuple[str, ...]]:
    """Return the version that one package is reported on, and its versions that the report calls good."""
    said = [(clause, named) for clause in clauses(prose) if (named := named_in(clause))]
    good = [version for clause, _ in said for version in _called_good(clause, named_in)]
    bad = [version for _, named in said for version in named if version not in good]
    reported = _with_dropped_dot(stated) or max(bad, key=release_of, default="")
    if reported:
        good += [
            named[0]
            for clause, named in said
            if len(named) == 1 and release_of(named[0]) < release_of(reported) and _tells_of_other_result(clause)
        ]
        good += _with_other_output(pieces, reported, named_in)
    return reported, tuple(dict.fromkeys(version for version in good if not _is_same(version, reported)))[:4]


def _with_dropped_dot(version: str) -> str:
    """Return "2.0.1" for "2.01", which would otherwise count as 2.1."""
    return re.sub(r"^(\d\.0)(\d)$", r"\1.\2", version)


def _in_own_field(pieces: list[Piece], stated: str) -> str:
    """Return `stated`, or else the newest version under a heading such as "What version are you seeing this on?"."""
    answers = (piece.text for piece in pieces if piece.kind != "heading" and _OWN_VERSION.fullmatch(piece.heading))
    bare = (answer for answer in answers if re.fullmatch(rf"(?:[\s,`]|v?{NUMBER}(?:\.x)?|master|main)++", answer[:200]))
    return stated or max(re.findall(NUMBER, " ".join(bare)), key=release_of, default="")


def _named_packages(prose: str, pieces: list[Piece]) -> dict[str, str]:
    """Return the versions in phrases such as "with timm 1.0.9", and in commands such as `pip install timm==1.0.9`."""
    said = [clause for clause in clauses(prose) if not says_it_works(clause) and not _WAS_GOOD.search(clause)]
    commands = [piece.text for piece in pieces if piece.kind == "command" and not says_it_works(piece.lead)]
    found = _NAMED_IN_PROSE.findall("\n".join([*commands, *said]))
    return {package_name(name): version for name, version in reversed(found)}


def _python_in(prose: str, pieces: list[Piece]) -> str:
    """Return the Python minor version from the environment section, else from the prose, else from a traceback."""
    section = _environment_text(pieces)
    # Where collect_env found no torch, it was run by another Python than the script was.
    if "PyTorch version: N/A" not in section and (stated := _PYTHON_STATED.search(section)):
        return stated[1]
    together = (found.version for found in stated_versions(section) if found.package == "python" and found.is_field)
    if "PyTorch version: N/A" not in section and (minor := re.match(_MINOR, next(together, ""))):
        return minor[1]
    parts = (part for clause in clauses(prose) for part in re.split(r",? and (?=\D)|, (?=\D)", clause))
    said = (_PYTHON_NAMED.search(part) for part in parts if not says_it_works(part))
    if named := next(filter(None, said), None):
        return named[1]
    if path := _PYTHON_PATH.search("\n".join(piece.text for piece in pieces if piece.kind == "output")):
        return f"{path[1]}.{path[2]}"
    listed = (_PYTHON_NAMED.search(line) for line in section.split("\n") if not says_it_works(line))
    return next((found[1] for found in listed if found), "")


def _with_other_output(pieces: list[Piece], reported: str, named_in: Callable[[str], list[str]]) -> list[str]:
    """Return the older versions whose output is shown beside another, as in "On 2.4:" and "On 2.5:"."""
    outputs = [piece for piece in pieces if piece.kind == "output"]
    if len({output.text for output in outputs}) < 2:
        return []
    plain = [output for output in outputs if not says_it_fails(output.lead) and not shows_failure(output.text)]
    named = (named_in(lead) for output in plain for lead in clauses(output.lead)[-1:] if not _SAME_THERE.search(lead))
    return [one[0] for one in named if len(one) == 1 and release_of(one[0]) < release_of(reported)]


def _environment_text(pieces: list[Piece]) -> str:
    sections = [
        piece.text for piece in pieces if piece.kind == "environment" or ENVIRONMENT_HEADING.search(piece.heading)
    ]
    return "\n".join(line[:300] for section in sections for line in section.split("\n") if line.strip())


def _stated(section: str, mentions: Mentions) -> str:
    """Return torch's version from the environment section."""
    for pattern in _STATED:
        if found := pattern.search(section):
            return found[1]
    stated = (found.version for found in stated_versions(section) if found.package == "torch")
    # A line that gives another package's version says nothing of torch's.
    lines = (line for line in section.split("\n") if "[conda]" not in line and not _is_of_another_package(line))
    named = (version for line in lines for version in mentions.of_torch(line))
    return next((version for version in (*stated, *named) if re.fullmatch(_VERSION, version)), "")


def _is_of_another_package(line: str) -> bool:
    has_field = any(found.is_field or "=" in line for found in versions_in_line(line))
    return has_field and not re.search(r"(?i)\b(?:py)?torch[ =:`v]{0,4}\d", line)


def _called_good(clause: str, named_in: Callable[[str], list[str]]) -> list[str]:
    if cue := _WAS_GOOD.search(clause):
        return named_in(f"on {clause[cue.end() :].strip()}")[:1]
    parts = re.split(r",? and (?=\D)|, (?=\D)", clause)
    if says_it_works(clause):
        return named_in(clause)
    return [version for part in parts if says_it_works(part) for version in named_in(part)]


def _tells_of_other_result(clause: str) -> bool:
    return bool(_WAS.search(clause)) and not says_it_fails(clause) and not _SAME_THERE.search(clause)


def _is_same(version: str, reported: str) -> bool:
    release = release_of(version)
    return release_of(reported)[: len(release)] == release and not re.search("dev|a0", reported)
