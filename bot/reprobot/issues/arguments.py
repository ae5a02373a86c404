"""Parses the words after a slash command. No value may be a URL, a path or a package."""

import difflib
import re
from typing import TypeVar, get_args

from reprobot.config.labels import Decision
from reprobot.config.model import VERSION, Commands
from reprobot.issues.commands import Command
from reprobot.planning.options import Options
from reprobot.rendering.markdown import code
from reprobot_core.versions import is_version, public
from reprobot_core.vocabulary import Compile, Device, Tf32

Choice = TypeVar("Choice", bound=str)

DECISIONS: tuple[Decision, ...] = get_args(Decision)
USAGE = {
    "rerun": "/rerun [torch=2.9,nightly] [library=1.3,main] [device=cpu,cuda] [tf32=on,off]"
    " [compile=off,eager,aot_eager,inductor] [python=3.12] [env=TORCH_LOGS=recompiles] [repeat=10] [timeout=300]",
    "bisect": "/bisect [2.4..2.9]",
    "minimize": "/minimize",
    "test": "/test #123",
    "symptom": "/symptom B|error TEXT|output TEXT|reset",
    "triage": f"/triage {'|'.join(DECISIONS)}",
}
MOST_VARIABLES = 5

_OPTIONS = ("torch", "library", "device", "tf32", "compile", "python", "env", "repeat", "timeout")
_RELEASE = r"[0-9]{1,3}\.[0-9]{1,3}(?:\.[0-9]{1,3})?"
# Something that an option could take. After a comma and a space, any other word starts a remark.
_WORDS = ("latest", "nightly", "main", "master", *get_args(Device), *get_args(Tf32), *get_args(Compile))
_VALUE = rf"(?i:v?[0-9][0-9.]*|{'|'.join(_WORDS)})"
_ORIGINAL = re.compile(
    r"(?:(?:of|with|to) )?(?:(?:https://[\w.-]+/)?([\w.-]{1,39}/[\w.-]{1,100})(?:#|/issues/|/pull/)|#?)([0-9]{1,10})\b",
    re.ASCII,
)

# The settings of torch and of the libraries under it. The loader's, Python's and the sandbox's are not among them.
_SETTING = re.compile(
    r"(?:(?:PY)?TORCH|AOT|ATEN|C10|TRITON|CUDA|CUBLAS|CUDNN|NCCL|OMP|KMP|MKL|ONEDNN|DNNL|OPENBLAS)[A-Z0-9_]{1,60}"
)
_SANDBOX_SETTING = re.compile(
    r"\w*(?:PATH|DIR|HOME|ROOT|FILE|_OUT|VISIBLE_DEVICES|NVML_BASED_CUDA_CHECK)|TORCH_BISECT\w*"
)
_SET_BY_OPTION = {
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "tf32=on",
    "NVIDIA_TF32_OVERRIDE": "tf32=off",
    "TORCHDYNAMO_DISABLE": "compile=off",
    "TORCH_COMPILE_DISABLE": "compile=off",
}


class UsageError(Exception):
    """A command's words are not valid. The message is Markdown that is safe to post."""


def options_of(command: Command, limits: Commands) -> Options:
    """Return the options of a command that starts a run. Words that are no options are their author's remark."""
    if command.name in ("symptom", "test"):
        return Options()
    if command.name == "rerun":
        return _rerun(_assignments(command.words), limits)
    words = " ".join(command.words)
    if command.name == "minimize":
        if "=" in words:
            raise UsageError("`/minimize` takes no options.")
        return Options(requested=("reduce",))
    ends = re.search(rf"(?<!\S)v?({_RELEASE}) ?\.\.\.? ?v?({_RELEASE})[.,]?(?!\S)", words)
    if "=" in words or (not ends and re.search(rf"{_RELEASE}|\w\.\.\w", words)):
        raise UsageError(f"{_quoted(words)} is not a range of two releases.")
    return Options(requested=("bisect",), bisect_range=(ends[1], ends[2]) if ends else None)


def decision_of(command: Command) -> Decision:
    """Return the outcome that a `/triage` names. Words after it are the maintainer's own remark."""
    if not command.words:
        raise UsageError("`/triage` needs an outcome.")
    return _choice(command.words[0].lower().rstrip(".,:"), DECISIONS, "an outcome")


def original_of(command: Command) -> str:
    """Return the issue in `/triage duplicate of #12`, as `#12` or `owner/repo#12`, or "" if none is named."""
    found = _ORIGINAL.match(" ".join(command.words[1:]).lstrip("("))
    return f"{found[1] or ''}#{found[2]}" if found and decision_of(command) == "duplicate" else ""


def pull_request_of(command: Command, repository: str) -> int:
    """Return the number in `/test #123`. It may also be written as a link."""
    found = _ORIGINAL.match(" ".join(command.words))
    if not found or (found[1] or repository).casefold() != repository.casefold():
        raise UsageError("`/test` needs the number of a pull request in this repository.")
    return int(found[2])


def is_well_formed(command: Command, limits: Commands) -> bool:
    """Return whether the command asks for a run with valid options."""
    try:
        return command.runs and options_of(command, limits) is not None
    except UsageError:
        return False


def _assignments(words: tuple[str, ...]) -> dict[str, list[str]]:
    """Return the values of each option. Those of `env` are whole, since a variable's value may hold commas."""
    text = re.sub(rf"(?i)\b({'|'.join(_OPTIONS)}) ?= ?", r"\1=", " ".join(words))
    text = re.sub(rf" ?, ?(?={_VALUE}[.,]?(?:[ ,]|$))", ",", text)
    given: dict[str, list[str]] = {}
    remark: list[str] = []
    for word in text.split():
        name, equals, value = word.rstrip(".,;!").partition("=")
        key = name.lower()
        if equals and (not remark or _looks_like_option(name)):
            if _SETTING.fullmatch(name) and key not in _OPTIONS:
                raise UsageError(f"To set a variable, write {_quoted(f'env={name}={value}')}.")
            _choice(key, _OPTIONS, "an option")
            values = [value] if key == "env" else value.lower().split(",")
            given[key] = list(dict.fromkeys([*given.get(key, ()), *filter(None, values)]))
            if not given[key]:
                raise UsageError(f"`{key}` needs a value.")
        else:
            remark.append(key)
    # Running as if these were a remark would answer another question than the one that was asked.
    if remark and all(word.lstrip("-") in _OPTIONS or re.fullmatch(rf"{_VALUE}(,{_VALUE})*", word) for word in remark):
        raise UsageError(f"{_quoted(' '.join(remark))} is not an option: an option is written `name=value`.")
    return given


def _looks_like_option(name: str) -> bool:
    return bool(_SETTING.fullmatch(name) or difflib.get_close_matches(name.lower(), _OPTIONS, 1, 0.75))


def _rerun(given: dict[str, list[str]], limits: Commands) -> Options:
    versions = tuple(version.removeprefix("v") for version in given.get("torch", ()))
    for version in versions:
        if not VERSION.fullmatch(version):
            raise UsageError(f"{_quoted(version)} is not a release, `latest` or `nightly`.")
    if len(versions) > limits.max_versions:
        raise UsageError(f"`torch` takes at most {limits.max_versions} versions.")
    libraries = tuple(version.removeprefix("v") for version in given.get("library", ()))
    for version in libraries:
        if not is_version(version) and version not in ("latest", "main", "master"):
            raise UsageError(f"{_quoted(version)} is not a release of the library, `latest` or `main`.")
    if len(libraries) > limits.max_versions:
        raise UsageError(f"`library` takes at most {limits.max_versions} versions.")
    python = ",".join(given.get("python", ()))
    if python and not re.fullmatch(r"3\.(?:[89]|[1-9][0-9])", python):
        raise UsageError("`python` takes one minor version from 3.8 on, such as `3.12`.")
    variables = dict(map(_variable, given.get("env", ())))
    if len(variables) > MOST_VARIABLES:
        raise UsageError(f"`env` sets at most {MOST_VARIABLES} variables.")
    return Options(
        torch=versions,
        library=tuple(map(public, libraries)),
        devices=tuple(_choice(value, get_args(Device), "a device") for value in given.get("device", ())),
        tf32=tuple(_choice(value, get_args(Tf32), "a TF32 setting") for value in given.get("tf32", ())),
        compile=tuple(_choice(value, get_args(Compile), "a compile setting") for value in given.get("compile", ())),
        python_version=python,
        variables=tuple(variables.items()),
        repeat=_number(given, "repeat", limits.max_repeat),
        timeout=_number(given, "timeout", limits.max_timeout),
    )


def _variable(assignment: str) -> tuple[str, str]:
    name, equals, value = assignment.partition("=")
    value = value.strip("\"'")
    if not equals:
        raise UsageError("`env` takes `NAME=VALUE`.")
    if name in _SET_BY_OPTION:
        raise UsageError(f"`{name}` would override the settings that reprobot compares. Use `{_SET_BY_OPTION[name]}`.")
    if not _SETTING.fullmatch(name) or _SANDBOX_SETTING.fullmatch(name):
        raise UsageError(
            f"{_quoted(name)} cannot be set. `env` takes settings of torch and its libraries, such as `TORCH_LOGS`, "
            "and none that names a path or a device or that the sandbox relies on."
        )
    if not re.fullmatch(r"[\w+,.:-]{0,100}", value, re.ASCII):
        raise UsageError(f"The value of `{name}` may hold up to 100 letters, digits and `_+,.:-`.")
    return name, value


def _number(given: dict[str, list[str]], key: str, most: int) -> int | None:
    if key not in given:
        return None
    text = ",".join(given[key])
    if not re.fullmatch(r"[0-9]{1,9}", text) or not 1 <= int(text) <= most:
        raise UsageError(f"`{key}` takes a whole number from 1 to {most}.")
    return int(text)


def _choice(word: str, choices: tuple[Choice, ...], what: str) -> Choice:
    for choice in choices:
        if choice == word:
            return choice
    raise UsageError(f"{_quoted(word)} is not {what}.")


def _quoted(text: str) -> str:
    return code(text, 60)
