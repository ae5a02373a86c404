"""Builds a wheel from a checkout. It runs only inside a sandbox, on Python 3.8 or later, which is sent this text."""

from __future__ import annotations

import base64
import importlib
import os
import shutil
import sys
from collections.abc import Callable
from typing import Any

_PIECE_BYTES = 1 << 20


def build(emit: Callable[[dict[str, Any]], None], checkout: str, backend: str, backend_path: list[str]) -> None:
    """Call the project's build backend as PEP 517 describes, and send the wheel in pieces."""
    # A build writes into its sources, and the checkout is read-only.
    shutil.copytree(checkout, "source", symlinks=True)
    wheels = os.path.abspath("wheels")
    os.mkdir(wheels)
    os.chdir("source")
    sys.path[:0] = map(os.path.abspath, backend_path)
    module, _, attributes = backend.partition(":")
    hooks: Any = importlib.import_module(module)
    for name in filter(None, attributes.split(".")):
        hooks = getattr(hooks, name)
    with open(os.path.join(wheels, hooks.build_wheel(wheels)), "rb") as wheel:
        while piece := wheel.read(_PIECE_BYTES):
            emit({"piece": base64.b64encode(piece).decode()})
