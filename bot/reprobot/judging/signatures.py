"""Says what is particular about the way in which a run failed, in terms that another script with that bug shares.

Signatures are stored in comments. After a change to what a kind compares, the stored ones of that kind match no more.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reprobot.judging.operators import Calls, is_everyday, operator_name
from reprobot_core.observation import Raised, Run
from reprobot_core.predicate import messages
from reprobot_core.symptom import Symptom
from reprobot_core.text import plain, quote

KEY_LENGTH = 12
_QUOTED_CHARACTERS = 80
# A message of this many words is unlikely to be written in two places.
_LONG_MESSAGE = 8
_ASSERT = re.compile(r'INTERNAL ASSERT FAILED at "?(?:[^"\s]{0,400}/)?([\w.-]{1,80})"?:\d+')
_BRACKETS = re.compile(r"\[[^][]*\]|\{[^{}]*\}|\((?=[^()]*[\d,])[^()]*\)")
_QUOTED = re.compile(r"""(?<!\w)(['"`]).{0,200}?\1""")
# As in `node=add_3`: the message prints a variable, whose value the script decides.
_PRINTED_VALUE = re.compile(r"(?<![=!<>])=(?![= ]|(?:torch\.ops\.)?(?:aten|prims)\b)[\w.]+")
_VARYING = re.compile(
    r"(?i)\b(?:torch\.)?(?:[ijsu]\d+|(?:buf|arg|primals)[\d_]+|l_\w+_|\d\w*"
    r"|(?:b?float|u?int|complex|half|double|long|short|bool|byte|char)(?:\d\w*|float|double|half|tensor)?)\b"
)
_NAMES_ITS_OPERATOR = re.compile(r"""^"?[a-z_][\w.]*[_.]\w+(?:\(\))?[":]|^\w+\(\)|\b(?:aten|prims)(?:::|\.)\w""")
_TRACED_OPERATOR = re.compile(
    r"(?:(?<!placeholder\[)target[:=] ?|Error in op: )(?:torch\.ops\.)?([\w.]{1,80})"
    r"|call_(?:function|method) (?:<(?:built-in )?(?:function|method) )?([\w.]{1,80})"
)
# Frames that pass on a call or an error, or make a check for whoever asks.
_PLUMBING = re.compile(
    r"^<|^(?:sympy/|[^/]*:)|:(?:<\w+>|_*(?:\w+_)?wrap\w*|_?fn|inner|unimplemented\w*|_check\w*|_?call_impl)$"
    r"|^torch/(?:__init__|_ops|_tensor|functional|overrides|_jit_internal|_compile|autograd/\w+|nn/functional"
    r"|nn/modules/(?:module|container|linear|conv|loss|sparse|activation|batchnorm|normalization)"
    r"|_dynamo/(?:exc|eval_frame|utils|external_utils|convert_frame|symbolic_convert|variables/builder)"
    r"|_subclasses/(?:fake|functional)_tensor|_prims_common/\w+|utils/_\w+|_functorch/(?:apis|vmap|aot_autograd)"
    r"|_functorch/_aot_autograd/(?:runtime_wrappers|utils)|_inductor/(?:output_code|codecache|cpp_builder|utils)"
    r"|fx/(?:interpreter|graph_module|experimental/(?:sym_node|recording|proxy_tensor)))\.py:"
    r"|symbolic_shapes\.py:\w*(?:evaluate|guard)_"
)
# Errors that many unrelated mistakes and bugs end in.
_COMMON_ERROR = re.compile(
    r"(?i)shapes cannot be multiplied|size of tensor \w+ .{0,30}must match|sizes of tensors must|is invalid for input"
    r"|same (?:dtype|device)|expected scalar type|should be the same|(?:index|dimension) .{0,30}out of (?:range|bounds)"
    r"|modified by an inplace|require grad|graph a second time|view size is not compatible|shape mismatch"
    r"|data.dependent|constraints violated|c\+\+ compile error|cuda error|recursion depth|'NoneType'"
    r"|cannot access data pointer|symbolic sizes/strides|convert all tensors to faketensors|values to unpack"
)
# Checks that many operators share. Each of them can have a bug of its own that ends there.
_SHARED_CHECK = re.compile(
    r"(?i)without overflow|size calculation overflowed|negative dimension|can't be cast to|to be true, but got false"
    r"|single memory location|expected a proper tensor|non-empty|non-zero size|stride \d+==\d+"
)
# Graph breaks that Dynamo makes by design, or whose reason does not say at what.
_COMMON_BREAK = re.compile(
    r"(?i)\bprint\b|\.disable\b|tensor\.item|data.dependent|dynamic control flow|graph_break\b|generic_jump"
    r"|dynamic shape operator|observed exception|recompile.limit|cache.size.limit|logger|tensor\.backward"
)
_COMMON_WARNING = re.compile(r"(?i)deprecat|prototype|experimental|beta state")
# Native frames of the dispatcher, of Python's bindings, of signal handlers, and of the C and C++ libraries.
_NATIVE_PLUMBING = re.compile(
    r"^(?:\S+ )?(?:c10::|std::|torch::autograd::|pybind11::|at::(?:_ops|Tensor|detail|internal|parallel))"
    r"| in lib(?:c|m|stdc\+\+|gcc_s|gomp|omp|pthread)[.-]|wrapper_|DispatchStub|[hH]andler\b"
)

_KERNEL = re.compile(r"at::native::(?:\(anonymous namespace\)::|[A-Z]\w*::)*(?:structured_)?(\w+)")
_KERNEL_SUFFIX = re.compile(r"(?:_(?:cpu|cuda|out|kernel|impl|template))+$")


@dataclass(frozen=True)
class Signature:
    """One thing that a reproducing run did, and that other scripts seldom do unless they meet the same bug."""

    # A digest of what is compared.
    key: str
    # It goes on from "Both". What the run chose stands in backticks, and is untrusted.
    text: str


def signature(text: str, *compared: str) -> Signature:
    return Signature(hashlib.sha256(repr(compared).encode()).hexdigest()[:KEY_LENGTH], text)


def quoted(text: str) -> str:
    """Return untrusted text, shortened and in backticks. It is stored, so no character may take more than a byte."""
    text = re.sub(r"(?<![\w.])(?:/[\w.+-]++)+/", ".../", text[:2000])  # a path on the runner
    return quote(re.sub(r"[^\s -~]|\\", "?", plain(text).replace('"', "'")), _QUOTED_CHARACTERS)


def of_error(error: Raised, calls: Calls, works_elsewhere: bool) -> Iterator[Signature]:
    """Yield an error's signatures. `works_elsewhere` says that the script runs in eager mode or on another version."""
    if error.own or messages.is_out_of_memory(error):
        return
    kind, message = _root(error)
    gist = messages.gist(message)
    if kind == "Unsupported":
        yield from of_graph_break(message, calls)
        return
    if found := _ASSERT.search(gist):
        text = f"fail the internal assert {quoted(gist[: found.start()])} in {quoted(found[1])}"
        yield signature(text, "assert", found[1], *_words(gist, calls))
        return
    raises = f"raise {quoted(f'{kind}: {gist}' if gist else kind)}"
    words, is_common = _words(gist, calls), _COMMON_ERROR.search(gist) is not None
    stack = _bounded(error.frames[::-1])[::-1]
    frames = [frame for frame in stack if not _PLUMBING.search(frame)]
    if frames:
        is_raised_there = frames[-1] == stack[-1] and kind != "AttributeError"
        said = _words(_without_chosen_names(gist, calls), calls) if is_raised_there else words
        place = frames[-2:] if len(said) < 3 else frames[-1:]
        if not is_common or (is_raised_there and (works_elsewhere or not frames[-1].startswith("torch/nn/"))):
            yield signature(f"{raises} in {quoted(frames[-1])}", "frames", kind, *place, *said)
    if not words or (is_common and not works_elsewhere):
        return
    traced = _TRACED_OPERATOR.search(error.message)
    # The compiler meets one limit, in the same words, at many operators. There the operator tells the bugs apart.
    is_particular = not frames and not traced and (len(words) >= _LONG_MESSAGE or kind == "AttributeError")
    if not is_common and ((is_particular and not _SHARED_CHECK.search(gist)) or _NAMES_ITS_OPERATOR.search(gist)):
        yield signature(raises, "message", kind, *words)
    elif operator := (traced[1] or traced[2]) if traced else _called_at(messages.line_of(error), calls):
        yield signature(f"{raises} from {quoted(operator)}", "call", kind, operator_name(operator), *words)


def of_graph_break(reason: str, calls: Calls) -> Iterator[Signature]:
    title = messages.gist(reason)
    # Newer releases give a general title, and say on a later line what it was that Dynamo could not trace.
    explanation = re.search(r"Explanation: (.{1,500})", reason)
    said = f"{title} {explanation[1]}" if explanation else title
    # One builtin, such as `getattr`, fails on many types for as many reasons.
    said = said.replace("argument types [", "argument types ")
    if not _COMMON_BREAK.search(said) and len(words := _words(said, calls)) > 1:
        yield signature(f"break the graph with {quoted(explanation[1] if explanation else title)}", "break", *words)


def of_warning(claim: Symptom, run: Run, calls: Calls) -> Iterator[Signature]:
    reported = (one for one in run.warnings if messages.resemblance(claim.message, one.message) >= 0.7)
    if warned := next(reported, None):
        gist = messages.gist(warned.message)
        # Any script may give a notice of deprecation that torch wrote for its users, but not from the same call.
        call = operator_name(calls.at(warned.line)) if _COMMON_WARNING.search(gist) else ""
        if len(words := _words(gist, calls)) > 3:
            yield signature(f"warn {quoted(gist)}", "warning", warned.category, call, *words)


def of_native_stack(signal: str, frames: Sequence[str]) -> Iterator[Signature]:
    """Yield the innermost frame of note. A kernel's counts as its operator, so it matches a crash with no stack."""
    for frame in _bounded(frames):
        function = re.sub(r"<.*>|^void | in \S+$", "", frame)
        if function == "kernel":
            return  # Inductor gives this name to all that it generates
        kernel = _KERNEL.match(function)
        name = operator_name(_KERNEL_SUFFIX.sub("", kernel[1])) if kernel else function
        if not _NATIVE_PLUMBING.search(frame) and not is_everyday(name):
            yield signature(f"crash in {quoted(function)}", "crash", _fault(signal), name)
            return


def of_stop(run: Run, calls: Calls) -> Iterator[Signature]:
    """Yield the signature of a crash or a hang: the operator that it struck in."""
    line = run.stopped_at or max(run.reached, default=0)
    # A tensor that an operator left broken brings down the first line that reads it, such as a `print`.
    operator = (not calls.at(line) and calls.behind(line)) or _called_at(line, calls)
    if run.end in ("signalled", "timeout") and not is_everyday(name := operator_name(operator)):
        verb = "crash" if run.end == "signalled" else "hang"
        yield signature(f"{verb} in {quoted(operator)}", verb, _fault(run.signal), name)


def _bounded(frames: Sequence[str]) -> list[str]:
    """Return the first frames, cut short. A runner may send any number, of any length."""
    return [frame[:300] for frame in frames[:20]]


def _fault(signal: str) -> str:
    # A bad access ends in any of several signals, by what it happens to hit.
    return "arithmetic" if signal == "SIGFPE" else "memory"


def _root(error: Raised) -> tuple[str, str]:
    """Return the class and the message behind the compiler's wrappers."""
    wrappers = {"TorchDynamoException", "BackendCompilerFailed", "InductorError", "UnpicklingError"}
    is_wrapper = wrappers & set(error.names) and "UserError" not in error.names
    if is_wrapper and error.behind and error.names[0] != "Unsupported":
        return error.behind[-1]
    return "".join(error.names[:1]), error.message


def _called_at(line: int, calls: Calls) -> str:
    """Return the operator at a line. If the line only sets a model going, that is the script's one operator of note."""
    operator = calls.at(line)
    runs_others = operator_name(operator) in ("", "compile", "export", "sequential", "forward", "backward")
    return calls.only() if runs_others else operator


def _without_chosen_names(text: str, calls: Calls) -> str:
    """Return the text without quotations of the script's own names, such as a layer's. An operator's name stays."""

    def kept(found: re.Match[str]) -> str:
        names = set(re.findall(r"\w+", found[0]))
        return found[0] if names & {"aten", "prims", "torch"} or not names & calls.chosen else " "

    return _QUOTED.sub(kept, text)


def _words(text: str, calls: Calls) -> list[str]:
    """Return a message's words without shapes, numbers, dtypes, paths and the names that the script defines."""
    for _ in range(3):
        text = _BRACKETS.sub(" ", text[:1000])
    text = _PRINTED_VALUE.sub(" ", text)
    own = {name.lower() for name in calls.defined if not name.startswith("__")} | {"__main__"}
    names = re.sub(r"(?:[.`'(]|function )(\w+)", lambda found: " " if found[1].lower() in own else found[0], text)
    return messages.words(_VARYING.sub(" ", names))[: messages.MOST_WORDS]
