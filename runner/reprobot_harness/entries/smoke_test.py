"""Checks that torch imports, computes and compiles in the sandbox. It reports each step, so a crash names its step."""

from __future__ import annotations

import base64
import os
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any, Callable

_LIST_VECTORS = """
import sys
from torch._inductor import codecache, compile_fx, config
config.cpp.vec_isa_ok = {}
print(*sys.modules.get("torch._inductor.cpu_vec_isa", codecache).valid_vec_isa_list(), end="")
"""


def main(payload: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> int:
    emit({"step": "import"})
    import torch

    device = payload["device"]
    emit({"step": "compute"})
    ones = torch.ones(8, 8, device=device)
    assert (ones @ ones).sum().item() == 512
    if device == "cuda" and hasattr(torch.cuda, "mem_get_info"):
        free, total = torch.cuda.mem_get_info()
        emit({"free_mb": free >> 20, "total_mb": total >> 20})
    if payload["compiles"] and _can_compile(torch):
        emit({"step": "compile"})
        _compile(torch, device)
        emit({"vectors_work": _all_vector_instructions_work()})
        _hand_over(emit)
    return 0


def _can_compile(torch: Any) -> bool:
    if not hasattr(torch, "compile"):
        return False
    import torch._dynamo as dynamo

    # On a Python too new for it, a torch refuses to compile. That is for each script to meet.
    return bool(getattr(dynamo, "is_dynamo_supported", lambda: True)())


def _compile(torch: Any, device: str) -> None:
    def function(x: Any) -> Any:
        return (x.sin() * 0.8125 + 3.0625).relu()

    # A script for the GPU often compiles for the CPU too, to compare.
    for place in sorted({"cpu", device}):
        x = torch.arange(67.0, device=place)
        assert torch.allclose(torch.compile(function)(x), function(x))


def _all_vector_instructions_work() -> bool:
    """Return whether Inductor's slow probe of the compiler accepts every instruction set that the processor has."""
    probed, trusted = (
        subprocess.run([sys.executable, "-c", _LIST_VECTORS.format(ok)], capture_output=True, check=False).stdout
        for ok in (None, True)
    )
    return bool(probed) and probed == trusted


def _hand_over(emit: Callable[[dict[str, Any]], None]) -> None:
    """Send the compile caches as events, so that no host folder need ever be writable."""
    folders = [*Path("/tmp").glob("torchinductor_*"), Path(os.environ["HOME"], ".triton")]
    for path in (path for folder in folders for path in folder.rglob("*")):
        if path.is_file() and path.suffix != ".lock":
            packed = base64.b64encode(zlib.compress(path.read_bytes(), 1)).decode()
            emit({"file": str(path.relative_to("/tmp")), "packed": packed})
