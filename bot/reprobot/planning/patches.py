"""Reads a unified diff as changes to the Python files of torch or of a library, or says why it cannot be tested."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from reprobot_core.errors import Fault
from reprobot_core.library import Library
from reprobot_core.patch import FileChange, Hunk, Patch
from reprobot_core.report import Script
from reprobot_core.text import quote

MOST_CHARACTERS = 1_000_000
_TORCH_PACKAGES = ("torch", "functorch")
# These have no part in a build.
_BESIDE_THE_BUILD = re.compile(r"(?:tests?|docs|benchmarks|\.github|\.ci)/.*|.*\.(?:md|rst|pyi|pyi\.in)")
_COMPILED = re.compile(
    r"(?:aten|c10|caffe2|cmake|third_party|torchgen|tools/autograd|torch/csrc)/.*"
    r"|.*(?:\.(?:c|cc|cpp|cxx|cu|cuh|h|hpp|mm|metal|pyx|pxd|rs)|CMakeLists\.txt)"
)
_PLAIN_PATH = re.compile(r"\w+(?:/\w[\w.-]*)+", re.ASCII)


@dataclass(frozen=True)
class Diff:
    text: str
    pull_request: int = 0
    commit: str = ""
    # Why the text is not the whole diff; empty if it is.
    refusal: str = ""

    def as_patch(self, library: Library | None, main: Script | None) -> Patch:
        """Return what the runner needs to test it on the report's main script."""
        if main and main.symptom.cost:
            patch = Patch(refusal="a patch's effect on time or memory is not measured")
        elif library and library.git and self.commit:
            patch = Patch(build=True)
        elif self.refusal:
            patch = Patch(refusal=self.refusal)
        else:
            patch = read_patch(self.text, library.modules if library else _TORCH_PACKAGES)
        return replace(patch, pull_request=self.pull_request, commit=self.commit)


def read_patch(diff: str, packages: tuple[str, ...] = _TORCH_PACKAGES) -> Patch:
    """Return the diff's changes to these packages. Changes to tests, docs and tools are left out."""
    if len(diff) > MOST_CHARACTERS:
        return Patch(refusal=f"it is longer than {MOST_CHARACTERS:,} characters")
    try:
        files = PatchSet(diff.replace("\r\n", "\n"))
    except UnidiffParseError as error:
        raise Fault(f"The patch is damaged: {str(error).strip()[:100]}", "Save it again with `git diff`.") from None
    if not files:
        raise Fault("The patch holds no unified diff", "Make one with `git diff`, or save a pull request's `.diff`.")
    changes = []
    for file in files:
        old, new = (re.sub(r"^(?:[ab]/)?(?:src/)?", "", name) for name in (file.source_file, file.target_file))
        path = old if new == "/dev/null" else new
        if _BESIDE_THE_BUILD.fullmatch(path):
            continue
        if _COMPILED.fullmatch(path):
            return Patch(refusal=f"it changes compiled code, such as {quote(path, 100)}, which takes a build")
        if path.partition("/")[0] in packages:
            if not _PLAIN_PATH.fullmatch(path) or file.is_binary_file or file.is_rename:
                return Patch(refusal=f"its change to {quote(path, 100)} is not a plain edit of a text file")
            changes.append(_change(file, path, "create" if old == "/dev/null" else "edit" if path == new else "delete"))
    return Patch(changes=tuple(changes), refusal="" if changes else f"it changes no Python file of {packages[0]}")


def _change(file: PatchedFile, path: str, action: Literal["edit", "create", "delete"]) -> FileChange:
    hunks = (
        Hunk(
            hunk.source_start,
            tuple(line.value.removesuffix("\n") for line in hunk.source_lines()),
            tuple(line.value.removesuffix("\n") for line in hunk.target_lines()),
        )
        for hunk in file
    )
    return FileChange(path, tuple(hunks), action)
