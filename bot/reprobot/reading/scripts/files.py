"""Finds the blocks that are files beside the script: a module that it imports, or data that it opens."""

import ast
import re
from collections import defaultdict

from reprobot.reading.blocks.piece import Piece
from reprobot.reading.missing.names import is_own_module
from reprobot.reading.syntax.activity import definitions, only_defines
from reprobot.reading.syntax.code import Code
from reprobot_core.report import File

_PLAIN_PATH = re.compile(r"(?:\w[\w.-]{0,60}/){0,6}\w[\w.-]{0,100}", re.ASCII)
_FILE_NAME = re.compile(r"(?<![\w./-])(?:\./)?([\w/-]{1,80}\.(?:py|txt|json|ya?ml|csv|cpp|cu|h|toml|ini))\b")
# A file of one of these names would replace the real thing, or run before the script does.
_RESERVED = ("torch", "numpy", "repro", "sitecustomize", "usercustomize", "conftest")


def is_plain_path(name: str) -> bool:
    """Whether the path is relative, stays inside its folder, and cannot be taken for an option."""
    return _PLAIN_PATH.fullmatch(name) is not None and ".." not in name


def files_among(pieces: list[Piece], codes: dict[int, Code]) -> dict[int, File]:
    """Return the files that the pieces hold, by the position of each one's piece."""
    imported = {".".join(parts[:end]) for parts in _imports(codes) for end in range(1, min(len(parts), 8) + 1)}
    opened = {text.removeprefix("./") for code in codes.values() for text in code.strings}
    taken = _taken_from_modules(codes)
    files: dict[str, int] = {}
    for at, piece in enumerate(pieces):
        name = _name_of(piece) if piece.kind in ("code", "output", "foreign") else ""
        name = name or (_name_by_use(codes[at], taken) if at in codes else "")
        module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        if not is_plain_path(name) or module.partition(".")[0] in _RESERVED:
            continue
        is_module = at in codes and module in imported and not _imports_itself(codes[at], module)
        if is_module if name.endswith(".py") else (name in opened and piece.kind != "code"):
            files.setdefault(name, at)
    return {at: File(name, (codes[at].source if at in codes else pieces[at].text) + "\n") for name, at in files.items()}


def _imports(codes: dict[int, Code]) -> list[list[str]]:
    return [module.split(".") for code in codes.values() for module in code.modules]


def _imports_itself(code: Code, module: str) -> bool:
    return any(name.partition(".")[0] == module for name in code.modules)


def _name_of(piece: Piece) -> str:
    if piece.name:
        return piece.name.removeprefix("./")
    names = _FILE_NAME.findall(piece.lead)
    return names[-1] if names else ""


def _taken_from_modules(codes: dict[int, Code]) -> dict[str, set[str]]:
    """Return the names that the blocks take from each module that sounds like the reporter's own."""
    taken: defaultdict[str, set[str]] = defaultdict(set)
    for code in codes.values() if len(codes) > 1 else ():
        for node in code.nodes:
            if isinstance(node, ast.ImportFrom) and node.module:
                taken[node.module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in code.modules:
                taken[node.value.id].add(node.attr)
    # A report may quote a package's source too, and that must not replace the package.
    return {module: names for module, names in taken.items() if is_own_module(module) and "." not in module}


def _name_by_use(code: Code, taken: dict[str, set[str]]) -> str:
    """Return the file name for a block that only defines things, if another takes those from a module."""
    own = {definition.name for definition in definitions(code)} if taken and only_defines(code) else set()
    return next((f"{module}.py" for module, names in taken.items() if names <= own), "")
