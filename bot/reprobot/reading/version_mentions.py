"""Finds the version numbers in a clause, and tells whether each is torch's or the library's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from reprobot.reading.package_versions import NUMBER, package_name

_NUMBER = re.compile(rf"(?<![\w.+-])[vV]?({NUMBER})(?:\.x)?(?![\w%]|\.\d)")
_BEFORE_A_VERSION = re.compile(
    r"(?i)(?:torch|version|release|nightly|\b(?:on|in|with|since|from|to|until|before|after|under|and|or|using))"
    r"[ =:`(]{0,4}$|^\W{0,4}$|\d`?, `?$"
)
_NAME_BEFORE = re.compile(r"(?i)(?:([\w-]+) )?([a-z][\w-]*?)`?(?: version| release)?(?: from| to)?[ =:`(<>]{0,4}$")
_OTHER_SOFTWARE = re.compile(
    r"python|cuda|numpy|triton|torchvision|torchaudio|onnx[\w-]*|rocm|scipy|transformers|torchmetrics|kornia"
    r"|(?:pytorch-)?lightning|torch-geometric"
)
# What joins the numbers in "torch 2.4, 2.5 and 2.6".
_IN_A_LIST = re.compile(r"\d`?,? (?:(?:and|or|to) )?`?$")


@dataclass(frozen=True)
class Mentions:
    # The names of the library that the report is about, if any.
    library: tuple[str, ...] = ()
    # The versions that the environment section gives. They tell whose a number without a name is.
    library_version: str = ""
    torch_version: str = ""
    # The repository is the library's own. Otherwise only the report's template suggests it.
    is_sure: bool = False

    def of_torch(self, clause: str) -> list[str]:
        return [version for owner, version in self._owned(clause) if owner == "torch" and _may_be_torch(version)]

    def of_library(self, clause: str) -> list[str]:
        return [version for owner, version in self._owned(clause) if owner in self.library]

    def _owned(self, clause: str) -> Iterator[tuple[str, str]]:
        """Yield each version in the clause, after the package that it belongs to."""
        previous = ""
        for found in _NUMBER.finditer(clause):
            version, before = found[1], clause[max(0, found.start() - 40) : found.start()]
            named = self._name_in(before)
            if self.library and _IN_A_LIST.search(before):
                named = named or previous
            previous = named
            is_long = version.count(".") > 1
            is_introduced = _BEFORE_A_VERSION.search(before[-30:]) or (is_long and before.endswith(("(", "= ")))
            # "to 1.0" and "with 2.0" are as often plain numbers.
            is_round = version in ("1.0", "2.0", "1.5", "1.1") and not re.search(r"(?i)torch|version|\bon $", before)
            if named in self.library:
                yield named, version
            elif is_introduced and not is_round:
                is_tagged = found[0][0] in "vV"
                yield named or self._owner_of(version, is_long or is_tagged), version

    def _name_in(self, before: str) -> str:
        """Return the package that is named right before a number, or ""."""
        found = _NAME_BEFORE.search(before)
        names = (package_name(f"{found[1]} {found[2]}"), package_name(found[2])) if found else ()
        known = (name for name in names if name in ("torch", *self.library) or _OTHER_SOFTWARE.fullmatch(name))
        return next(known, "")

    def _owner_of(self, version: str, is_clearly_a_version: bool) -> str:
        """Return whose a number without a name is. In the library's own repository it is mostly the library's."""
        if not self.library:
            return "torch"
        release, own, torch = (release_of(one) for one in (version, self.library_version, self.torch_version))
        # "with 0.5" is as often a probability.
        if release[:1] == own[:1] and (is_clearly_a_version or release[0] or abs(release[1] - own[1]) <= 2):
            return "torch" if release[:2] == torch[:2] > own[:2] else self.library[0]
        if not self.is_sure or release[:1] == torch[:1] or (release[0] == 2 and not is_clearly_a_version):
            return "torch"
        return self.library[0] if is_clearly_a_version else ""


def release_of(version: str) -> tuple[int, ...]:
    """Return `(2, 6, 0)` for "2.6.0+cpu", and nothing for text that is no version."""
    found = re.match(r"\d+\.\d+(?:\.\d+)?", version)
    return tuple(map(int, found[0].split("."))) if found else ()


def _may_be_torch(version: str) -> bool:
    major, minor = release_of(version)[:2]
    return (major == 2 and minor < 40) or (major == 1 and minor <= 13) or version.startswith("0.4.")
