"""The work that is done once, before any fork, so that no task repeats it."""

from __future__ import annotations

import gc
import importlib
import sys
import weakref
from contextlib import suppress

from reprobot_harness.supervisor.scratch import Scratch


def preload(modules: list[str], scratch: Scratch) -> None:
    gc.disable()
    for name in modules:
        _import(name)
    _spare_exit_work()
    scratch.remember()
    # A collection in the child would touch, and so copy, every page of these objects.
    gc.freeze()
    gc.enable()


def _import(name: str) -> None:
    if "." not in name:
        importlib.import_module(name)
        return
    # An old torch lacks it. If it is broken instead, the task meets the error itself, as a new process would.
    with suppress(Exception):
        importlib.import_module(name)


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
