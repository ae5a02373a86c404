"""Finds the host's NVIDIA GPUs, without torch and without starting CUDA."""

import os
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from xml.etree import ElementTree

from reprobot_core.errors import Fault

DRIVER_REMEDY = "Check that `nvidia-smi` lists the GPU for the runner's user, and that CUDA_VISIBLE_DEVICES allows it."


@dataclass(frozen=True)
class Gpu:
    index: int
    uuid: str
    # The N of /dev/nvidiaN, which need not be the index.
    minor: str
    # The model and the driver's version.
    kind: str
    # The newest CUDA that the driver runs, such as "12.4", and the compute capability, such as "9.0". Empty if unknown.
    driver_cuda: str = ""
    capability: str = ""


def parse(listing: str, visible: str | None, capabilities: str = "") -> tuple[Gpu, ...]:
    """Return the GPUs in the output of `nvidia-smi -q -x` that the value of CUDA_VISIBLE_DEVICES allows.

    `capabilities` has a line `UUID, 9.0` for each GPU.
    """
    by_uuid = dict(re.findall(r"(?m)^(\S+), (\d+\.\d+)$", capabilities))
    root = ElementTree.fromstring(listing)
    driver = root.findtext("driver_version", "")
    found = [
        Gpu(
            index,
            gpu.findtext("uuid", ""),
            gpu.findtext("minor_number", ""),
            f"{gpu.findtext('product_name', '')} {driver}",
            "".join(re.findall(r"^\d+\.\d+", root.findtext("cuda_version", ""))),
            by_uuid.get(gpu.findtext("uuid", ""), ""),
        )
        for index, gpu in enumerate(root.findall("gpu"))
    ]
    if visible is None:
        return tuple(found)
    names = [name.strip() for name in visible.split(",")]
    uuids = tuple(name for name in names if name.startswith("GPU-"))
    return tuple(gpu for gpu in found if str(gpu.index) in names or gpu.uuid.startswith(uuids))


@cache
def _present() -> tuple[Gpu, ...]:
    try:
        listing = subprocess.run(["nvidia-smi", "-q", "-x"], capture_output=True, text=True, timeout=60, check=True)
        # Old drivers refuse this question, which leaves the capability unknown.
        query = ["nvidia-smi", "--query-gpu=uuid,compute_cap", "--format=csv,noheader"]
        capabilities = subprocess.run(query, capture_output=True, text=True, timeout=60, check=False)
        return parse(listing.stdout, os.environ.get("CUDA_VISIBLE_DEVICES"), capabilities.stdout)
    except (OSError, subprocess.SubprocessError, ElementTree.ParseError):
        return ()


def gpus() -> tuple[int, ...]:
    """Return the indices that `Spec.gpu` may take."""
    return tuple(gpu.index for gpu in _present())


def gpu(index: int) -> Gpu:
    for found in _present():
        if found.index == index:
            return found
    raise Fault(f"This runner has no usable GPU {index}", DRIVER_REMEDY)


def starting_at(index: int, count: int) -> list[Gpu]:
    """Return this GPU and those after it, `count` at most."""
    return [gpu(index), *(found for found in _present() if found.index > index)][:count]
