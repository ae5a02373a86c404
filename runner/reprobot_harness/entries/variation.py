"""The entry that runs a cell with one thing changed: a patch, some compiler steps off, or stacks at a crash."""

from __future__ import annotations

from typing import Any, Callable

from reprobot_harness.entries import cell
from reprobot_harness.settings.compiler_steps import switch_off_steps
from reprobot_harness.settings.hooks import after_import
from reprobot_harness.settings.patching import Conflict, apply_patch


def main(payload: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> int:
    if "patch" in payload:
        try:
            apply_patch(payload["patch"])
        except Conflict as conflict:
            emit({"inapplicable": str(conflict)})
            return 1
    if "steps_off" in payload:
        switch_off_steps(payload["steps_off"], emit)
    if "native_stack" in payload:
        after_import("torch", _print_native_stack_at_a_crash)
    return cell.main(payload, emit)


def _print_native_stack_at_a_crash(torch: Any) -> None:
    getattr(torch._C, "_set_print_stack_traces_on_fatal_signal", bool)(True)
