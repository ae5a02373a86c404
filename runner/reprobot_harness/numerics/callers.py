"""Tracks which function and which line of the script led to each operator call."""

from __future__ import annotations

import re
import sys
import threading
import traceback
from typing import Any, Callable

import torch

_PRODUCT_FUNCTIONS = re.compile(
    r"(linalg_|__r?)?matmul_*|(add|badd)?b?mm_?|(add)?mv_?|(bi)?linear|conv.*|einsum|tensordot|inner|linalg_multi_dot"
    r"|.*attention.*|(lstm|gru|rnn_\w+?)(_cell)?"
)
_PRODUCT_NODES = re.compile(
    r"((Add|Badd)?b?mm|Bmm|Mm|(Add)?mv|Mv|\w*Convolution|Trilinear|\w*Attention\w*|\w*Rnn)Backward.*"
)
_EXITS = ("item", "numpy", "tolist", "__float__", "__array__")
# Layers and optimizers spell out the formula that the script asked for. Other parts of torch choose their own.
_SPELLED_OUT = re.compile(r"/torch/(nn|optim|autograd|utils|_functorch|_tensor|_ops|_compile|overrides|_dynamo|jit)\b")
_SUMS = ("add", "add_", "sub", "sub_", "rsub")


class Callers(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, script: str, on_exit: Callable[[Any, Any], None]) -> None:
        """Call `on_exit(tensor, thing)` for each tensor that becomes a Python or numpy value."""
        super().__init__()
        self._script, self._on_exit = script, on_exit
        self._thread = threading.get_ident()
        self._function = ""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        name = getattr(function, "__name__", "").partition(".")[0]
        outer, self._function = self._function, name
        try:
            result = function(*arguments, **(keywords or {}))
        finally:
            self._function = outer
        if name in _EXITS:
            self._on_exit(arguments[0], result)
        return result

    def _stack(self) -> list[tuple[str, str, int]]:
        """Return the stack of the script's thread, innermost first. A CUDA backward pass runs in another thread."""
        frames = traceback.walk_stack(sys._current_frames()[self._thread])
        return [(frame.f_code.co_filename, frame.f_code.co_name, line) for frame, line in frames]

    def line(self) -> int:
        return next((line for file, _, line in self._stack() if file == self._script), 0)

    def other_than_a_product(self) -> str:
        """Return the running function's name, or "" if the script asked for a matmul, a convolution or its gradient."""
        node = torch._C._current_autograd_node()
        if node is not None:
            return "" if _PRODUCT_NODES.fullmatch(node.name()) else str(node.name())
        return "" if _PRODUCT_FUNCTIONS.fullmatch(self._function) else self._function

    def formula(self, operator: str) -> str:
        """Return the torch function whose own formula this operator is part of, or "" if the script chose it."""
        node = torch._C._current_autograd_node()
        if node is not None:
            # An `add` there may be the gradients of two branches coming together.
            return str(node.name()) if "sub" in operator else ""
        for file, function, _ in self._stack():
            if file == self._script:
                break
            if file.startswith(torch.__path__[0]) and not _SPELLED_OUT.search(file):
                return function
        asked = re.search("add|sub", self._function) or not self.other_than_a_product()
        return self._function if operator in _SUMS and not asked else ""
