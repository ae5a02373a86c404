"""What a command's words ask for. Each value is a number or from a closed list: none is a URL, path or package."""

import re
from typing import TypeVar, get_args

from reprobot.config.labels import Decision
from reprobot.config.model import VERSION, Commands
from reprobot.conversation.commands import Command
from reprobot.planning.options import Options
from reprobot.rendering.markdown import code
from reprobot_core.vocabulary import Compile, Device, Tf32

Choice = TypeVar("Choice", bound=str)

DECISIONS: tuple[Decision, ...] = get_args(Decision)
USAGE = {
    "rerun": "/rerun [torch=2.9,nightly] [device=cpu,cuda] [tf32=on,off] [compile=off,eager,aot_eager,inductor]"
    " [repeat=10] [timeout=300]",
    "bisect": "/bisect [2.4..2.9]",
    "minimize": "/minimize",
    "triage": f"/triage {'|'.join(DECISIONS)}",
}

_OPTIONS = ("torch", "device", "tf32", "compile", "repeat", "timeout")
_RELEASE = r"[0-9]{1,3}\.[0-9]{1,3}(?:\.[0-9]{1,3})?"


class Mistyped(Exception):
    """Its message is Markdown that is safe to post."""


def options_of(command: Command, limits: Commands) -> Options:
    if command.name == "rerun":
        return _rerun(_assignments(command.words), limits)
    words = " ".join(command.words)
    if command.name == "minimize":
        if words:
            raise Mistyped("`/minimize` takes no options.")
        return Options(requested=("reduce",))
    ends = re.fullmatch(rf"v?({_RELEASE}) ?\.\.\.? ?v?({_RELEASE})", words)
    if words and not ends:
        raise Mistyped(f"{_quoted(words)} is not a range of two releases.")
    return Options(requested=("bisect",), bisect_range=(ends[1], ends[2]) if ends else None)


def decision_of(command: Command) -> Decision:
    """Words after the outcome are the maintainer's own remark."""
    if not command.words:
        raise Mistyped("`/triage` needs an outcome.")
    return _choice(command.words[0].lower().rstrip(".,:"), DECISIONS, "an outcome")


def is_well_formed(command: Command, limits: Commands) -> bool:
    """It asks for a run, and could be granted."""
    try:
        return command.runs and options_of(command, limits) is not None
    except Mistyped:
        return False


def _assignments(words: tuple[str, ...]) -> dict[str, list[str]]:
    given: dict[str, list[str]] = {}
    for word in re.sub(r" ?([=,]) ?", r"\1", " ".join(words)).lower().split():
        key, _, values = word.partition("=")
        _choice(key, _OPTIONS, "an option")
        given[key] = list(dict.fromkeys([*given.get(key, ()), *filter(None, values.split(","))]))
        if not given[key]:
            raise Mistyped(f"`{key}` needs a value.")
    return given


def _rerun(given: dict[str, list[str]], limits: Commands) -> Options:
    versions = tuple(version.removeprefix("v") for version in given.get("torch", ()))
    for version in versions:
        if not VERSION.fullmatch(version):
            raise Mistyped(f"{_quoted(version)} is not a release, `latest` or `nightly`.")
    if len(versions) > limits.max_versions:
        raise Mistyped(f"`torch` takes at most {limits.max_versions} versions.")
    return Options(
        torch=versions,
        devices=tuple(_choice(value, get_args(Device), "a device") for value in given.get("device", ())),
        tf32=tuple(_choice(value, get_args(Tf32), "a TF32 setting") for value in given.get("tf32", ())),
        compile=tuple(_choice(value, get_args(Compile), "a compile setting") for value in given.get("compile", ())),
        repeat=_number(given, "repeat", limits.max_repeat),
        timeout=_number(given, "timeout", limits.max_timeout),
    )


def _number(given: dict[str, list[str]], key: str, most: int) -> int | None:
    if key not in given:
        return None
    text = ",".join(given[key])
    if not re.fullmatch(r"[0-9]{1,9}", text) or not 1 <= int(text) <= most:
        raise Mistyped(f"`{key}` takes a whole number from 1 to {most}.")
    return int(text)


def _choice(word: str, choices: tuple[Choice, ...], what: str) -> Choice:
    for choice in choices:
        if choice == word:
            return choice
    raise Mistyped(f"{_quoted(word)} is not {what}.")


def _quoted(text: str) -> str:
    return code(text, 60)
