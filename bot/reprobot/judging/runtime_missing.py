"""Finds the names, files, packages and devices that a script turns out to lack only when it runs."""

import re
from collections.abc import Sequence

from reprobot_core.judged_cells import JudgedCell
from reprobot_core.observation import Raised
from reprobot_core.report import Missing, Need

_NAME = re.compile(r"name '(\w{1,80})' is not defined")
_MODULE = re.compile(r"No module named '(\w{1,80})'")
_FILE = re.compile(
    r"""(?:No such file or directory|does not exist|[Ff]ile not found)[^'"\n]{0,40}['"]([^'"\n]{1,120})['"]"""
    r"""|provided filename (\S{1,120}) does not exist|^(\S{1,120}) not found\.$"""
)
_NETWORK = re.compile(
    r"name resolution|Name or service not known|Network is unreachable|urlopen error|couldn't connect to"
    r"|Max retries exceeded|Error downloading|use download=True",
    re.IGNORECASE,
)
_SEVERAL_GPUS = re.compile(r"invalid device ordinal|device >= 0 && device < num_gpus")
_TOO_FEW_GPUS = re.compile(r"It needs \d+ GPUs")
_TOO_MANY_RANKS = "`sandbox.ranks`"
_CUDA = re.compile(r"not compiled with CUDA|No CUDA GPUs are available|Found no NVIDIA driver")


def missing_at_run_time(cells: Sequence[JudgedCell]) -> Missing | Need | None:
    """Return what the newest version's error shows to be missing, if every run fails with an unreported error."""
    if cells and all(found.outcome == "skipped" for found in cells):
        if any(_TOO_MANY_RANKS in found.reason for found in cells):
            return Need("ranks")
        return Need("several-gpus") if any(_TOO_FEW_GPUS.match(found.reason) for found in cells) else None
    ran = [found for found in cells if found.run is not None]
    if not ran or any(found.outcome != "other-error" for found in ran):
        return None
    errors = ran[-1].run.raised if ran[-1].run else ()
    return _missing(errors[-1]) if errors else None


def _missing(error: Raised) -> Missing | Need | None:
    text = "\n".join([error.message, *(message for _, message in error.behind)])
    line = error.lines[-1] if error.lines else 0
    # Generated code has undefined names of its own, and those are torch's bugs.
    if "NameError" in error.names and error.own and (name := _NAME.search(text)):
        return Missing("name", name[1], line)
    if (module := _MODULE.search(text)) and "ImportError" in error.names:
        return Need("package", module[1])
    if _NETWORK.search(text):
        return Missing("download", "what the script downloads", line)
    if {"OSError", "ValueError"} & set(error.names) and (file := _FILE.search(error.message)):
        return Missing("file", next(filter(None, file.groups())), line)
    if _SEVERAL_GPUS.search(text):
        return Need("several-gpus")
    return Need("device", "CUDA") if _CUDA.search(text) else None
