"""Reads back the settings and the hardware that a run really had."""

from __future__ import annotations

import contextlib
import os
import platform
import sys
import zlib
from typing import Any, Callable

from reprobot_harness.instrumentation.values import unobserved
from reprobot_harness.settings.hooks import after_import


class ConditionsReporter:
    def __init__(self, device: str, emit: Callable[[dict[str, Any]], None]) -> None:
        self._device = device
        self._emit = emit
        self._known: dict[str, Any] = {"hardware": _processor(), "backends": []}

    def start(self) -> None:
        """Report each fact as soon as it is known, so that a run that crashes still has them."""
        self._send()
        after_import("torch", self._torch_is_here)

    def note_backend(self, name: str) -> None:
        if name not in self._known["backends"]:
            self._known["backends"].append(name)
            self._send()

    def finish(self) -> None:
        torch = sys.modules.get("torch")
        # The script may have broken anything, the CUDA context included.
        with contextlib.suppress(Exception), unobserved():
            self._read_flags(torch)
            self._known["generator"] = _generator_state(torch)
        self._send()

    def _torch_is_here(self, torch: Any) -> None:
        self._read_flags(torch)
        self._send()
        if self._device == "cuda":
            # Asking for the GPU's name now would start CUDA before the script does.
            torch.cuda._lazy_call(lambda: self._cuda_is_here(torch))

    def _cuda_is_here(self, torch: Any) -> None:
        self._known.update(used_cuda=True, hardware=torch.cuda.get_device_name())
        self._send()

    def _read_flags(self, torch: Any) -> None:
        self._known["threads"] = torch.get_num_threads()
        if self._device == "cuda":
            self._known["tf32_matmul"], self._known["tf32_conv"] = tf32_in_force(torch)

    def _send(self) -> None:
        self._emit({"conditions": self._known})


def tf32_in_force(torch: Any) -> tuple[bool, bool]:
    """Return whether TF32 is on for matmul, and whether it is on for convolutions."""
    if os.environ.get("NVIDIA_TF32_OVERRIDE") == "0":
        return False, False
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    # Where both interfaces exist, reading the old one raises once the new one has been set.
    if hasattr(torch._C, "_get_fp32_precision_getter"):
        return matmul.fp32_precision == "tf32", cudnn.conv.fp32_precision == "tf32"
    return bool(matmul.allow_tf32), bool(cudnn.allow_tf32)


def _generator_state(torch: Any) -> int:
    states = [torch.get_rng_state(), *([torch.cuda.get_rng_state()] if torch.cuda.is_initialized() else [])]
    return zlib.crc32(b"".join(bytes(state.tolist()) for state in states))


def _processor() -> str:
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as file:
        for line in file:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
