"""Tells whether two error messages are the same one, although paths, numbers, wrappers and wording drift."""

import re
from difflib import SequenceMatcher

from reprobot_core.observation import Raised
from reprobot_core.text import plain

MOST_WORDS = 40
_CLASS = r"[\w.]{0,200}(?:Error|Exception|Warning|Unsupported|Failed)\w{0,40}"
_WRAPPER = re.compile(rf"^(?:{_CLASS}: *|backend=\S+ raised:? *|\[rank\d+\]: *|E {{2,}})+")
# What torch says around many different errors.
_BOILERPLATE = re.compile(
    r"Set TORCH|You can suppress this|import torch\._dynamo|torch\._dynamo\.config|from user code|While executing"
    r"|CUDA kernel errors might|For debugging consider|Compile with `TORCH|Search for `cuda|Traceback |File \""
    r"|Original Traceback|The following operation failed|Caught \w+ in|Exception raised from|frame #|[\^~ ]+$"
)
# Python adds these when it prints a traceback, so they are in the report and not in the exception.
_SUGGESTION = re.compile(r"\. Did you (?:mean|forget to import):? '.*")
_FILLER = re.compile(r"please report a bug to PyTorch|INTERNAL ASSERT FAILED(?: at)?|\bat 0x[0-9a-f]+", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w.~:/\\-])[\w.~:-]*[/\\][\w./\\:+-]*[/\\][\w./\\:+-]*|\b[\w-]{1,80}\.(?:cpp|cuh?|h|py)\b")
_QUOTED = re.compile(r"""['"`]([A-Za-z_][\w.:]{0,80})['"`]|\b((?:aten|prims)(?:::|\.)\w{1,80})""")
_IDENTIFIER = re.compile(r"\b(?:[A-Za-z0-9]*+_\w*+|[A-Za-z][a-z]++[A-Z]\w*+)")
_TRACER_S_WORD = re.compile(r"call_\w+|_dynamo|(?:Builtin|Tensor|Constant|UserDefined\w*)Variable")
_ABSENT = re.compile(
    r"has no attribute|unexpected keyword|invalid combination of arguments|not implemented for"
    r"|not compiled with|No CUDA GPUs|no NVIDIA driver|Could not run|positional argument|requires .{0,40}version",
    re.IGNORECASE,
)
_INTERNAL = re.compile(r"INTERNAL ASSERT|please report a bug|CUDA error|illegal memory|std::|bad_alloc", re.IGNORECASE)
_ARGUMENT_ERRORS = {"ValueError", "RuntimeError", "IndexError", "TypeError", "OverflowError", "ZeroDivisionError"}
# A compiler or a backend that cannot go on has not judged the arguments.
_GIVING_UP = {"Unsupported", "BackendCompilerFailed", "InductorError", "InternalTorchDynamoError", "UserError"}
# Classes that say nothing by themselves, since a missing API raises them too.
_EVERYDAY = {"", "Exception", "AttributeError", "AssertionError", "ImportError", "NameError", *_ARGUMENT_ERRORS}


def _lines(message: str) -> list[str]:
    lines = (_SUGGESTION.sub("", _WRAPPER.sub("", line.strip()[:2000])) for line in plain(message).splitlines())
    return [line for line in lines if line and not _BOILERPLATE.match(line)]


def words(text: str) -> list[str]:
    bare = _PATH.sub(" ", _FILLER.sub(" ", text))
    return [word.lower() for word in re.findall(r"[A-Za-z][A-Za-z_]*", bare)]


def gist(message: str) -> str:
    """The line that says what went wrong."""
    lines = _lines(message)
    return next((line for line in lines if words(line)), lines[0] if lines else "")


def likeness(quoted: list[str], seen: list[str]) -> float:
    """The share of the quoted words that were seen, in order."""
    if not quoted:
        return 0.0
    blocks = SequenceMatcher(None, quoted, seen, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) / len(quoted)


def _names(line: str) -> set[str]:
    return {word for found in _QUOTED.findall(_PATH.sub(" ", line)) for word in words(" ".join(found))}


def resemblance(quoted: str, seen: str) -> float:
    """From 0 to 1. Messages that name different operators, types or attributes are different, however alike."""
    line = gist(quoted)
    wanted = words(line)[:MOST_WORDS]
    lines, names = _lines(seen), _names(line) & set(wanted)
    best = 0.0
    for index, start in enumerate(lines):
        if not set(wanted) & set(words(start)):
            continue
        # A message may have been wrapped, by the reporter or by torch.
        found = words(" ".join(lines[index : index + 3]))[: MOST_WORDS * 3]
        share = likeness(wanted, found)
        if not names <= set(found) and (len(wanted) < 20 or share < 0.9):
            share = min(share, 0.5)
        best = max(best, share)
    return best


def names_the_same(quoted: str, seen: str) -> bool:
    """Both say that something is not supported, and the second has the stem of each name that the first quotes."""
    stems = {name.strip("_").partition("_")[0] for name in _names(gist(quoted))}
    refusals = all(re.search(r"(?i)not (implemented|support)|unsupported", text) for text in (quoted, seen))
    return refusals and len(stems) >= 2 and stems <= {part for word in words(gist(seen)) for part in word.split("_")}


def is_same_graph_break(name: str, message: str, error: Raised) -> bool:
    """Dynamo rewrites its reasons from release to release, but goes on naming what it could not trace."""
    if not name.endswith("Unsupported") or "Unsupported" not in error.names:
        return False
    quoted, seen = (_subjects(text) for text in (message, error.message))
    return bool(quoted) and 2 * len(quoted & seen) >= len(quoted)


def _subjects(message: str) -> set[str]:
    reason = re.split(r"from user code|\n[ \t]*+(?:Hint|Set TORCH)", message)[0]
    return {word for word in _IDENTIFIER.findall(_PATH.sub(" ", reason)) if not _TRACER_S_WORD.fullmatch(word)}


def is_same_error(name: str, message: str, error: Raised) -> bool:
    name = name.rpartition(".")[2]
    texts = [error.message, *(text for _, text in error.behind)]
    classes = {*error.names, *(kind for kind, _ in error.behind)}
    same_class = not name or name in classes or any(f"{name}:" in text for text in texts)
    count = len(words(gist(message)))
    if not count:
        # With no words to go by, any error of the class will do, short of a missing feature or a missing piece.
        return same_class and not (name in _EVERYDAY and lacks_something(error))
    share = max(resemblance(message, text) for text in texts)
    return share >= 0.7 if same_class else share >= 0.85 and count >= 4


def is_printed(name: str, message: str, output: str) -> bool:
    """For errors that the watcher cannot see: in a child process, a thread, or a handler inside a model."""
    count = len(words(gist(message)))
    named = [
        line for line in output.splitlines() if name and re.search(rf"\b{re.escape(name.rpartition('.')[2])}\b", line)
    ]
    if count >= 5:
        return resemblance(message, _without_source(output)) >= 0.85
    return bool(count) and resemblance(message, "\n".join(named)) >= 0.7


def _without_source(output: str) -> str:
    """A traceback quotes the script, whose comments may quote the very error."""
    lines = output.splitlines()
    return "\n".join(
        line for before, line in zip(["", *lines], lines, strict=False) if 'File "' not in before or line[:1] != " "
    )


def lacks_something(error: Raised) -> bool:
    """This torch or this sandbox lacks what the script needs, or the script is incomplete."""
    lacking = {"ImportError", "NameError", "OSError", "SyntaxError"} & set(error.names)
    return bool(lacking or _ABSENT.search(error.message))


def is_internal(message: str) -> bool:
    return bool(_INTERNAL.search(message))


def is_argument_error(error: Raised) -> bool:
    """An orderly refusal, such as a fix puts in place of a crash."""
    orderly = bool(_ARGUMENT_ERRORS & set(error.names)) or (
        "AssertionError" in error.names and not error.own and bool(error.message.strip())
    )
    return orderly and not (lacks_something(error) or is_internal(error.message) or _GIVING_UP & set(error.names))
