"""Defines the folders, variables and first command inside a sandbox, for both backends."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from reprobot_core.settings import Limits
from reprobot_runner.sandboxes import cgroups, seccomp
from reprobot_runner.sandboxes.interface import TEST_TREE, WORK, Spec

USER = "reprobot"
HOME = "/tmp/home"
# It resolves without a name server, which gloo needs.
HOSTNAME = "localhost"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
# A compile cache has a folder of this name if Inductor's probe for vector instructions passed in its smoke test.
VECTORS_WORK = "torchinductor_vectors_work"

_HARNESS = "/reprobot"
_COMPILE_CACHE = "/compile-cache"
# Each pool has this many threads, and all count towards the limit on processes.
_MOST_THREADS = 8
_SUPERVISOR_MB = 256


@cache
def threads() -> int:
    """Return the size of a task's thread pools. Results depend on it, so it ignores how many sandboxes are running."""
    return min(cgroups.cores(), _MOST_THREADS)


def hard_memory_mb(limits: Limits) -> int:
    """Return the kernel's memory limit, which backs up the supervisor's and also counts scratch files."""
    return limits.memory_mb + limits.disk_mb + _SUPERVISOR_MB


def scratch_mb(limits: Limits) -> dict[str, int]:
    """Return the writable folders, and their sizes. What lies in /dev/shm counts as memory."""
    return {"/tmp": limits.disk_mb, "/dev/shm": 2 * limits.memory_mb}


def mounts(spec: Spec) -> dict[str, Path]:
    """Return the host folder that is shown, read-only, at each path. Outer ones come first."""
    harness = find_spec("reprobot_harness")
    assert harness and harness.origin
    shown = {str(folder): folder for folder in sorted(spec.environment.folders)}
    shown[f"{_HARNESS}/reprobot_harness"] = Path(harness.origin).parent
    if spec.test_tree:
        shown[TEST_TREE] = spec.test_tree
    if spec.compile_cache:
        shown[_COMPILE_CACHE] = spec.compile_cache
    return {inside: folder.resolve() for inside, folder in shown.items()}


def variables(spec: Spec) -> dict[str, str]:
    chosen = {
        "PATH": f"{spec.environment.python.parent}:{SYSTEM_PATH}",
        "HOME": HOME,
        "USER": USER,
        "LANG": "C.UTF-8",
        "PYTHONHASHSEED": "0",
        "PYTHONUNBUFFERED": "1",
        "PYTHONNOUSERSITE": "1",
        "OMP_NUM_THREADS": str(threads()),
        # A pool of compile workers imports torch anew, which takes longer than a repro's few kernels.
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }
    if spec.device == "cuda":
        # Otherwise importing Inductor starts the driver, and no forked child can use the GPU.
        chosen["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    if spec.compile_cache and (spec.compile_cache / VECTORS_WORK).exists():
        # The probe imports torch anew for each instruction set, in every process that compiles.
        chosen["TORCHINDUCTOR_VEC_ISA_OK"] = "1"
    return chosen | dict(spec.environment.variables)


def _python(spec: Spec, module: str, function: str) -> list[str]:
    # The harness takes the working folder's place on the path, so that no task's file can stand in for a module.
    start = f"import sys; sys.path[0] = {_HARNESS!r}; from reprobot_harness.supervisor.{module} import {function}"
    return [str(spec.environment.python), "-c", f"{start}; {function}()"]


def command(spec: Spec) -> list[str]:
    return _python(spec, "serving", "serve")


def setup(spec: Spec, preload: tuple[str, ...], limit_user_processes: bool) -> dict[str, Any]:
    """Return the supervisor's first message."""
    return {
        "preload": preload,
        "device": spec.device,
        "start": _python(spec, "task", "resume"),
        "work": WORK,
        "compile_cache": _COMPILE_CACHE if spec.compile_cache else "",
        "seccomp": seccomp.program().hex(),
        "memory_mb": spec.limits.memory_mb,
        "processes": spec.limits.processes,
        "limit_user_processes": limit_user_processes,
        "output_bytes": spec.limits.output_kb * 1024,
    }
