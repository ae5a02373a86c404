"""Applies a cell's settings, whatever the script sets itself. A new axis gets a module here."""

from __future__ import annotations

from typing import Any, Callable

from reprobot_harness.settings.compiler import force_compile
from reprobot_harness.settings.porting import port_runtime
from reprobot_harness.settings.seeds import seed_everything
from reprobot_harness.settings.tf32 import force_tf32


def force(payload: dict[str, Any], note_backend: Callable[[str], None], inapplicable: Callable[[str], None]) -> None:
    """Apply the cell's settings without importing torch, since a script may first set variables that torch reads."""
    seed_everything(payload["seed"])
    if payload["tf32"] != "as-written":
        force_tf32(payload["tf32"] == "on")
    force_compile(payload["compile"], payload["tweak"], payload["compile_all"], note_backend, inapplicable)
    if payload["ported"]:
        port_runtime(payload["device"])
