"""Parses untrusted Python source within limits, and never runs it."""

import ast
import re
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reprobot.reading.limits import MOST_BRACKETS, MOST_DIGITS, MOST_FIELDS, MOST_NESTING, MOST_SCRIPT_CHARACTERS
from reprobot.reading.syntax.trees import children_of

if TYPE_CHECKING:
    from reprobot.reading.syntax.new_syntax import Translation


# Atomic groups, here and elsewhere, because possessive ones go wrong before Python 3.11.5.
# Strings, comments, brackets and line ends. Unlike `tokenize`, it also gets through text that is not Python.
TOKEN = re.compile(
    r"""\\.|\#[^\n]*+|[][(){}\n]"""
    r'''|"""(?>(?:[^"\\]++|\\.|"(?!""))*)"""|"(?>(?:[^"\\\n]++|\\.)*)"'''
    r"""|'''(?>(?:[^'\\]++|\\.|'(?!''))*)'''|'(?>(?:[^'\\\n]++|\\.)*)'""",
    re.DOTALL,
)
# Python parses these, and then refuses to write them in decimal.
_ENDLESS_NUMBER = re.compile(rf"(?i)\b0[xob][\da-f_]{{{MOST_DIGITS + 1}}}")
# Whatever Python the bot runs on, trees are those of this one. Newer syntax is translated into it.
GRAMMAR = (3, 11)
# LibCST takes longer to load than a whole `extract`, so it only gets text that has a sign of newer syntax.
NEW_STATEMENT = re.compile(
    r"\b(?:def|class) ++\w++ *+\[|(?:^|[;:])[ \t]*+type ++\w++ *+[=\[]|^[ \t]*+except\b[^:(\n]*,", re.MULTILINE
)
_STRING_PREFIX = re.compile(r"""(?i)(?<![\w'"\\])r?([ft])r?(?=['"])""")
_NEW_IN_A_FIELD = re.compile(r"\{[^{}\\#]*+[\\#]|\}[^{}\\]*+\\[^{}]*+\}")
_TOO_DEEP = (
    f"at most {MOST_BRACKETS} open brackets, {MOST_NESTING} levels of nesting and {MOST_FIELDS} braces in a string"
)


@dataclass(frozen=True)
class SyntaxProblem:
    message: str
    line: int = 0
    past_limit: bool = False


def parse(source: str) -> ast.Module | SyntaxProblem:
    """Return the tree of source in the syntax of any Python from 3.8 to 3.14, or what is wrong with it."""
    if len(source) > MOST_SCRIPT_CHARACTERS:
        return SyntaxProblem(f"a script of at most {MOST_SCRIPT_CHARACTERS:,} characters", past_limit=True)
    if _ENDLESS_NUMBER.search(source):
        return SyntaxProblem(f"numbers of at most {MOST_DIGITS:,} digits", past_limit=True)
    if _too_many_brackets(source):
        return SyntaxProblem(_TOO_DEEP, past_limit=True)
    try:
        tree = _tree(source)
    except SyntaxError as error:
        return SyntaxProblem(error.msg, error.lineno or 0)
    except ValueError as error:
        return SyntaxProblem(str(error))
    except (RecursionError, MemoryError):
        return SyntaxProblem(_TOO_DEEP, past_limit=True)
    return SyntaxProblem(_TOO_DEEP, past_limit=True) if len(source) > MOST_NESTING and _too_deep(tree) else tree


def _tree(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, feature_version=GRAMMAR)
    except SyntaxError as error:
        newer = translated(source)
        if isinstance(newer, SyntaxError):
            # If LibCST got further, `ast` stopped at new syntax and not at the mistake.
            raise (newer if (newer.lineno or 0) > (error.lineno or 0) else error) from None
        if newer is None:
            raise
        return newer.tree


def translated(source: str) -> "Translation | SyntaxError | None":
    if not (NEW_STATEMENT.search(source) or may_hold_new_string(source)):
        return None
    from reprobot.reading.syntax.new_syntax import translate

    with warnings.catch_warnings(action="ignore"):
        return translate(source)


def may_hold_new_string(source: str) -> bool:
    """Whether there is a t-string, or an f-string that Python 3.11 would cut short or refuse."""
    for prefix in _STRING_PREFIX.finditer(source):
        string = TOKEN.match(source, prefix.end())
        if prefix[1] in "tT" or string is None:
            return True
        if string[0].count("{") != string[0].count("}") or _NEW_IN_A_FIELD.search(string[0]):
            return True
    return False


def has_grammar(source: str, minor: int) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source, feature_version=(3, minor))
    except SyntaxError:
        return False
    return True


def parses(source: str) -> bool:
    return isinstance(parse(source), ast.Module)


def _too_many_brackets(source: str) -> bool:
    if sum(map(source.count, "([{")) <= MOST_BRACKETS:
        return False
    depth = 0
    for token in TOKEN.findall(source):
        depth = max(0, depth + (token in "([{") - (token in ")]}"))
        # Python 3.11 parses an f-string in time that grows with the square of its fields.
        if depth > MOST_BRACKETS or token.count("{") > MOST_FIELDS:
            return True
    return False


def _too_deep(tree: ast.AST) -> bool:
    level = [tree]
    for _ in range(MOST_NESTING):
        level = children_of(level)
        if not level:
            break
    return bool(level)


def split_logically(text: str) -> list[str]:
    # A bracket that is never closed must not swallow the rest, so line ends count until a closing bracket drops them.
    ends: list[int] = []
    opened: list[int] = []
    for token in TOKEN.finditer(text):
        if token[0] == "\n":
            ends.append(token.start())
        elif token[0] in "([{":
            opened.append(len(ends))
        elif token[0] in ")]}" and opened:
            del ends[opened.pop() :]
    return [text[start + 1 : end] for start, end in zip([-1, *ends], [*ends, len(text)], strict=True)]
