"""Reads `>>>` and IPython sessions: the statements become a script, and their answers become its output."""

import ast
import re
import textwrap
from dataclasses import dataclass, field

from reprobot.reading.blocks.lines import PROMPT, kind_of, logical_lines, starts_failure
from reprobot.reading.blocks.piece import Piece
from reprobot.reading.limits import MOST_BLOCKS
from reprobot.reading.repairs.echo import ECHO_REPAIR, echo_last
from reprobot.reading.repairs.failed_statements import RAISES
from reprobot.reading.repairs.notebook import without_magics
from reprobot.reading.syntax.parsing import SyntaxProblem, parse, parses
from reprobot_core.output import CRASH, EXCEPTION, WARNING

_CONTINUATION = re.compile(r"[ \t]*+(?:\.\.\.:?|\u2026)(?: |$)")
_SHORT_PROMPT = re.compile(r"(?m)^>>(?!>) ?(.*)")
_ECHO_LABEL = re.compile(r"\s*+Out ?\[\d*\]: ?")
_TYPO = re.compile(r"(?m)^(?:NameError|SyntaxError|IndentationError|ModuleNotFoundError)\b")
_EXIT = re.compile(r"(?:exit|quit)(?:\(\))?")
_MOST_UNPROMPTED_LINES = 200


@dataclass
class _Exchange:
    typed: list[str]
    answer: list[str] = field(default_factory=list)


def with_full_prompts(text: str) -> str:
    """Return the text with hand-typed `>>` prompts as `>>>`, unless they are Markdown's nested quotes."""
    kinds = [kind_of(typed[:500]) for typed in _SHORT_PROMPT.findall(text)[:_MOST_UNPROMPTED_LINES]]
    is_session = "code" in kinds and set(kinds) <= {"code", "bare", "comment", "blank"}
    return _SHORT_PROMPT.sub(r">>> \1", text) if is_session else text


def is_transcript(text: str) -> bool:
    prompts = [PROMPT.match(line) is not None for line in text.split("\n") if line.strip()]
    # In a script that parses, a later prompt is part of a docstring. But `In [1]: x = 2` parses too, as an annotation.
    return any(prompts) and (prompts[0] or not parses(textwrap.dedent(text)))


def transcript_pieces(text: str) -> list[Piece]:
    lines = text.split("\n")
    start = next(at for at, line in enumerate(lines) if PROMPT.match(line))
    statements = _preamble(lines[:start])
    exchanges = _exchanges(lines[start:])
    output: list[str] = []
    repairs = ["removed the prompts"]
    for number, exchange in enumerate(exchanges, start=1):
        source, answer = textwrap.dedent("\n".join(exchange.typed)).rstrip(), "\n".join(exchange.answer).strip("\n")
        if _TYPO.search(answer) and number < len(exchanges):
            repairs.append("left out a statement that was mistyped")
            continue
        if _EXIT.fullmatch(source):
            continue
        source, _, magics = without_magics(source)
        repairs += magics
        if any(_is_failure(line) for line in exchange.answer):
            source = f"{RAISES}\n{source}"
        elif not magics and _has_echo(exchange.answer) and (echoed := echo_last(source)) != source:
            source = echoed
            repairs.append(ECHO_REPAIR)
        statements.append(source)
        output += [answer] if answer.strip() else []
    code = Piece("code", "\n".join(statements).strip("\n"), repairs=tuple(dict.fromkeys(repairs)))
    return [code, *(Piece("output", answer) for answer in output[-MOST_BLOCKS:])]


def _preamble(lines: list[str]) -> list[str]:
    """Return the code that stands before the first prompt, without the interpreter's banner."""
    found = logical_lines(textwrap.dedent("\n".join(lines)))
    return [line.text for line in found if line.kind == "code" or (line.indented and line.kind == "bare")]


def _exchanges(lines: list[str]) -> list[_Exchange]:
    exchanges: list[_Exchange] = []
    margin = ""
    for line in lines:
        if prompt := PROMPT.match(line):
            margin, typed = line[: len(line) - len(line.lstrip())], line[prompt.end() :]
            if exchanges and not exchanges[-1].answer and _continues(exchanges[-1].typed, typed):
                exchanges[-1].typed.append(typed)
            elif typed.strip() or prompt[0].lstrip().startswith("In"):
                exchanges.append(_Exchange([typed]))
        elif exchanges:
            _add(exchanges[-1], line, line.removeprefix(margin))
    return exchanges


def _add(exchange: _Exchange, line: str, unindented: str) -> None:
    if not exchange.answer and (more := _CONTINUATION.match(line)):
        exchange.typed.append(line[more.end() :])
    elif not exchange.answer and _is_unprompted_code(exchange.typed, unindented):
        exchange.typed.append(unindented)
    elif label := _ECHO_LABEL.match(line):
        exchange.answer.append(line[label.end() :])
    elif exchange.answer or line.strip():
        exchange.answer.append(unindented)


def _is_unprompted_code(typed: list[str], line: str) -> bool:
    if not line.strip() or starts_failure(line) or _ECHO_LABEL.match(line):
        return False
    is_statement = kind_of(line) in ("code", "comment") and not _shows_a_value(typed)
    return is_statement or _continues(typed, line)


def _shows_a_value(typed: list[str]) -> bool:
    """Whether the input is an expression. Its repr, such as `Linear(in_features=2)`, may then look like code."""
    tree = parse(typed[-1].strip()[:500])
    return not isinstance(tree, SyntaxProblem) and bool(tree.body) and isinstance(tree.body[-1], ast.Expr)


def _continues(typed: list[str], line: str) -> bool:
    """Whether the line belongs to the statement so far: it is in its body, or inside its brackets."""
    if len(typed) > _MOST_UNPROMPTED_LINES or not line.strip():
        return False
    so_far = "\n".join(typed)[-20_000:]
    if sum(map(so_far.count, "([{")) > sum(map(so_far.count, ")]}")) and not parses(so_far):
        return True
    if typed[-1].startswith("@") or re.match(r"(?:else|elif|except|finally)\b", line):
        return True
    return line[0] in " \t" and any(earlier.partition("#")[0].rstrip().endswith(":") for earlier in typed)


def _is_failure(line: str) -> bool:
    return bool(EXCEPTION.match(line) or CRASH.match(line) or line.startswith("Traceback"))


def _has_echo(answer: list[str]) -> bool:
    shown = [line for line in answer if line.strip() and not line.startswith(("#", " "))]
    return any(not WARNING.search(line[:500]) for line in shown)
