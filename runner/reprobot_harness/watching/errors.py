"""Describes an exception for the host."""

from __future__ import annotations

import contextlib
import dis
import re
import traceback
from typing import Any

MOST_CHARACTERS = 4000
_ASSERTION_LIBRARY = re.compile(r"/(torch/testing|numpy/testing|unittest|_pytest|reprobot_harness)/|/contextlib\.py$")


def describe(error: BaseException, script: str) -> dict[str, Any]:
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    deepest = next((name for name, _ in reversed(frames) if not _ASSERTION_LIBRARY.search(name)), "")
    return {
        "names": [kind.__name__ for kind in type(error).__mro__[:-1]],
        "message": _message(error),
        "lines": [line for name, line in frames if name == script][:50],
        "own": deepest == script and (isinstance(error, NameError) or _comes_from_a_statement(error)),
        "behind": [[type(inner).__name__, _message(inner)] for inner in _behind(error)],
    }


def _comes_from_a_statement(error: BaseException) -> bool:
    """From a `raise` or an `assert`. An operator's error has no frame of its own, so it too ends in the script."""
    last = error.__traceback__
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    return last is not None and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def _message(error: BaseException) -> str:
    with contextlib.suppress(Exception):
        text = str(error)
        # TorchScript and DataLoader put the error itself last, after a traceback.
        half = MOST_CHARACTERS // 2
        return text if len(text) <= MOST_CHARACTERS else f"{text[:half]}\n{text[-half:]}"
    return ""


def _behind(error: BaseException) -> list[BaseException]:
    chain = [error]
    while len(chain) <= 5:
        last = chain[-1]
        inner = getattr(last, "inner_exception", None) or last.__cause__ or last.__context__
        if not isinstance(inner, BaseException) or any(inner is seen for seen in chain):
            break
        chain.append(inner)
    return chain[1:]
