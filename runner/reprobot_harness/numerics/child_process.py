"""Gives each run of the script a process of its own, so that none sees what another did to torch."""

from __future__ import annotations

import os
import pickle
import sys
import tempfile
import traceback
from typing import Any, BinaryIO, Callable, NoReturn


class Unmeasurable(Exception):
    """There is no float64 reference. The message says why."""


def in_child(work: Callable[[], Any]) -> Any:
    with tempfile.TemporaryFile() as file:
        pid = os.fork()
        if not pid:
            _work_and_exit(work, file)
        if os.waitpid(pid, 0)[1] or not file.tell():
            raise Unmeasurable("a run of the script died")
        file.seek(0)
        # The script could forge this, as it could any event. The host trusts nothing in here.
        answer = pickle.load(file)
    if isinstance(answer, Unmeasurable):
        raise answer
    return answer


def _work_and_exit(work: Callable[[], Any], file: BinaryIO) -> NoReturn:
    try:
        try:
            answer = work()
        except Unmeasurable as why:
            answer = why
        except Exception as error:
            traceback.print_exc()
            answer = Unmeasurable(f"{type(error).__name__}: {error}"[:300])
        pickle.dump(answer, file, protocol=4)
        file.flush()
        sys.stdout.flush()
    finally:
        os._exit(0)
