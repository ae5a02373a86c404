"""Turns any error on a runner into a cause and a remedy that a public comment can show."""

import errno
import re

from reprobot_core.errors import Fault
from reprobot_core.results import Problem
from reprobot_core.text import shorten

# A comment shows no more characters than these.
_MOST_REASON = 600
_MOST_REMEDY = 400


class Unavailable(Fault):
    """No source has what was asked for. Nothing is broken, so its cells are `skipped` and not `error`."""


def without_secrets(text: str) -> str:
    """Drop the credentials and the query from each URL: a fault may end up in a public comment."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s`')]*", r"\1", text)


def last_line(output: str) -> str:
    """Return the last line of a program's output, short enough for a message and without secrets."""
    return shorten(without_secrets(output.strip().rpartition("\n")[2]), 300)


def as_fault(error: Exception) -> Fault:
    if isinstance(error, Fault):
        return error
    said = without_secrets(f"{type(error).__name__}: {error}")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Fault(f"A disk of the runner's is full ({said})", "Free some space there, and run again.")
    return Fault(
        f"The runner failed unexpectedly ({said})",
        "Run `reprobot doctor` on it, delete its cache, and run again. If that does not help, report it to reprobot.",
    )


def as_problem(error: Exception) -> Problem:
    """Return the error as a cell's problem. A long cause is cut, so that the remedy still fits."""
    fault = as_fault(error)
    remedy = shorten(fault.remedy, _MOST_REMEDY)
    cause = shorten(fault.cause, _MOST_REASON - len(remedy) - len(". "))
    return Problem("skipped" if isinstance(fault, Unavailable) else "error", str(Fault(cause, remedy)))
