"""Imports torch and warms its caches once, before any fork, so that no task repeats that work."""

from __future__ import annotations

import gc
import importlib
import os
import sys
import weakref
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

import reprobot_harness
from reprobot_harness.supervisor.scratch import Scratch

# Slow calls that every compile makes, that no setting affects, and whose results torch caches: hashes of its own
# files, and the vector instructions that the compiler can use. Their modules differ between releases.
_CACHED_CALLS = {
    "cpu": (
        ("torch._inductor.codecache", "torch_key"),
        ("torch._inductor.codecache", "valid_vec_isa_list"),
        ("torch._inductor.cpu_vec_isa", "valid_vec_isa_list"),
    ),
    "cuda": (
        ("torch._inductor.codecache", "torch_key"),
        ("triton.compiler.compiler", "triton_key"),
        ("triton.runtime.cache", "triton_key"),
    ),
}


_compiled: dict[str, CodeType | None] = {}


class _PrecompiledLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        return _compiled[self.path]


class _PrecompiledFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith("reprobot_harness.") else None
        if spec and spec.origin and spec.origin in _compiled:
            spec.loader = _PrecompiledLoader(name, spec.origin)
        return spec


def _compile_harness() -> None:
    """Compile the harness once, without importing it. Its folder is read-only, so no task could save bytecode."""
    for path in Path(reprobot_harness.__file__).parent.rglob("*.py"):
        # A module that this Python cannot read fails only the task that imports it.
        with suppress(SyntaxError):
            _compiled[str(path)] = SourceFileLoader(path.stem, str(path)).get_code(path.stem)
    sys.meta_path.insert(0, _PrecompiledFinder())


def preload(modules: list[str], device: str, scratch: Scratch) -> None:
    """Import the modules. Only the first is required, since an old torch may lack the others."""
    gc.disable()
    if modules:
        importlib.import_module(modules[0])
        _compile_harness()
    for name in modules[1:]:
        with suppress(Exception):
            importlib.import_module(name)
    if "torch._inductor.compile_fx" in modules:
        if os.environ.get("TORCHINDUCTOR_VEC_ISA_OK") == "1":
            # Older releases have the setting, but do not read the variable.
            sys.modules["torch._inductor.config"].cpp.vec_isa_ok = True
        for module, function in _CACHED_CALLS[device]:
            with suppress(Exception):
                getattr(sys.modules[module], function)()
    _skip_exit_finalizers()
    scratch.remember()
    # A collection in the child would touch, and so copy, every page of these objects.
    gc.freeze()
    gc.enable()


def _skip_exit_finalizers() -> None:
    """Turn off the finalizers with which torch unregisters its operators at exit: they outlast most scripts."""
    for finalizer in list(weakref.finalize._registry):  # type: ignore[attr-defined]
        finalizer.atexit = False


def reseed() -> None:
    """Draw new seeds in a forked child, as a new process would have."""
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()
