"""Finds code, output and headings in text that has no fences: indented, pasted bare, or copied off a web page."""

import re
import textwrap
from collections.abc import Callable

from reprobot.reading.blocks.contents import block_pieces
from reprobot.reading.blocks.lines import ENVIRONMENT, OUTPUT_LABEL, PROMPT, LogicalLine, kind_of, logical_lines
from reprobot.reading.blocks.piece import Piece
from reprobot.reading.blocks.shell import command_in
from reprobot.reading.characters import unescaped
from reprobot_core.output import CRASH, EXCEPTION, LOG, TRACEBACK, WARNING

_FORM_HEADING = re.compile(
    r"(?i)[\W_]{0,8}(describe the bug|bug|versions?|environment|system info|your platform|error logs|minified repro"
    r"|(?:steps )?to reproduce|(?:expected|actual) behaviou?r|additional context|alternatives|ablation|workarounds?"
    r"|the feature, motivation and pitch|the doc issue|suggest a potential alternative/fix)[\s:*_]*+"
)
_HEADING = re.compile(r" {0,3}#{1,6} +(\S.*)")
_TAGS = r"(?:</?(?:details|summary|p|br|b|strong|div|code|blockquote)(?: open| ?/)?> ?){1,6}"
_LAYOUT_TAG = re.compile(rf"(?im)^ {{0,8}}{_TAGS}|{_TAGS}$")
_QUOTE = re.compile(r"(?m)^ {0,3}(?:> ){0,7}>(?: |$)")
_TICKS = re.compile(r"(?m)^( {0,16})(`{1,2})(?:python\n)?([^`]++)\2\.?[ \t]*+$")
_ENVIRONMENT_LINE = re.compile(r"[^:.!?]{1,60}:|\[|/|\s|$")
_SENTENCE = re.compile(r"[A-Z][a-z']* (?:\S++ ){2}|.{0,200}:$")


def unfenced_pieces(text: str, heading: str) -> list[Piece]:
    """Split text without fences into pieces. `heading` is the one that the text begins under."""
    text = _TICKS.sub(_without_ticks, _QUOTE.sub("", _LAYOUT_TAG.sub("", text)))
    lines = logical_lines(unescaped(text))
    pieces: list[Piece] = []
    at = 0
    while at < len(lines):
        found, at = _next_pieces(lines, at, heading, pieces[-1] if pieces else None)
        heading = found[0].text if found and found[0].kind == "heading" else heading
        pieces += found
    return pieces


def _without_ticks(span: re.Match[str]) -> str:
    """Remove the backticks around code or output that stands alone, so that it is read as a block."""
    inside = span[3].strip("\n")
    is_block = "\n" in inside or command_in(inside) or EXCEPTION.match(inside) or PROMPT.match(inside)
    return span[1] + inside if is_block or kind_of(inside) in ("code", "value") else span[0]


def _next_pieces(lines: list[LogicalLine], at: int, heading: str, previous: Piece | None) -> tuple[list[Piece], int]:
    line = lines[at]
    if line.kind == "blank":
        return [], at + 1
    if title := _heading(lines, at):
        return [Piece("heading", title)], at + 1
    if (end := _environment_end(lines, at)) > at:
        return [Piece("environment", _joined(lines[at:end]))], end
    # Each returns `at` itself if its kind of text does not start there, so the first that gets further wins.
    for extent in (_transcript_end, _failure_end, _commands_end, _code_end, _indented_end, _values_end):
        if (end := extent(lines, at)) > at:
            return block_pieces(_joined(lines[at:end])), end
    label = previous.text if previous and previous.kind in ("prose", "heading") else ""
    if OUTPUT_LABEL.fullmatch(label) and not _SENTENCE.match(line.text) and line.text.strip("_ ") != "No response":
        end = _until(lines, at + 1, lambda line: line.kind in ("blank", "comment") or bool(_SENTENCE.match(line.text)))
        return [Piece("output", _joined(lines[at:end]))], end
    return [Piece("prose", line.text.strip())], at + 1


def _joined(lines: list[LogicalLine]) -> str:
    return textwrap.dedent("\n".join(line.text for line in lines)).strip("\n")


def _until(lines: list[LogicalLine], at: int, stops: Callable[[LogicalLine], bool]) -> int:
    while at < len(lines) and not stops(lines[at]):
        at += 1
    return at


def _heading(lines: list[LogicalLine], at: int) -> str:
    text = lines[at].text
    if named := _FORM_HEADING.fullmatch(text):
        return named[1]
    marked = _HEADING.fullmatch(text)
    following = lines[at + 1].kind if at + 1 < len(lines) else "blank"
    is_comment = not text.lstrip().startswith("##") and following in ("code", "comment")
    return marked[1] if marked and not is_comment else ""


def _ends_section(line: LogicalLine) -> bool:
    return line.text.startswith("### ") or _FORM_HEADING.fullmatch(line.text) is not None


def _environment_end(lines: list[LogicalLine], at: int) -> int:
    if not ENVIRONMENT.match(_joined(lines[at : at + 2])):
        return at
    return _until(lines, at + 1, lambda line: _ends_section(line) or not _ENVIRONMENT_LINE.match(line.text))


def _transcript_end(lines: list[LogicalLine], at: int) -> int:
    if not PROMPT.match(lines[at].text):
        return at
    while True:
        at = _until(lines, at, lambda line: line.kind == "blank" or _ends_section(line))
        after = _until(lines, at, lambda line: line.kind != "blank")
        if after == len(lines) or not PROMPT.match(lines[after].text):
            return at
        at = after


def _failure_end(lines: list[LogicalLine], at: int) -> int:
    text = lines[at].text.strip()
    if TRACEBACK.match(text) and not text.startswith("---"):
        end = _until(lines, at + 1, lambda line: _ends_section(line) or bool(EXCEPTION.match(line.text.strip())))
        if end == len(lines) or _ends_section(lines[end]):
            return end
        return _until(lines, end, lambda line: line.kind == "blank" or _ends_section(line))
    quoted = EXCEPTION.match(text)
    is_warning = WARNING.search(text[:400]) and re.match(r"\S+:\d+: |\w*Warning: ", text)
    is_crash = CRASH.match(text) and len(text.split()) <= 6 and not _SENTENCE.match(text.replace("point", ""))
    is_output = (quoted and quoted[2] and quoted[1] != "Error") or is_warning or is_crash or LOG.match(text)
    return at + 1 if is_output else at


def _commands_end(lines: list[LogicalLine], at: int) -> int:
    first = lines[at]
    command = command_in(first.text) if first.kind not in ("code", "comment") else None
    if not command or not re.search(r"\b(?:python|pytest|torchrun|export|cat)", command):
        return at
    if heredoc := re.search(r"<<-? ?['\"]?(\w+)", command):
        return min(len(lines), _until(lines, at + 1, lambda line: line.text.strip() == heredoc[1]) + 1)
    return _until(lines, at + 1, lambda line: line.kind == "blank" or bool(_SENTENCE.match(line.text)))


def _code_end(lines: list[LogicalLine], at: int) -> int:
    if lines[at].kind not in ("code", "comment"):
        return at
    if lines[at].kind == "comment" and not any(line.kind == "code" for line in lines[at : at + 8]):
        return at
    margin = _indent(lines[at])
    end = at
    for position in range(at, len(lines)):
        line = lines[position]
        follows_code = position == end
        if line.kind == "blank":
            continue
        if _ends_section(line) or (line.kind == "comment" and not follows_code and line.text.startswith("##")):
            break
        if line.kind in ("code", "broken") or (follows_code and line.kind == "comment"):
            end = position + 1
        elif line.kind == "comment" and position - end < 12:
            continue
        elif _belongs_to_code(line, margin, follows_code):
            end = position + 1
        else:
            break
    statements = [line for line in lines[at:end] if line.kind in ("code", "broken")]
    is_script = len(statements) > 1 or any(re.search(r"\btorch\b|\w\(", line.text) for line in statements)
    return end if is_script else at


def _belongs_to_code(line: LogicalLine, margin: int, follows_code: bool) -> bool:
    if OUTPUT_LABEL.fullmatch(line.text) or EXCEPTION.match(line.text.strip()):
        return False
    if _indent(line) > margin or (margin >= 4 and _indent(line) == margin):
        return True
    text = line.text.strip()
    if re.match(r"[%!]{1,2}[a-z]|\"\"\"|'''|\.\.\.$", text):
        return True
    return follows_code and line.kind == "bare" and re.match(r"[a-z_]", text) is not None and ":" not in text[-1]


def _indent(line: LogicalLine) -> int:
    text = line.text[:200].expandtabs(4)
    return len(text) - len(text.lstrip())


def _indented_end(lines: list[LogicalLine], at: int) -> int:
    text = lines[at].text.strip()
    is_list_text = re.match(r"(?:[-*+]|\d+[.)]) ", text) or (_SENTENCE.match(text) and text.endswith((".", ":")))
    if _indent(lines[at]) < 4 or is_list_text or (at > 0 and lines[at - 1].kind != "blank"):
        return at
    return _until(lines, at, lambda line: line.kind != "blank" and _indent(line) < 4)


def _values_end(lines: list[LogicalLine], at: int) -> int:
    def is_printed(line: LogicalLine) -> bool:
        label, _, value = line.text.rpartition(": ")
        is_labelled = 0 < len(label) < 30 and value.startswith("tensor(")
        return line.kind == "value" or (is_labelled and kind_of(value) == "value")

    if re.fullmatch(r"\s*+[12](?:\.\d{1,2}){1,2}\s*+|\s*[-*+] .*", lines[at].text):
        return at  # a version, or an item of a list
    return _until(lines, at, lambda line: not is_printed(line))
