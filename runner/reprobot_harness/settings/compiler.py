"""Applies the compile axis, and the compiler switches that investigations add to it."""

from __future__ import annotations

import ast
import functools
import sys
from typing import Any, Callable

from reprobot_harness.settings.hooks import after_import, ignore_calls, pin_variables
from reprobot_harness.settings.uncompiled import Uncompiled

_INDUCTOR_SWITCHES = {"fallback-random": "fallback_random", "emulate-casts": "emulate_precision_casts"}
_FUSER_SWITCHES = (
    "_jit_set_texpr_fuser_enabled",
    "_jit_override_can_fuse_on_cpu",
    "_jit_override_can_fuse_on_gpu",
    "_jit_set_llga_enabled",
)


def force_compile(
    backend: str, tweak: str, everything: bool, note_backend: Callable[[str], None], inapplicable: Callable[[str], None]
) -> None:
    after_import("torch._dynamo.eval_frame", lambda module: _record_backends(module, note_backend))
    if backend not in ("as-written", "off"):
        pin_variables({"TORCHDYNAMO_DISABLE": None, "TORCH_COMPILE_DISABLE": None})
    if backend != "as-written" or tweak == "static-shapes":
        static = tweak == "static-shapes"
        after_import("torch", lambda torch: _override_compile(torch, backend, static, inapplicable))
        after_import("torch._dynamo", lambda dynamo: _override_optimize(dynamo, backend, static))
    if everything:
        after_import("torch", _compile_modules)
    if backend == "off" or tweak == "no-fuser":
        after_import("torch", _stop_fusing)
    if tweak in _INDUCTOR_SWITCHES:
        after_import("torch._inductor.config", lambda config: _switch_on(config, tweak, inapplicable))


def _record_backends(eval_frame: Any, note_backend: Callable[[str], None]) -> None:
    look_up = eval_frame.get_compiler_fn

    def get_compiler_fn(backend: Any) -> Any:
        name = getattr(backend, "compiler_name", None) or getattr(backend, "__name__", backend)
        note_backend(name if isinstance(name, str) else "custom")
        return look_up(backend)

    eval_frame.get_compiler_fn = get_compiler_fn


def _called_by_torch() -> bool:
    """Return whether torch itself calls the compiler, as `torch.cond` does, which needs its own backend."""
    caller = sys._getframe(2).f_globals.get("__name__", "")
    return bool(caller.partition(".")[0] == "torch" and caller not in ("torch.nn.modules.module", "torch.compiler"))


def _override_compile(torch: Any, backend: str, static: bool, inapplicable: Callable[[str], None]) -> None:
    if not hasattr(torch, "compile"):
        if backend != "off":
            inapplicable("this torch has no torch.compile")
        return
    original = torch.compile

    @functools.wraps(original)
    def compile(model: Any = None, **options: Any) -> Any:
        if _called_by_torch():
            return original(model, **options)
        if backend == "off":
            return Uncompiled(options) if model is None else Uncompiled(options)(model)
        if backend != "as-written":
            if backend != "inductor" or options.get("backend", "inductor") != "inductor":
                options = {name: value for name, value in options.items() if name not in ("mode", "options")}
            options.update(backend=backend, disable=False)
        if static:
            options["dynamic"] = False
        return original(model, **options)

    torch.compile = compile


def _override_optimize(dynamo: Any, forced: str, static: bool) -> None:
    original = dynamo.optimize

    @functools.wraps(original)
    def optimize(backend: Any = "inductor", **options: Any) -> Any:
        if _called_by_torch():
            return original(backend, **options)
        if forced == "off":
            return Uncompiled({**options, "backend": backend})
        if static:
            options["dynamic"] = False
        return original(backend if forced == "as-written" else forced, **options)

    dynamo.optimize = optimize
    if static:
        ignore_calls(dynamo, "mark_dynamic", "maybe_mark_dynamic")


def _stop_fusing(torch: Any) -> None:
    # Where nvFuser is gone, its switch only warns.
    has_nvfuser = tuple(int(part) for part in torch.__version__.split(".")[:2]) < (2, 2)
    for name in (*_FUSER_SWITCHES, *["_jit_set_nvfuser_enabled"] * has_nvfuser):
        if hasattr(torch._C, name):
            getattr(torch._C, name)(False)
    ignore_calls(torch._C, *_FUSER_SWITCHES, "_jit_set_nvfuser_enabled")


def _switch_on(config: Any, tweak: str, inapplicable: Callable[[str], None]) -> None:
    name = _INDUCTOR_SWITCHES[tweak]
    if hasattr(config, name):
        setattr(config, name, True)
    else:
        inapplicable(f"this torch has no {name}")


def compile_functions(tree: ast.Module) -> None:
    """Compile each top-level function that takes arguments, for a script that compiles nothing itself."""
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.args.args:
            decorator = ast.parse("__import__('torch').compile", mode="eval").body
            for part in ast.walk(decorator):
                ast.copy_location(part, node)
            node.decorator_list.insert(0, decorator)


def _compile_modules(torch: Any) -> None:
    """Compile each outermost module call, for a script that compiles nothing itself."""
    call = torch.nn.Module.__call__
    is_compiling = __import__("torch._dynamo")._dynamo.is_compiling if hasattr(torch, "compile") else lambda: True

    def compiled_call(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if is_compiling():
            return call(self, *arguments, **keywords)
        torch.nn.Module.__call__ = call
        try:
            return torch.compile(lambda: self(*arguments, **keywords))()
        finally:
            torch.nn.Module.__call__ = compiled_call

    torch.nn.Module.__call__ = compiled_call
