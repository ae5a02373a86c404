"""Records the Python warnings that a run shows."""

from __future__ import annotations

import sys
import warnings
from collections import defaultdict
from contextlib import suppress
from typing import Any, Callable, Hashable

from reprobot_harness.instrumentation.locations import ScriptLines
from reprobot_harness.settings.hooks import after_import

MOST_CHARACTERS = 1000
# Different messages from one place. A loop may put a counter into its warning.
MOST_ALIKE = 4


def record_warnings(script: ScriptLines, emit: Callable[[dict[str, Any]], None]) -> None:
    module: Any = warnings
    recorder = _WarningRecorder(script, emit)
    # This one prints. `catch_warnings(record=True)` swaps it out, and then nothing is shown.
    module._showwarnmsg_impl = recorder.before(module._showwarnmsg_impl, lambda: True)
    # This one also sees what goes to a `showwarning` of the script's. Torch sets its own to hide warnings.
    module._showwarnmsg = recorder.before(module._showwarnmsg, _has_custom_display)


def _has_custom_display() -> bool:
    home = getattr(warnings.showwarning, "__module__", None) or ""
    return home.partition(".")[0] not in ("warnings", "_py_warnings", "torch")


class _WarningRecorder:
    def __init__(self, script: ScriptLines, emit: Callable[[dict[str, Any]], None]) -> None:
        self._script, self._emit = script, emit
        self._sent: defaultdict[Hashable, set[str]] = defaultdict(set)
        self._set_eval_frame: Callable[[Any], Any] | None = None

    def before(self, show: Callable[[Any], None], is_shown: Callable[[], bool]) -> Callable[[Any], None]:
        """Return a function that records a warning if `is_shown()`, and then passes it to `show`."""

        def note_and_show(warning: warnings.WarningMessage) -> None:
            # Inside a compiled function Dynamo would try to compile our frames, and count them.
            switch = self._set_eval_frame
            callback = switch(None) if switch else None
            with suppress(Exception):
                if is_shown():
                    self._note(warning)
            if switch:
                switch(callback)
            show(warning)

        def hide_from_dynamo(eval_frame: Any) -> None:
            with suppress(AttributeError):
                eval_frame.skip_code(note_and_show.__code__)
                self._set_eval_frame = sys.modules["torch"]._C._dynamo.eval_frame.set_eval_frame

        after_import("torch._dynamo.eval_frame", hide_from_dynamo)
        return note_and_show

    def _note(self, warning: warnings.WarningMessage) -> None:
        category, message = warning.category.__name__, str(warning.message)[:MOST_CHARACTERS]
        line = self._script.current()
        sent = self._sent[category, warning.filename, warning.lineno, line]
        if message not in sent and len(sent) < MOST_ALIKE:
            sent.add(message)
            self._emit({"warning": {"category": category, "message": message, "line": line}})
