"""Compiles the harness once. Its folder is read-only, so each task would otherwise compile its entry anew."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

import reprobot_harness

_compiled: dict[str, CodeType | None] = {}


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        return _compiled[self.path]


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith("reprobot_harness.") else None
        if spec and spec.origin and spec.origin in _compiled:
            spec.loader = _Loader(name, spec.origin)
        return spec


def compile_harness() -> None:
    """Nothing is imported, so no task finds another entry's modules loaded."""
    for path in Path(reprobot_harness.__file__).parent.rglob("*.py"):
        # A module that this Python cannot read fails only the task that imports it.
        with suppress(SyntaxError):
            _compiled[str(path)] = SourceFileLoader(path.stem, str(path)).get_code(path.stem)
    sys.meta_path.insert(0, _Finder())
