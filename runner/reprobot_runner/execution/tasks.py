"""Turns a cell into a task for a sandbox."""

import re

from reprobot_core.plan import Cell, Plan
from reprobot_core.report import Script
from reprobot_runner.execution.meters import meter_options
from reprobot_runner.sandboxes.interface import TEST_TREE, Task

_COMPILER = ("torch._dynamo", "torch._inductor.compile_fx")
# These import Dynamo on first use, which takes as long as importing torch.
_LOADS_DYNAMO = re.compile(r"\boptim\b|torch\.export|\b_dynamo\b|\bcheckpoint\(")
# Code that can change how torch loads, or tell that it already has.
_SEES_THE_IMPORT = re.compile(r"environ|putenv|sys\.(modules|path|meta_path)|dlopen|ctypes|importlib|sched_setaffinity")
# Warnings and logs may come from the import itself, a crash from the way that a process ends, and output may vary with
# addresses and hashes, which forks share.
_NEED_A_NEW_PROCESS = ("warning", "log", "signal", "varying-output")
# What `torchrun` sets for a single process. Where there are several, the harness gives each its own rank.
_TORCHRUN = {
    "RANK": "0",
    "LOCAL_RANK": "0",
    "GROUP_RANK": "0",
    "WORLD_SIZE": "1",
    "LOCAL_WORLD_SIZE": "1",
    "MASTER_ADDR": "127.0.0.1",
    "MASTER_PORT": "29500",
    "TORCHELASTIC_RUN_ID": "none",
}


def needs_new_process(script: Script) -> bool:
    """Return whether forking from a process that has imported torch could change what the script shows."""
    return (
        bool(script.variables)
        # The time of a cold start may be that of the import.
        or bool(script.symptom.cost and script.symptom.cost.is_cold and not script.compiles)
        or any(claim.kind in _NEED_A_NEW_PROCESS and claim.rank <= script.symptom.rank for claim in script.claims)
        or any(_SEES_THE_IMPORT.search(text) for text in (script.source, *(file.text for file in script.files)))
    )


def gpus_needed(plan: Plan) -> int:
    return max(script.gpus for script in plan.report.scripts)


def uses_compiler(script: Script, cell: Cell) -> bool:
    return script.compiles or cell.compile not in ("as-written", "off")


def preloaded(script: Script, cell: Cell) -> tuple[str, ...]:
    if uses_compiler(script, cell):
        return ("torch", *_COMPILER)
    return ("torch", _COMPILER[0]) if _LOADS_DYNAMO.search(script.source) else ("torch",)


def task(plan: Plan, script: Script, cell: Cell, seed: int = 0, fork: bool = True, meter: str = "") -> Task:
    fork = fork and plan.settings.fork and not needs_new_process(script)
    files = {file.name: file.text for file in script.files}
    payload = {
        "name": script.name,
        "arguments": script.arguments,
        "test_command": script.test_command,
        "test_tree": TEST_TREE,
        "seed": seed,
        "device": cell.device,
        "ported": cell.ported,
        "tf32": cell.tf32,
        "compile": cell.compile,
        "compile_all": uses_compiler(script, cell) and not script.compiles,
        "tweak": cell.tweak,
        "ranks": script.ranks,
        "torchrun_ranks": script.ranks * script.torchrun,
        "most_ranks": plan.settings.limits.ranks,
        "measure": meter_options(plan, script, cell, meter) if meter else None,
    }
    return Task(
        entry="cell",
        payload=payload,
        timeout=plan.timeout,
        files=files if script.test_command else {**files, script.name: script.source},
        variables={**(_TORCHRUN if script.torchrun else {}), **dict(script.variables)},
        preload=preloaded(script, cell) if fork else (),
    )
