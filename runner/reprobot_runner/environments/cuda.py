"""Decides which CUDA builds of torch run on a GPU and its driver.

The tables spare a download of gigabytes that cannot work, and follow the support matrix in PyTorch's RELEASE.md.
An installed build is checked again, against its own list of architectures.
"""

import re
from collections.abc import Sequence

from packaging.version import Version

from reprobot_core.settings import Source
from reprobot_runner.sandboxes.gpus import Gpu

PYTORCH_INDEX = "https://download.pytorch.org/whl"
REMEDY = "Update NVIDIA's driver or add a source with a build that fits. `reprobot doctor` lists the versions that do."

# The CUDA version of PyPI's build, from each torch version on.
_ON_PYPI = {
    (0, 0): "10.2",
    (1, 13): "11.7",
    (2, 1): "12.1",
    (2, 5): "12.4",
    (2, 7): "12.6",
    (2, 8): "12.8",
    (2, 11): "13.0",
    (2, 14): "13.2",
}
# The first and last torch that PyTorch's own index has for each CUDA version. Newest first.
_ON_PYTORCH_INDEX = {
    "13.0": ((2, 9), (99, 0)),
    "12.8": ((2, 7), (2, 11)),
    "12.6": ((2, 6), (2, 14)),
    "12.4": ((2, 4), (2, 6)),
    "12.1": ((2, 1), (2, 5)),
    "11.8": ((2, 0), (2, 7)),
    "11.3": ((1, 10), (1, 12)),
}
# The oldest and newest compute capability that the toolkit compiles for, from each CUDA version on.
_TOOLKITS = {
    (0, 0): ((3, 0), (7, 5)),
    (11, 0): ((3, 5), (8, 9)),
    (11, 8): ((3, 5), (9, 0)),
    (12, 0): ((5, 0), (9, 0)),
    (12, 8): ((5, 0), (12, 9)),
    (13, 0): ((7, 5), (99, 0)),
}


def named_in(text: str) -> str:
    """Return the CUDA version at the end of a version or an index's URL, such as `12.8` for `2.8.0+cu128`, or ""."""
    found = re.search(r"[+/]cu(\d\d)(\d)/?$", text)
    return f"{found[1]}.{found[2]}" if found else ""


def on_pypi(torch: Version) -> str:
    """Return the CUDA version of PyPI's build of `torch`."""
    return _ON_PYPI[max(first for first in _ON_PYPI if first <= torch.release[:2])]


def misfit(cuda: str, gpu: Gpu, architectures: Sequence[str] = ()) -> str:
    """Return why a build for this CUDA version cannot run on `gpu`, or "" if it can or nothing tells."""
    # A driver runs every minor version of its own CUDA.
    if gpu.driver_cuda and _numbers(cuda)[0] > _numbers(gpu.driver_cuda)[0]:
        return f"needs a driver for CUDA {_numbers(cuda)[0]}, and this host's is for CUDA {gpu.driver_cuda}"
    if not gpu.capability:
        return ""
    capability = _numbers(gpu.capability)
    oldest, newest = _TOOLKITS[max(first for first in _TOOLKITS if first <= _numbers(cuda))]
    fits = any(_runs(code, capability) for code in architectures) if architectures else oldest <= capability <= newest
    return "" if fits else _no_code(gpu)


def official_misfit(torch: Version, cuda: str, gpu: Gpu) -> str:
    """Return `misfit` for one of PyTorch's own builds, which from CUDA 12.8 on leave out some older GPUs."""
    oldest = (7, 0) if (2, 8) <= torch.release[:2] <= (2, 10) else (7, 5)
    is_left_out = gpu.capability and _numbers(cuda) >= (12, 8) and _numbers(gpu.capability) < oldest
    return misfit(cuda, gpu) or (_no_code(gpu) if is_left_out else "")


def source_misfit(torch: Version, source: Source, gpu: Gpu) -> str:
    """Return why the build of `torch` in `source` cannot run on `gpu`, as far as that is known before installing."""
    cuda = on_pypi(torch) if source.kind == "pypi" else named_in(str(torch)) or named_in(source.url)
    if not cuda:
        return ""
    is_official = source.kind == "pypi" or source.url.startswith(PYTORCH_INDEX)
    reason = official_misfit(torch, cuda, gpu) if is_official else misfit(cuda, gpu)
    return reason and f"(CUDA {cuda}) {reason}"


def substitutes(torch: Version, sources: Sequence[Source], gpu: Gpu) -> list[Source]:
    """Return PyTorch's own indexes with a build that fits `gpu`, if `sources` has PyPI and its build does not fit."""
    if Source("pypi") not in sources or not source_misfit(torch, Source("pypi"), gpu):
        return []
    fitting = [cuda for cuda in _published(torch) if not official_misfit(torch, cuda, gpu)]
    indexes = [Source("index", f"{PYTORCH_INDEX}/cu{cuda.replace('.', '')}") for cuda in fitting]
    return [index for index in indexes if index not in sources]


def can_run(torch: Version, sources: Sequence[Source], gpu: Gpu) -> bool:
    """Return whether, by the tables, one of `sources` should have a build of this release that runs on `gpu`."""

    def serves(source: Source) -> bool:
        cuda = named_in(source.url)
        if source.kind != "pypi" and not cuda:
            return any(not misfit(each, gpu) for each in (on_pypi(torch), *_published(torch)))
        is_absent = cuda in _ON_PYTORCH_INDEX and cuda not in _published(torch)
        return not (is_absent or source_misfit(torch, source, gpu))

    return any(serves(source) for source in (*sources, *substitutes(torch, sources, gpu)) if not source.nightly)


def _published(torch: Version) -> list[str]:
    return [cuda for cuda, (first, last) in _ON_PYTORCH_INDEX.items() if first <= torch.release[:2] <= last]


def _runs(code: str, capability: tuple[int, ...]) -> bool:
    """Return whether code for an architecture, such as `sm_86`, runs on a GPU of this compute capability."""
    found = re.fullmatch(r"(sm|compute)_(\d+)(\d)([a-z]?)", code)
    if not found:
        return False
    built = (int(found[2]), int(found[3]))
    if found[4] == "a":
        return built == capability
    # Machine code runs on later GPUs of its own generation. The driver compiles PTX (`compute`) for any later one.
    return built <= capability and (found[1] == "compute" or built[0] == capability[0])


def _no_code(gpu: Gpu) -> str:
    return f"has no code for this host's GPU (compute capability {gpu.capability})"


def _numbers(version: str) -> tuple[int, ...]:
    return Version(version).release[:2]
