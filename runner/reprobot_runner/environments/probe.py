"""Describes the interpreter that runs it, Python 3.8 or later. `verification` sends it this file's text."""

from __future__ import annotations

import base64
import contextlib
import glob
import importlib.util
import os
import re
import sys
import zlib
from importlib.machinery import SourceFileLoader
from typing import Any

# What a compile imports. A read-only environment cannot save bytecode later on.
WARM = (
    "torch._dynamo",
    "torch._inductor.compile_fx",
    "torch.utils.cpp_extension",
    "torch.testing",
    "sympy",
    "networkx",
    "jinja2",
    "triton",
)
LAZY = ("_dynamo", "_inductor", "_functorch", "_subclasses", "_export", "export", "fx", "utils")


def layout() -> dict[str, Any]:
    """Return the interpreter's paths, without importing torch."""
    import site
    import sysconfig

    torch = importlib.util.find_spec("torch")
    return {
        "executable": sys.executable,
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "standard": [sysconfig.get_path("stdlib"), sysconfig.get_path("include")],
        "sites": [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))],
        "user_site": site.USER_SITE if site.USER_SITE in sys.path else "",
        "torch": os.path.dirname(torch.origin) if torch and torch.origin else "",
    }


def prove(*extras: str) -> dict[str, Any]:
    """Compute with torch, import the distributions in `extras`, and describe the installation."""
    import platform

    import torch

    x = torch.ones(2, 2, requires_grad=True)
    (x @ x).sum().backward()
    if x.grad.tolist() != [[4, 4], [4, 4]]:
        raise ArithmeticError(f"a trivial gradient came out as {x.grad.tolist()}")
    installed = distributions()
    if "numpy" in installed:
        x.grad.numpy()
    for name in extras:
        for module in modules_of(name, installed[name]):
            importlib.import_module(module)
    if "torchvision" in extras:
        # Beside the wrong torch it may import, and lack its operators.
        sys.modules["torchvision"].ops.nms(torch.tensor([[0.0, 0.0, 1.0, 1.0]]), torch.ones(1), 0.5)
    return {
        "torch": str(torch.__version__),
        "python": platform.python_version(),
        "cuda": torch.version.cuda or "",
        "commit": getattr(torch.version, "git_version", "") if ".dev" in torch.__version__ else "",
        "architectures": architectures(torch),
        "distributions": {name: found.version for name, found in installed.items()},
        "torch_requires": (installed["torch"].requires or []) if "torch" in installed else [],
        "loaded": loaded(),
    }


def prepare(*extras: str) -> dict[str, Any]:
    """Like `prove`, and also make the bytecode of what a compile imports."""
    facts = prove(*extras)
    for module in WARM:
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    torch = glob.escape(sys.modules["torch"].__path__[0])
    lazy = {path for part in LAZY for path in glob.glob(f"{torch}/{part}/**/*.py", recursive=True)}
    make_bytecode(lazy - imported_sources())
    return facts


def imported_sources() -> set[str]:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return {file for file in files if isinstance(file, str) and file.endswith(".py")}


def make_bytecode(sources: set[str]) -> None:
    for path in sources:
        with contextlib.suppress(Exception):
            SourceFileLoader("source", path).get_code("source")


def emit_bytecode(emit: Any) -> None:
    """Send each new bytecode file as an event from now on, since a sandbox cannot write to the installation."""

    def send(loader: Any, path: str, data: bytes, **options: Any) -> None:
        emit({"file": path, "packed": base64.b64encode(zlib.compress(data, 1)).decode()})

    SourceFileLoader.set_data = send  # type: ignore[method-assign, assignment]
    make_bytecode(imported_sources())


def architectures(torch: Any) -> list[str]:
    """Return the GPU architectures that torch has code for, such as `sm_90`, without needing a GPU."""
    try:
        return str(torch._C._cuda_getArchFlags() or "").split()
    except AttributeError:
        return []


def locate(*names: str) -> dict[str, Any]:
    """Return the paths of these distributions and of all that they require, without importing any."""
    installed = distributions()
    waiting, seen, paths = list(names), set(), []
    while waiting:
        name = canonical(waiting.pop())
        if name in seen or name not in installed:
            continue
        seen.add(name)
        waiting += [re.split(r"[^\w.-]", line)[0] for line in installed[name].requires or () if "extra" not in line]
        # An editable installation may list no module at all.
        for module in modules_of(name, installed[name]) or [name.replace("-", "_")]:
            # Finding a dotted name would import its parent.
            spec = importlib.util.find_spec(module) if module.isidentifier() else None
            if spec and spec.has_location:
                paths += spec.submodule_search_locations or [str(spec.origin)]
    return {"paths": paths}


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def distributions() -> dict[str, Any]:
    from importlib import metadata

    found: dict[str, Any] = {}
    for distribution in metadata.distributions():
        found.setdefault(canonical(distribution.metadata["Name"] or ""), distribution)
    return found


def modules_of(name: str, distribution: Any) -> list[str]:
    """Return the module named like the distribution, or else its public packages."""
    paths = [file.parts for file in distribution.files or () if file.suffix == ".py"]
    packages = {parts[0] for parts in paths if parts[1:] == ("__init__.py",)}
    modules = packages | {parts[0][:-3] for parts in paths if len(parts) == 1}
    modules = modules or set((distribution.read_text("top_level.txt") or "").split())
    namesakes = [module for module in modules if canonical(module) == name]
    public = [module for module in packages or modules if not module.startswith(("_", "test", "doc", "example"))]
    return namesakes or sorted(public)


def loaded() -> list[str]:
    """Return the paths of the top-level packages and the shared libraries in this process."""
    paths = set()
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if "." not in name and isinstance(file, str) and os.path.isabs(file):
            for path in (file, os.path.realpath(file)):
                paths.add(os.path.dirname(path) if path.endswith("/__init__.py") else path)
    with contextlib.suppress(OSError), open("/proc/self/maps") as maps:
        paths.update(line[line.index("/") :].strip() for line in maps if "/" in line and ".so" in line)
    return sorted(paths)
