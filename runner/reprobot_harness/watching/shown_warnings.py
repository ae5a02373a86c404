"""Records the Python warnings that a run shows."""

from __future__ import annotations

import sys
import warnings
from collections import Counter
from contextlib import suppress
from types import BuiltinMethodType
from typing import Any, Callable, Hashable

from reprobot_harness.forcing.hooks import after_import
from reprobot_harness.watching.locations import ScriptLines

MOST_CHARACTERS = 1000
# Different messages from one place. A loop may put a counter into its warning.
MOST_ALIKE = 4


def record_warnings(script: ScriptLines, emit: Callable[[dict[str, Any]], None]) -> None:
    module: Any = warnings
    # Every warning that passes the filters comes through here, even if the script replaces `showwarning`.
    show = module._showwarnmsg
    switch: Callable[[Any], Any] | None = None
    seen: set[Hashable] = set()
    sent: Counter[Hashable] = Counter()

    def note(warning: warnings.WarningMessage) -> None:
        # `catch_warnings(record=True)` puts a list's `append` here, and then nothing is shown.
        if isinstance(module._showwarnmsg_impl, BuiltinMethodType):
            return
        message, line = str(warning.message)[:MOST_CHARACTERS], script.current()
        place = (warning.category.__name__, warning.filename, warning.lineno, line)
        if (place, message) not in seen and sent[place] < MOST_ALIKE:
            seen.add((place, message))
            sent[place] += 1
            emit({"warning": {"category": warning.category.__name__, "message": message, "line": line}})

    def note_and_show(warning: warnings.WarningMessage) -> None:
        # Inside a compiled function Dynamo would try to compile our frames, and count them.
        before = switch(None) if switch else None
        with suppress(Exception):
            note(warning)
        if switch:
            switch(before)
        show(warning)

    def hide_from_dynamo(eval_frame: Any) -> None:
        nonlocal switch
        with suppress(AttributeError):
            eval_frame.skip_code(note_and_show.__code__)
            switch = sys.modules["torch"]._C._dynamo.eval_frame.set_eval_frame

    after_import("torch._dynamo.eval_frame", hide_from_dynamo)
    module._showwarnmsg = note_and_show
