"""Says which Python and which libraries suit a torch version. `None` stands for the nightly."""

import re

from packaging.version import Version

# These link against torch, so they must come from the same source as torch itself.
COMPANIONS = frozenset({"torchvision", "torchaudio", "torchcodec", "torchtext"})


def pythons(torch: Version | None) -> tuple[str, ...]:
    """Return the Pythons to try, best first. Dynamo supports a new Python only some releases after torch does."""
    if torch and torch < Version("2.1"):
        return ("3.10", "3.9", "3.8", "3.11")
    if torch and torch < Version("2.4"):
        return ("3.11", "3.10", "3.9", "3.8", "3.12")
    return ("3.11", "3.12", "3.13", "3.10", "3.14", "3.15", "3.9")


def is_unusual_python(python: str, torch: Version | None) -> bool:
    """Return whether `python` is a minor version that the harness runs on, other than this torch's first choice."""
    return re.fullmatch(r"3\.([89]|[1-9][0-9])", python) is not None and python != pythons(torch)[0]


def libraries(torch: Version | None) -> tuple[str, ...]:
    """Return the requirements that torch needs and does not always declare, in a form that conda and uv both read."""
    numpy = "numpy<2" if torch and torch < Version("2.3") else "numpy"
    # Until 2.3, torch.utils.cpp_extension imports a part of pkg_resources that setuptools 70 dropped.
    setuptools = "setuptools<70" if torch and torch < Version("2.3") else "setuptools"
    return (numpy, setuptools)


def companion_bounds(torch: Version) -> dict[str, str]:
    """Return bounds that exclude the oldest torchvision and the newest torchaudio, which claim to fit any torch."""
    # Naming a pre-release is what admits pre-releases, which a nightly needs.
    floor = ">=0.5.dev0" if torch.is_prerelease else ">=0.5"
    return {"torchvision": floor, "torchaudio": f"{floor},<{torch.major}.{torch.minor + 1}"}
