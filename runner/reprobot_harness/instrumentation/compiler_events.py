"""Records Dynamo's graph breaks, skipped frames and recompiles as they happen, whatever logs are on.

No counter or log of torch's holds them all, and `reset()` clears some. So this hooks four places that every release
from 2.4 on has: the compile of one frame, the check of the recompile limit, the reason for ending a graph, and
Dynamo's exceptions. With one of them missing it records nothing, and counts no frames.
"""

from __future__ import annotations

import functools
import inspect
import os
import re
import sys
from collections import Counter
from contextlib import suppress
from types import CodeType
from typing import Any, Callable, Hashable, NamedTuple

from reprobot_harness.instrumentation.locations import ScriptLines
from reprobot_harness.settings.hooks import after_import

MOST_CHARACTERS = 1000
# Different reasons that are sent for one kind of event on one line.
MOST_REASONS = 4
_LIMIT_CHECKS = ("exceeds_recompile_limit", "exceeds_cache_size_limit")
_REFUSALS = ("Unsupported", "UserError", "StepUnsupported", "SkipFrame")
# These reasons only say how Dynamo recovered. The exception before them says from what.
_RECOVERIES = ("step_unsupported", "store_attr")
# A frame without tensor operations is skipped at no loss. What follows a function's last break often is one.
_NOTHING_TO_COMPILE = re.compile(r"no content in function call|No ops traced")
_RESUMED = re.compile(r"(?:torch_dynamo_resume_in_)+(.+?)(?:_at_\d+)+$")


class _Refusal(NamedTuple):
    """Something that Dynamo could not trace."""

    line: int
    function: str
    reason: str


class _Compile:
    """One frame that Dynamo is compiling."""

    def __init__(self, code: CodeType, wrapped: Any, must_be_whole: bool) -> None:
        self.code, self.must_be_whole = code, must_be_whole
        # Torch runs its own modules and functions through one shared frame, so that frame stands for what it wraps.
        self.wrapped = wrapped
        self.refusals: dict[int, _Refusal] = {}
        self.last_refusal: _Refusal | None = None
        self.over_limit = False


def record_compiler_events(script: ScriptLines, emit: Callable[[dict[str, Any]], None]) -> None:
    after_import("torch._dynamo.convert_frame", _CompilerEventRecorder(script, emit).install)


def _after(owner: Any, name: str, note: Callable[..., None]) -> None:
    """Pass the result and arguments of each call of `owner.name` to `note`, whose errors never reach torch."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def noting(*arguments: Any, **keywords: Any) -> Any:
        result = original(*arguments, **keywords)
        with suppress(Exception):
            note(result, *arguments, **keywords)
        return result

    setattr(owner, name, noting)


class _CompilerEventRecorder:
    def __init__(self, script: ScriptLines, emit: Callable[[dict[str, Any]], None]) -> None:
        self._script, self._emit = script, emit
        # Dynamo holds a lock while it compiles, so compiles can nest but not overlap.
        self._active: list[_Compile] = []
        self._reasons: dict[Hashable, set[str]] = {}
        self._wrapped_before: set[int] = set()
        self._recompiles: Counter[Hashable] = Counter()

    def install(self, convert_frame: Any) -> None:
        try:
            self._torch, self._convert_frame = sys.modules["torch"], convert_frame
            exceptions = sys.modules["torch._dynamo.exc"]
            self._refusal_types = tuple(getattr(exceptions, name) for name in _REFUSALS if hasattr(exceptions, name))
            self._skip_type = exceptions.SkipFrame
            self._resumed = sys.modules["torch._dynamo.resume_execution"].ContinueExecutionCache.generated_code_metadata
            limit_check = next(name for name in _LIMIT_CHECKS if hasattr(convert_frame, name))
            _after(convert_frame, limit_check, self._limit_checked)
            _after(sys.modules["torch._dynamo.output_graph"].GraphCompileReason, "__init__", self._graph_ended)
            _after(exceptions.TorchDynamoException, "__init__", self._exception_made)
            tracing = sys.modules["torch._dynamo.symbolic_convert"]
            for owner in (tracing, tracing.InstructionTranslatorBase):
                if hasattr(owner, "log_graph_break"):
                    _after(owner, "log_graph_break", self._break_logged)
            # The others record only inside this one, so it comes last.
            convert_frame._compile = self._watching(convert_frame._compile)
        except (AttributeError, KeyError, StopIteration):
            return

    def _watching(self, compile_frame: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(compile_frame)

        @functools.wraps(compile_frame)
        def _compile(*arguments: Any, **keywords: Any) -> Any:
            try:
                given = signature.bind(*arguments, **keywords).arguments
                is_shared = given["code"].co_filename.endswith("_dynamo/external_utils.py")
                current = _Compile(given["code"], given["locals"].get("fn") if is_shared else None, given["one_graph"])
            except (TypeError, KeyError):
                return compile_frame(*arguments, **keywords)
            if "skip" in keywords:  # how many frames Dynamo leaves out of the stacks that it logs
                keywords["skip"] += 1
            self._active.append(current)
            self._emit({"compiled_frame": 1})
            try:
                return compile_frame(*arguments, **keywords)
            except Exception as error:
                with suppress(Exception):
                    self._failed(current, error)
                # A script may print this traceback, so our frame is taken out of it.
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                raise
            finally:
                self._active.pop()

        return _compile

    def _exception_made(self, _: None, error: BaseException, *arguments: Any, **keywords: Any) -> None:
        if not isinstance(error, self._refusal_types) or _NOTHING_TO_COMPILE.search(str(error)):
            return
        current = self._active[-1]
        refusal = self._locate(self._torch._guards.TracingContext.extract_stack(), str(error))
        # Dynamo often answers one refusal with another, further out. The first has the line.
        cause = current.refusals.get(id(sys.exc_info()[1]))
        if cause is not None:
            refusal = cause._replace(reason=f"{cause.reason}\n{refusal.reason}")
        current.last_refusal = current.refusals[id(error)] = refusal
        if isinstance(error, self._skip_type):
            self._gave_up(current, refusal)

    def _break_logged(self, *arguments: Any, reason: str = "", **keywords: Any) -> None:
        """Keep the logged reason for a data-dependent branch, for which some releases raise no exception."""
        if "Data-dependent" in reason and not self._active[-1].refusals.get(id(sys.exc_info()[1])):
            self._active[-1].last_refusal = self._locate(self._torch._guards.TracingContext.extract_stack(), reason)

    def _graph_ended(self, _: None, ending: Any, *arguments: Any, **keywords: Any) -> None:
        if not ending.graph_break:
            return
        found, before = self._locate(ending.user_stack, ending.reason), self._active[-1].last_refusal
        if before is not None and (ending.reason in _RECOVERIES or ending.reason in before.reason):
            found = before
        elif before is not None and before.line == found.line:
            found = found._replace(reason=f"{before.reason}\n{found.reason}")
        self._send("graph-break", *found)

    def _failed(self, current: _Compile, error: Exception) -> None:
        if current.over_limit:
            return
        if isinstance(error, self._refusal_types):
            unplaced = self._locate(getattr(error, "real_stack", None) or [], str(error))
            self._gave_up(current, current.refusals.get(id(error), unplaced))
        elif self._convert_frame.config.suppress_errors and not current.must_be_whole:
            self._send("skipped-frame", *self._function(current), f"{type(error).__name__}: {error}")

    def _gave_up(self, current: _Compile, refusal: _Refusal) -> None:
        """Record a break that Dynamo cannot resume from. It raises under `fullgraph`, and else skips the frame."""
        self._send("graph-break", *refusal)
        is_torchs = current.code.co_filename.startswith(self._torch.__path__[0] + os.sep)
        if not current.must_be_whole and not is_torchs:
            self._send("skipped-frame", *self._function(current), refusal.reason)

    def _limit_checked(self, answer: tuple[bool, str], cache_size: Any, *arguments: Any, **keywords: Any) -> None:
        current = self._active[-1]
        # Asking the guards again would log twice, so the reason is read from the caller of the check.
        known = sys._getframe(2).f_locals
        reason = known.get("recompile_reason") or "\n".join(known.get("recompile_reasons") or ())
        is_new = current.wrapped is not None and id(current.wrapped) not in self._wrapped_before
        self._wrapped_before.add(id(current.wrapped))
        if answer[0]:
            current.over_limit = True
            self._send("recompile-limit", *self._function(current), f"{answer[1]} reached\n{reason}")
        elif self._convert_frame.is_recompilation(cache_size) and not is_new:
            # The pieces of a function with breaks are counted apart, and the host takes the highest count.
            piece = (current.code, id(current.wrapped))
            self._recompiles[piece] += 1
            self._send("recompile", *self._function(current), reason, self._recompiles[piece])

    def _locate(self, traced: list[Any], reason: str) -> _Refusal:
        """Place a refusal on the script's innermost line: in the code being traced, or else in what called it."""
        reason = reason[:MOST_CHARACTERS]
        for entry in reversed(traced):
            if entry.filename == self._script.path:
                return _Refusal(entry.lineno or 0, _plain_name(entry.name), reason)
        name = traced[-1].name if traced else self._active[-1].code.co_name
        return _Refusal(self._script.current(), _plain_name(name), reason)

    def _function(self, current: _Compile) -> tuple[int, str]:
        """Return the line and name of the function that this frame is, or is a piece of."""
        code = current.code
        while code in self._resumed:
            code = self._resumed[code].code
        if current.wrapped is not None:
            return 0, getattr(current.wrapped, "__name__", type(current.wrapped).__name__)
        in_script = code.co_filename == self._script.path
        return self._script.definition(code.co_firstlineno) if in_script else 0, code.co_name

    def _send(self, kind: str, line: int, function: str, reason: str, count: int = 1) -> None:
        reason = reason[: 2 * MOST_CHARACTERS].strip()
        sent = self._reasons.setdefault((kind, line, function), set())
        if reason not in sent and len(sent) < MOST_REASONS:
            sent.add(reason)
        elif count > 1:
            reason = ""
        else:
            return
        event = {"kind": kind, "line": line, "function": str(function), "reason": reason, "count": count}
        self._emit({"compiler_event": event})


def _plain_name(name: str) -> str:
    """Return `f` for `f` and for the function that Dynamo makes to resume it after a break."""
    return _RESUMED.sub(r"\1", name)
