"""Lists the parts of the host that a bubblewrap sandbox shows: a toolchain, its libraries and perhaps one GPU."""

import os
import shutil
import subprocess
from contextlib import suppress
from glob import glob
from pathlib import Path

from reprobot_core.vocabulary import Device
from reprobot_runner.sandboxes.gpus import starting_at

_PROGRAMS = (
    "/bin",
    "/usr/bin",
    "/usr/lib/cargo/bin",
    "/usr/libexec/coreutils",
    "/etc/alternatives",
    # Triton asks it where the driver is.
    "/sbin/ldconfig*",
    "/usr/sbin/ldconfig*",
)
_LIBRARIES = (
    "/lib64",
    "/lib/*-linux-gnu*",
    "/lib/*.so*",
    "/usr/lib64",
    "/usr/lib/*-linux-gnu*",
    "/usr/lib/*.so*",
    "/usr/local/lib*/*.so*",
    "/usr/local/lib/*-linux-gnu*/*.so*",
    "/etc/ld.so.cache",
)
_TOOLCHAIN = (
    "/usr/include",
    "/usr/*-linux-gnu",
    "/usr/lib*/gcc",
    "/usr/lib/llvm*",
    "/usr/lib/clang",
    "/usr/lib/bfd-plugins",
    *(f"/usr/local/bin/{name}" for name in ("cc", "c++", "gcc", "g++", "as", "ld", "ninja", "nvcc", "ptxas")),
    "/usr/local/lib*/gcc",
    "/usr/local/include/c++",
)
_DATA = (
    "/usr/lib/locale",
    "/usr/share/zoneinfo",
    "/etc/os-release",
    "/sys/devices/system/cpu",
    "/sys/devices/system/node",
    "/sys/kernel/mm/transparent_hugepage",
)
_CUDA = (
    "/usr/local/cuda*",
    "/usr/local/nvidia",
    "/usr/lib/cuda",
    "/usr/lib/nvidia*",
    "/sys/module/nvidia*",
    "/sys/bus/pci",
    "/sys/devices/pci*",
)
_CONTROL_NODES = ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools")


def _matching(patterns: tuple[str, ...]) -> list[Path]:
    return [Path(path) for pattern in patterns for path in sorted(glob(pattern)) if os.path.exists(path)]


def _drivers() -> list[Path]:
    """Return the folders in LD_LIBRARY_PATH that hold a CUDA driver, which the loader's cache may not know."""
    listed = map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return [folder for folder in listed if folder.is_absolute() and (folder / "libcuda.so.1").exists()]


def folders(device: Device) -> list[Path]:
    """Return the folders and files to show. The rest of /usr stays hidden, since a host may keep secrets there."""
    # Where these are links into /usr, only the link is made.
    links = [path for path in _matching(("/sbin", "/lib*")) if path.is_symlink()]
    # Some distributions keep all libraries in /usr/lib itself, too many to show one by one.
    flat = [libc.parent for libc in _matching(("/usr/lib/libc.so.6",)) if Path("/usr/lib64").is_symlink()]
    system = links + flat + _matching((*_PROGRAMS, *_LIBRARIES, *_TOOLCHAIN, *_DATA))
    return system + (_matching(_CUDA) + _drivers() if device == "cuda" else [])


def gpu_arguments(index: int, count: int = 1) -> list[str]:
    _load_unified_memory()
    arguments = []
    for node in (*_CONTROL_NODES, *(f"/dev/nvidia{gpu.minor}" for gpu in starting_at(index, count))):
        arguments += ["--dev-bind-try", node, node]
    if drivers := _drivers():
        arguments += ["--setenv", "LD_LIBRARY_PATH", ":".join(map(str, drivers))]
    return arguments


def _load_unified_memory() -> None:
    """Create /dev/nvidia-uvm if it is missing after a boot. That takes a setuid helper, which a sandbox cannot run."""
    if not os.path.exists("/dev/nvidia-uvm") and (helper := shutil.which("nvidia-modprobe")):
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run([helper, "-u", "-c=0"], capture_output=True, timeout=60, check=True)
