"""Describes an exception for the host."""

from __future__ import annotations

import contextlib
import dis
import os
import re
import sys
import traceback
from types import CodeType
from typing import Any

MOST_CHARACTERS = 4000
MOST_FRAMES = 6
_ASSERTION_LIBRARY = re.compile(r"/(torch/testing|numpy/testing|unittest|_pytest|reprobot_harness)/|/contextlib\.py$")


def describe(error: BaseException, script: str) -> dict[str, Any]:
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    deepest = next((name for name, _ in reversed(frames) if not _ASSERTION_LIBRARY.search(name)), "")
    outside = _frames(error, script)
    return {
        "names": [kind.__name__ for kind in type(error).__mro__[:-1]],
        "message": _message(error),
        "lines": [line for name, line in frames if name == script][:50],
        "own": deepest == script and (isinstance(error, NameError) or _comes_from_a_statement(error)),
        "behind": [[type(inner).__name__, _message(inner)] for inner in _behind(error)],
        "frames": [f"{_module_path(code.co_filename)}:{code.co_name}" for code, _ in outside],
        "frame_lines": [line or 0 for _, line in outside],
    }


def _frames(error: BaseException, script: str) -> list[tuple[CodeType, int]]:
    """Return the innermost frames outside the script, of the innermost cause that has any."""
    causes = [error]
    for inner in _behind(error):
        # An error that was merely being handled when the next one came is not its cause.
        if inner is not getattr(causes[-1], "inner_exception", None) and inner is not causes[-1].__cause__:
            break
        causes.append(inner)
    for cause in reversed(causes):
        places = [(frame.f_code, line) for frame, line in traceback.walk_tb(cause.__traceback__)]
        outside = [at for at in places if at[0].co_filename != script and "/reprobot_harness/" not in at[0].co_filename]
        if outside:
            return outside[-MOST_FRAMES:]
    return []


def _module_path(file: str) -> str:
    """Return a path that is the same in every environment, such as `torch/_dynamo/exc.py`."""
    # Generated code is named by a hash or a counter.
    if "/torchinductor_" in file or "eval_with_key" in file:
        return "<generated>"
    roots = [root for root in sys.path if isinstance(root, str) and root and file.startswith(root + os.sep)]
    return os.path.relpath(file, max(roots, key=len)) if roots else file.rpartition("/site-packages/")[2]


def _comes_from_a_statement(error: BaseException) -> bool:
    """Return whether a `raise` or an `assert` raised the error, and not an operator that the line called."""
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
