"""Moves a script that was written for one device to the other."""

from __future__ import annotations

import ast
import re
from typing import Any

from reprobot_harness.settings.gloo import port_to_gloo
from reprobot_harness.settings.hooks import after_import, ignore_calls

_DEVICE = re.compile(r"(cpu|cuda)(:\d+)?")


def port_source(tree: ast.Module, device: str, ranks: int) -> None:
    if device == "cpu" and ranks > 1:
        port_to_gloo(tree, ranks)
    _Port(device).visit(tree)


def port_runtime(device: str) -> None:
    after_import("torch", _default_to_cuda if device == "cuda" else _do_without_cuda)


def _default_to_cuda(torch: Any) -> None:
    if hasattr(torch, "set_default_device"):
        torch.set_default_device("cuda")
    else:
        torch.set_default_tensor_type(torch.cuda.FloatTensor)


def _do_without_cuda(torch: Any) -> None:
    ignore_calls(torch.cuda, "synchronize", "empty_cache", "set_device", "reset_peak_memory_stats")


def _method(owner: ast.expr, name: str) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Attribute(owner, name, ast.Load()), [], []), owner)


class _Port(ast.NodeTransformer):
    def __init__(self, device: str) -> None:
        self._device = device

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, str) and _DEVICE.fullmatch(node.value):
            node.value = self._device
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        called = node.func
        if not isinstance(called, ast.Attribute):
            return node
        if self._device == "cuda":
            if called.attr == "numpy":
                called.value = _method(called.value, "cpu")
            return _method(node, "cuda") if called.attr == "from_numpy" or called.attr.endswith("Tensor") else node
        if called.attr == "is_available" and getattr(called.value, "attr", "") == "cuda":
            return ast.copy_location(ast.Constant(True), node)
        return _method(called.value, "cpu") if called.attr == "cuda" else node
