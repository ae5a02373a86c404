"""Lists the compiler's decompositions, passes and lowerings, and switches chosen ones off.

From torch 2.6, the compiler asks `CompilerBisector.disable_subsystem` before each such step. Torch's own answer counts
calls and keeps its state in files. Ours goes by the step's name, so one run with one step off confirms a finding.
"""

from __future__ import annotations

import sys
from typing import Any, Callable

from reprobot_harness.settings.hooks import after_import


def switch_off_steps(chosen: list[list[str]], emit: Callable[[dict[str, Any]], None]) -> None:
    """Emit each step that the compiler asks about, and have it skip the `chosen` pairs of kind and name."""
    seen: list[list[str]] = []

    def disable_subsystem(backend: str, subsystem: str, describe: Callable[[], str] | None = None) -> bool:
        if describe is None:
            return False
        step = _step(subsystem, describe)
        if step not in seen:
            seen.append(step)
            emit({"compiler_step": {"kind": step[0], "name": step[1]}})
        return step in chosen

    def install(module: Any) -> None:
        module.CompilerBisector.disable_subsystem = staticmethod(disable_subsystem)

    after_import("torch._inductor.compiler_bisector", install)


def _step(subsystem: str, describe: Callable[[], str]) -> list[str]:
    if subsystem == "lowerings":
        # Torch describes a lowering by its node's name, such as `add_3`.
        return ["lowering", str(sys.modules["torch._inductor.virtualized"].V.current_node.target)]
    if subsystem == "decomposition":
        # As in "<OpOverload(op='aten.frac', overload='default')>".
        return ["decomposition", ".".join(describe().split("'")[1::2]) or describe()]
    return ["pass", describe()]
