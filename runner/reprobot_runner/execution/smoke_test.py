"""Checks that an environment works inside the sandbox, and keeps the compile cache that the check leaves."""

import base64
import hashlib
import json
import platform
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache as once
from pathlib import Path

from reprobot_core.errors import Fault
from reprobot_core.settings import Limits, RunnerSettings
from reprobot_core.text import shorten
from reprobot_runner.cache.store import Cache
from reprobot_runner.sandboxes import gpus, layout
from reprobot_runner.sandboxes.choose import other_than
from reprobot_runner.sandboxes.interface import Backend, Execution, Spec, Task

_FORMAT = 2
_SECONDS = 600
_MOST_CACHE_KB = 512 * 1024
# With less, a script's ordinary allocations would fail and look like its own out-of-memory error.
_LEAST_FREE_SHARE = 0.25
_BUSY_SIGNS = ("out of memory", "busy or unavailable", "ALLOC_FAILED")
_BUSY_REMEDY = "End what else runs on it (`nvidia-smi` lists that), or give the runner a GPU of its own, and run again."


@contextmanager
def run(backend: Backend, spec: Spec, cache: Cache, compiles: bool) -> Iterator[Spec]:
    """Run the smoke test, and yield `spec` with a warm compile cache if `compiles`. Raises `Fault` if it fails."""
    tested = False

    def build(folder: Path) -> None:
        nonlocal tested
        _keep(_attempt(backend, spec, compiles), folder)
        tested = True

    with cache.entry(_key(backend, spec, compiles), build) as folder:
        # A GPU that was free yesterday may be full today.
        if spec.device == "cuda" and not tested:
            _attempt(backend, spec, compiles=False)
        yield replace(spec, compile_cache=folder) if compiles else spec


@contextmanager
def run_or_fall_back(
    backend: Backend, spec: Spec, cache: Cache, compiles: bool, settings: RunnerSettings, say: Callable[[str], None]
) -> Iterator[tuple[Backend, Spec]]:
    """Run the smoke test, in the other sandbox too if the GPU fails in `backend`, and yield the one that passed."""
    with ExitStack() as held:
        try:
            tested = held.enter_context(run(backend, spec, cache, compiles))
        except Fault as fault:
            if spec.device != "cuda" or fault.remedy == _BUSY_REMEDY:
                raise
            try:
                backend = other_than(backend, settings, spec.device, cache, say)
                say(f"{fault.cause.rstrip('.')}. Trying {backend.name}")
                tested = held.enter_context(run(backend, spec, cache, compiles))
            except Fault:
                raise fault from None
        yield backend, tested


@once
def _processor() -> str:
    """Return the processor's model and instruction sets, which compiled code depends on."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return " ".join(
        sorted({line for line in lines if line.startswith(("model name", "flags", "Features", "CPU part"))})
    )


def _key(backend: Backend, spec: Spec, compiles: bool) -> str:
    facts = [
        _FORMAT,
        spec.environment.key,
        layout.variables(spec),
        backend.toolchain(),
        gpus.gpu(spec.gpu).kind if spec.device == "cuda" else "",
        platform.machine(),
        _processor(),
    ]
    digest = hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]
    return f"{'primed' if compiles else 'proved'}-{backend.name}-{spec.device}-{digest}"


def _attempt(backend: Backend, spec: Spec, compiles: bool) -> Execution:
    payload = {"device": spec.device, "compiles": compiles}
    with backend.open(replace(spec, limits=Limits(), test_tree=None, compile_cache=None)) as sandbox:
        execution = sandbox.run(Task("smoke_test", payload, _SECONDS, preload=(), events_kb=_MOST_CACHE_KB))
    if fault := diagnose(execution, spec, backend.name):
        raise fault
    return execution


def diagnose(execution: Execution, spec: Spec, sandbox: str) -> Fault | None:
    """Return the fault that a smoke test's run shows, or None if it passed."""
    seen = {name: value for event in execution.events for name, value in event.items()}
    if (execution.end, execution.exit_code) == ("exited", 0):
        if seen.get("free_mb", 0) < seen.get("total_mb", 0) * _LEAST_FREE_SHARE:
            return Fault(f"GPU {spec.gpu} is busy: {seen['free_mb']} of {seen['total_mb']} MB are free", _BUSY_REMEDY)
        return None
    torch, reason = f"torch {spec.environment.build.version}", _reason(execution)
    if spec.device == "cuda" and any(sign in execution.output for sign in _BUSY_SIGNS):
        return Fault(f"GPU {spec.gpu} is busy or full: {reason}", _BUSY_REMEDY)
    if seen.get("step") == "compile":
        remedy = (
            "Use an image with gcc and g++, as reprobot's own has."
            if sandbox == "docker"
            else "Install a C++ compiler and Python's headers on the runner: `sudo apt-get install g++ python3-dev`."
        )
        return Fault(f"{torch} cannot compile a trivial function in the {sandbox} sandbox: {reason}", remedy)
    if seen.get("step") == "compute" and spec.device == "cuda":
        remedy = f"{gpus.DRIVER_REMEDY} The driver must also be new enough for this torch's CUDA."
        return Fault(f"{torch} cannot use GPU {spec.gpu} in the {sandbox} sandbox: {reason}", remedy)
    return Fault(
        f"{torch} does not work in the {sandbox} sandbox: {reason}",
        "Check that every user may read the environment's files. `reprobot doctor` checks the host.",
    )


def _reason(execution: Execution) -> str:
    if execution.end != "exited":
        return execution.signal or execution.end
    # torch follows an error with lines of advice, so the last line is seldom the one.
    lines = [line for line in execution.output.splitlines() if line.strip()]
    errors = [line for line in lines if "error:" in line.lower() or "No working C++" in line]
    return shorten((errors or lines or [f"exit code {execution.exit_code}"])[-1], 300)


def _keep(execution: Execution, folder: Path) -> None:
    for event in execution.events:
        if event.get("vectors_work"):
            (folder / layout.VECTORS_WORK).mkdir()
        if "file" in event:
            path = (folder / event["file"]).resolve()
            if not path.is_relative_to(folder.resolve()):
                raise Fault("The smoke test named a file outside its compile cache", "Reinstall this torch.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(zlib.decompress(base64.b64decode(event["packed"])))
