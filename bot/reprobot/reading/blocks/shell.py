"""Reads shell sessions: their commands, the Python inside `-c` and heredocs, and what the commands printed."""

import re
import shlex
from collections.abc import Callable

from reprobot.reading.blocks.piece import Piece

_PROMPT = re.compile(
    r"[ \t]*+(?:\([\w./ -]{1,60}\) ?)?"
    r"(?:\[?[\w.-]{1,40}@[^\n$#%]{1,120}[$#%] |[\w~/.:-]{0,80} ?[$\u276f\u279c] |% |(?:PS )?[A-Z]:\\[^\n>]{0,120}> ?)"
)
_COMMAND = re.compile(
    r"[ \t]*+(?:[>#] (?=python|pytest))?(?>(?:[A-Z_][A-Z0-9_]*+=(?:\"[^\"\n]*+\"|'[^'\n]*+'|[^\s\"']*+) ++)*)"
    r"(?:(?:\S{0,80}/)?i?python[\d.]{0,5}(?: +(?:-|<<|\S+\.py\b)|$)|(?:pytest|py\.test|torchrun|gdb|valgrind) +[^=\s(]"
    r"|(?:pip3?|conda|mamba|uv|apt|apt-get|git|docker|brew) +[a-z]|(?:export|env|set) +[A-Z_]+\w*="
    r"|(?:cd|wget|curl|cat|bash|mkdir|source|time|timeout|compute-sanitizer) +[\w./~<>$'\"-]|\\$)"
)
_HEREDOC = re.compile(r"<<-? ?(['\"]?)(\w{1,40})\1")
_INLINE = re.compile(r"\bpython[\d.]{0,5}(?: +-[A-Za-bd-z]\w*+(?: +[a-z]++)?){0,4} +-c *(?=['\"])")
_QUOTED = re.compile(r"""(?>(?:'[^']*+'|"(?>(?:[^"\\]++|\\.)*)"|\\')+)""", re.DOTALL)
_PYTHON_FILE = re.compile(r"(?<![\w./-])[\w./-]{1,100}\.py\b")


def command_in(line: str) -> str | None:
    prompt = _PROMPT.match(line)
    if prompt:
        return line[prompt.end() :].strip()
    return line.strip().lstrip("># ") if _COMMAND.match(line) else None


def shell_pieces(text: str, pieces_of: Callable[[str], list[Piece]]) -> list[Piece]:
    """Split a shell session into pieces. `pieces_of` reads the text between the commands."""
    pending = text.split("\n")[::-1]
    pieces: list[Piece] = []
    between: list[str] = []
    shown_file = ""
    while pending:
        command = command_in(line := pending.pop())
        if command is None:
            between.append(line)
            continue
        pieces += _named(pieces_of("\n".join(between)), shown_file)
        between = []
        command = _whole_command(command, pending)
        shown_file = _file_in(command) if command.startswith("cat ") else ""
        pieces += _command_pieces(command, pending)
    return pieces + _named(pieces_of("\n".join(between)), shown_file)


def _whole_command(command: str, pending: list[str]) -> str:
    lines = [command]
    if inline := _INLINE.search(command):
        quote = command[inline.end()]
        count = _quotes(command[inline.end() :], quote)
        while count % 2 and pending:
            lines.append(pending.pop())
            count += _quotes(lines[-1], quote)
        return "\n".join(lines)
    while lines[-1].endswith("\\") and pending:
        lines.append(pending.pop().strip())
    return " ".join(line.removesuffix("\\") for line in lines)


def _quotes(text: str, quote: str) -> int:
    return text.count(quote) - text.count(f"\\{quote}")


def _command_pieces(command: str, pending: list[str]) -> list[Piece]:
    inline = _INLINE.search(command)
    if inline and (quoted := _QUOTED.match(command, inline.end())):
        code = Piece("code", _unquoted(quoted[0]), repairs=("took the code out of `python -c`",))
        return [code, Piece("command", f"{command[: inline.start()]}python -")]
    heredoc = _HEREDOC.search(command)
    if heredoc is None:
        return [Piece("command", command)]
    body = []
    while pending and (line := pending.pop()).strip() != heredoc[2]:
        body.append(line)
    name, runs_python = _file_in(command), re.search(r"\bpython", command)
    if not name and not runs_python:
        return [Piece("foreign", "\n".join(body))]
    code = Piece("code", "\n".join(body), name, repairs=("took the code out of a heredoc",))
    return [code, Piece("command", command[: heredoc.start()])] if runs_python else [code]


def _unquoted(word: str) -> str:
    try:
        return "".join(shlex.split(word))
    except ValueError:
        return word[1:-1]


def _file_in(command: str) -> str:
    found = _PYTHON_FILE.search(command)
    return found[0] if found else ""


def _named(pieces: list[Piece], name: str) -> list[Piece]:
    return [Piece("code", piece.text, name, piece.repairs) if piece.kind == "code" else piece for piece in pieces]
