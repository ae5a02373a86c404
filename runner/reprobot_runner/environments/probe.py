"""Run by the interpreter under test, Python 3.8 or later, as `python -c SOURCE TASK ARGUMENT...`. Prints JSON last."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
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
    """Where the interpreter lives. Quick, since it imports no torch."""
    import importlib.util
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
        "distributions": {name: found.version for name, found in installed.items()},
        "torch_requires": (installed["torch"].requires or []) if "torch" in installed else [],
        "loaded": loaded(),
    }


def prepare(*extras: str) -> dict[str, Any]:
    """`prove`, in an installation of our own, which also gets its bytecode."""
    import compileall

    facts = prove(*extras)
    for module in WARM:
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    for part in LAZY:
        compileall.compile_dir(os.path.join(sys.modules["torch"].__path__[0], part), quiet=2)
    return facts


def canonical(name: str) -> str:
    import re

    return re.sub(r"[-_.]+", "-", name).lower()


def distributions() -> dict[str, Any]:
    from importlib import metadata

    found: dict[str, Any] = {}
    for distribution in metadata.distributions():
        found.setdefault(canonical(distribution.metadata["Name"] or ""), distribution)
    return found


def modules_of(name: str, distribution: Any) -> list[str]:
    """The module named like the distribution, or else its public packages."""
    paths = [file.parts for file in distribution.files or () if file.suffix == ".py"]
    packages = {parts[0] for parts in paths if parts[1:] == ("__init__.py",)}
    modules = packages | {parts[0][:-3] for parts in paths if len(parts) == 1}
    modules = modules or set((distribution.read_text("top_level.txt") or "").split())
    namesakes = [module for module in modules if canonical(module) == name]
    public = [module for module in packages or modules if not module.startswith(("_", "test", "doc", "example"))]
    return namesakes or sorted(public)


def loaded() -> list[str]:
    """The top-level packages and the shared libraries in this process, wherever they lie."""
    paths = set()
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if "." not in name and isinstance(file, str) and os.path.isabs(file):
            for path in (file, os.path.realpath(file)):
                paths.add(os.path.dirname(path) if path.endswith("/__init__.py") else path)
    with contextlib.suppress(OSError), open("/proc/self/maps") as maps:
        paths.update(line[line.index("/") :].strip() for line in maps if "/" in line and ".so" in line)
    return sorted(paths)


if __name__ == "__main__":
    sys.path[:] = [path for path in sys.path if path]
    print("\n" + json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
