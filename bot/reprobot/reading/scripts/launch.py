"""Reads how the reporter started the script or the tests. Only arguments and variables of a safe form are kept."""

import re
import shlex
from dataclasses import dataclass, replace

from reprobot.reading.blocks.piece import Piece
from reprobot.reading.blocks.shell import command_in
from reprobot.reading.processes.ranks import count_of
from reprobot.reading.scripts.files import is_plain_path
from reprobot.reading.scripts.roles import ASIDES, role_by_words
from reprobot.reading.wording import clauses, says_it_works
from reprobot_core.output import shows_failure

_ASSIGNMENT = re.compile(r"([A-Z_][A-Z0-9_]{0,80})=(.*)")
_PLAIN_VALUE = re.compile(r"[\w+,.:=/ -]{0,200}", re.ASCII)
# These belong to the sandbox, or pick out the reporter's own hardware.
_WITHHELD = re.compile(
    r"\w*PATH|LD_\w*|DYLD_\w*|PYTHON\w*|PYTEST_\w*|\w*HOME|\w*DIR|\w*VISIBLE_DEVICES|\w*PROXY|\w*TOKEN|USER|SHELL|ENV"
    r"|BASH_\w*|CC|CXX|CONDA_\w*|GLIBC_\w*|REPROBOT_\w*"
)
_SETTING_IN_PROSE = re.compile(r"`(?:export )?((?:(?:PY)?TORCH|OMP|MKL|ATEN|CUBLAS|ONEDNN|DNNL)\w{1,60}=[^`\s]{1,80})`")
_WRAPPERS = ("env", "time", "export", "set", "gdb", "--args", "valgrind", "compute-sanitizer", "uv", "run", "nohup")
_TEST_FILE = re.compile(r"(?:.*/)?(tests?/(?:[\w-]+/){0,6}\w+\.py)")
_TEST_ID = re.compile(r"\w[\w.:\[\],=-]{0,300}", re.ASCII)
_SELECTION = re.compile(r"\w[\w.\[\]() -]{0,300}", re.ASCII)
_MOST_COMMAND_CHARACTERS = 4_000


@dataclass(frozen=True)
class Launch:
    variables: tuple[tuple[str, str], ...] = ()
    arguments: tuple[str, ...] = ()
    test_command: tuple[str, ...] = ()
    # How many `torchrun` starts; 0 without it.
    processes: int = 0
    # The script that the command names, and the output of runs that are not the repro.
    script: str = ""
    other_outputs: tuple[Piece, ...] = ()


@dataclass(frozen=True)
class _Run:
    launch: Launch
    outputs: list[Piece]
    is_control: bool


def launch_of(pieces: list[Piece]) -> Launch:
    exported: dict[str, str] = {}
    runs: list[_Run] = []
    collecting: list[Piece] = []
    for piece in pieces:
        if piece.kind == "output":
            collecting.append(piece)
            continue
        collecting = []
        for command, is_control in _commands_in(piece):
            for variables, words in map(_without_prefix, _simple_commands(command)):
                if not words and not is_control:
                    exported |= variables
                elif launch := _launch(words):
                    launch = replace(launch, variables=tuple((exported | variables).items()))
                    runs.append(_Run(launch, collecting if piece.kind == "command" else [], is_control))
    return _the_repro(runs) or Launch(tuple(exported.items()))


def _the_repro(runs: list[_Run]) -> Launch | None:
    failing = [run for run in runs if any(shows_failure(output.text) for output in run.outputs)]
    chosen = next(iter(failing or [run for run in runs if not run.is_control]), None)
    others = [run for run in runs if chosen is None or run.is_control or _is_control_of(run.launch, chosen.launch)]
    outputs = tuple(output for run in others if run is not chosen for output in run.outputs)
    return replace(chosen.launch if chosen else Launch(), other_outputs=outputs) if runs else None


def _is_control_of(other: Launch, repro: Launch) -> bool:
    return other.script == repro.script and other != repro


def _commands_in(piece: Piece) -> list[tuple[str, bool]]:
    if piece.kind == "command":
        comment = piece.text.partition(" #")[2]
        return [(piece.text, role_by_words(piece) in ASIDES or says_it_works(comment))]
    found = []
    for clause in clauses(piece.text) if piece.kind == "prose" and "`" in piece.text else ():
        is_control = says_it_works(clause) or re.search(r"(?i)\b(?:without|unless|workaround|tried)\b", clause)
        spans = [span for span in clause.split("`")[1::2] if command_in(span)]
        if not spans and re.search(r"(?i)\b(?:run|running|ran|set|setting|with)\b", clause):
            spans = [f"export {setting}" for setting in _SETTING_IN_PROSE.findall(clause)]
        found += [(command_in(span) or "", bool(is_control)) for span in spans]
    return found


def _simple_commands(command: str) -> list[list[str]]:
    lexer = shlex.shlex(command[:_MOST_COMMAND_CHARACTERS], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip("();<>|&"):
                commands[-1] = commands[-1][:-1] if word[0] == ">" and commands[-1][-1:] == ["2"] else commands[-1]
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:
        return []
    return [words for words in commands if words]


def _without_prefix(words: list[str]) -> tuple[dict[str, str], list[str]]:
    variables = {}
    for at, word in enumerate(words):
        if assignment := _ASSIGNMENT.fullmatch(word):
            if not _WITHHELD.fullmatch(assignment[1]) and _PLAIN_VALUE.fullmatch(assignment[2]):
                variables[assignment[1]] = assignment[2]
        elif word not in _WRAPPERS:
            return variables, words[at:]
    return variables, []


def _launch(words: list[str]) -> Launch | None:
    program, rest = (words[0].rpartition("/")[2], words[1:]) if words else ("", [])
    if program.startswith("python") and rest[:1] == ["-m"] and len(rest) > 1:
        program, rest = rest[1], rest[2:]
    at = next((at for at, word in enumerate(rest) if ".py" in word or word == "-"), None)
    is_torchrun = program in ("torchrun", "torch.distributed.run", "torch.distributed.launch")
    is_pytest = program in ("pytest", "py.test")
    if at is None or "collect_env" in rest[at] or rest[at].endswith("setup.py"):
        return None
    if not (is_torchrun or is_pytest or program.startswith("python")):
        return None
    script = rest[at].partition("::")[0]
    test_command = _test_command(is_pytest, rest[at], [*rest[:at], *rest[at + 1 :]] if is_pytest else rest[at + 1 :])
    arguments = () if is_pytest else tuple(word for word in rest[at + 1 :] if _PLAIN_VALUE.fullmatch(word))
    return Launch((), arguments, test_command, _processes(rest[:at]) if is_torchrun else 0, script)


def _processes(options: list[str]) -> int:
    given = re.search(r"--nproc[-_]per[-_]node[= ](\S+)", " ".join(options))
    if given is None:
        return 1
    return count_of(given[1])


def _test_command(is_pytest: bool, target: str, options: list[str]) -> tuple[str, ...]:
    path, separator, test = target.partition("::")
    if re.fullmatch(r"(?:\w+/){0,3}test_\w+\.py", path) and not _TEST_FILE.fullmatch(path):
        path = f"test/{path}"  # given from inside the test folder
    in_tree = _TEST_FILE.fullmatch(path)
    if in_tree is None or not is_plain_path(in_tree[1]) or ".." in path or (test and not _TEST_ID.fullmatch(test)):
        return ()
    command = ["pytest" if is_pytest else "python", in_tree[1] + separator + test]
    for before, word in zip(["", *options], options, strict=False):
        if re.fullmatch(r"-[vsxq]{0,4}k", before) and _SELECTION.fullmatch(word):
            command += ["-k", word]
        elif word.startswith("-k=") and _SELECTION.fullmatch(word[3:]):
            command += ["-k", word[3:]]
        elif not is_pytest and re.match(r"[A-Z]\w*(?:\.test|$)", word) and _TEST_ID.fullmatch(word):
            command.append(word)
    is_bare = not target.startswith(("test/", "tests/")) and "/test/" not in target and len(command) == 2 and not test
    return () if is_bare else tuple(command)
