"""Stands in for the compiler when it is off. What it returns looks like a compiled object, and runs eagerly."""

from __future__ import annotations

import functools
import inspect
from typing import Any


class Uncompiled:
    """Replaces the decorator that `torch.compile(**options)` returns. It is pickled with a wrapped module."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options

    def __call__(self, model: Any) -> Any:
        import torch

        if self._options.get("disable") or inspect.isclass(model):
            return model
        if isinstance(model, torch.nn.Module):
            from torch._dynamo.eval_frame import OptimizedModule

            # Torch's own wrapper brings `_orig_mod`, the prefix in `state_dict` and the forwarding of attributes.
            wrapper, original = OptimizedModule(model, self), model.forward
        else:
            wrapper, original = _forwarding(model), model
        wrapper._torchdynamo_orig_callable = original
        # Newer releases unwrap only what carries this. It is not set through the module, which would pass it on.
        vars(wrapper)["_torchdynamo_wrapper_id"] = id(wrapper)
        wrapper.get_compiler_config = self._compiler_config
        return wrapper

    def _compiler_config(self) -> Any:
        """Ask the real `torch.compile`, which compiles nothing until its result is called."""
        import torch

        options = {name: value for name, value in self._options.items() if name in ("backend", "mode", "options")}
        return inspect.unwrap(torch.compile)(lambda: None, **options).get_compiler_config()


def _forwarding(function: Any) -> Any:
    @functools.wraps(function)
    def uncompiled(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    return uncompiled
