"""Turns TF32 on or off, and keeps the script from changing it."""

from __future__ import annotations

from typing import Any

from reprobot_harness.settings.hooks import after_import, ignore_calls, pin_variables


def force_tf32(on: bool) -> None:
    # The variables reach cuBLAS, cuDNN, Triton and child processes; Inductor's own kernels go by torch's flags.
    pin_variables(
        {
            "NVIDIA_TF32_OVERRIDE": None if on else "0",
            "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1" if on else None,
            "TRITON_F32_DEFAULT": "tf32" if on else "ieee",
        }
    )
    after_import("torch", lambda torch: _pin_flags(torch, on))


def _pin_flags(torch: Any, on: bool) -> None:
    torch.backends.cuda.matmul.allow_tf32 = on
    torch.backends.cudnn.allow_tf32 = on
    # Inductor's convolution templates read this flag, which `allow_tf32` leaves unset. torch refuses to read the old
    # flags only where the new ones disagree with them, and here they agree.
    if on and hasattr(torch.backends.cudnn, "fp32_precision"):
        torch.backends.cudnn.fp32_precision = "tf32"
    ignore_calls(
        torch._C,
        "_set_cublas_allow_tf32",
        "_set_cudnn_allow_tf32",
        "_set_float32_matmul_precision",
        "_set_fp32_precision_setter",
    )
    # This property took hold of its setter when torch was imported.
    ignore_calls(vars(type(torch.backends.cudnn))["allow_tf32"], "setter")
