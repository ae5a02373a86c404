"""The work that is done once, before any fork, so that no task repeats it."""

from __future__ import annotations

import gc
import importlib
import sys
import weakref
from contextlib import suppress

from reprobot_harness.supervisor import bytecode
from reprobot_harness.supervisor.scratch import Scratch

# Questions that every compile asks, that no setting bears on, and whose answers torch remembers: hashes of its own
# files, and which vector instructions the compiler can use. Their homes move between releases.
_REMEMBERED = {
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


def preload(modules: list[str], device: str, scratch: Scratch) -> None:
    """Only the first module is required: an old torch may lack the others, and the task meets any error itself."""
    gc.disable()
    if modules:
        importlib.import_module(modules[0])
        bytecode.compile_harness()
    for name in modules[1:]:
        with suppress(Exception):
            importlib.import_module(name)
    if "torch._inductor.compile_fx" in modules:
        for module, function in _REMEMBERED[device]:
            with suppress(Exception):
                getattr(sys.modules[module], function)()
    _spare_exit_work()
    scratch.remember()
    # A collection in the child would touch, and so copy, every page of these objects.
    gc.freeze()
    gc.enable()


def _spare_exit_work() -> None:
    """At exit torch unregisters its own operators one by one, which takes longer than most scripts."""
    for finalizer in list(weakref.finalize._registry):  # type: ignore[attr-defined]
        finalizer.atexit = False


def reseed() -> None:
    """In the child: a new process would have drawn its own seeds."""
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()
