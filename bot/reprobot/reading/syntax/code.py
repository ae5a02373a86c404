"""Parses untrusted Python source within limits, and never runs it."""

import ast
import re
import sys
import warnings
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from pyflakes import messages
from pyflakes.checker import Checker

from reprobot.reading.limits import (
    MOST_BRACKETS,
    MOST_DIGITS,
    MOST_FIELDS,
    MOST_NESTING,
    MOST_SCRIPT_CHARACTERS,
    PastLimit,
)

if TYPE_CHECKING:
    from reprobot.reading.syntax.new_syntax import Translation

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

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
_GRAMMAR = (3, 11)
_OLDEST_MINOR = 8
# LibCST takes longer to load than a whole `extract`, so it only gets text that has a sign of newer syntax.
_NEW_STATEMENT = re.compile(
    r"\b(?:def|class) ++\w++ *+\[|(?:^|[;:])[ \t]*+type ++\w++ *+[=\[]|^[ \t]*+except\b[^:(\n]*,", re.MULTILINE
)
_STRING_PREFIX = re.compile(r"""(?i)(?<![\w'"\\])r?([ft])r?(?=['"])""")
_NEW_IN_A_FIELD = re.compile(r"\{[^{}\\#]*+[\\#]|\}[^{}\\]*+\\[^{}]*+\}")
_MISPLACED = (
    messages.ReturnOutsideFunction,
    messages.YieldOutsideFunction,
    messages.BreakOutsideLoop,
    messages.ContinueOutsideLoop,
)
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
            return ast.parse(source, feature_version=_GRAMMAR)
    except SyntaxError as error:
        newer = _translated(source)
        if isinstance(newer, SyntaxError):
            # If LibCST got further, `ast` stopped at new syntax and not at the mistake.
            raise (newer if (newer.lineno or 0) > (error.lineno or 0) else error) from None
        if newer is None:
            raise
        return newer.tree


def _translated(source: str) -> "Translation | SyntaxError | None":
    if not (_NEW_STATEMENT.search(source) or _may_hold_new_string(source)):
        return None
    from reprobot.reading.syntax.new_syntax import translate

    with warnings.catch_warnings(action="ignore"):
        return translate(source)


def _may_hold_new_string(source: str) -> bool:
    """Whether there is a t-string, or an f-string that Python 3.11 would cut short or refuse."""
    for prefix in _STRING_PREFIX.finditer(source):
        string = TOKEN.match(source, prefix.end())
        if prefix[1] in "tT" or string is None:
            return True
        if string[0].count("{") != string[0].count("}") or _NEW_IN_A_FIELD.search(string[0]):
            return True
    return False


def _has_grammar(source: str, minor: int) -> bool:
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
        level = _children(level)
        if not level:
            break
    return bool(level)


def walk(root: ast.AST) -> list[ast.AST]:
    """Return the nodes as `ast.walk` does, less Load and Store, three times as fast: the reader's time goes here."""
    nodes, level = [], [root]
    while level:
        nodes += level
        level = _children(level)
    return nodes


def _children(nodes: list[ast.AST]) -> list[ast.AST]:
    children: list[ast.AST] = []
    for node in nodes:
        if type(node) is ast.Name or type(node) is ast.Constant:
            continue
        for name in node._fields:
            value = getattr(node, name, None)
            if type(value) is list:
                children += [item for item in value if isinstance(item, ast.AST)]
            elif name != "ctx" and isinstance(value, ast.AST):
                children.append(value)
    return children


def dotted(node: ast.AST) -> str:
    """Return an expression's dotted name: `torch.nn.Linear` for that expression, and `.sum` for `f(x).sum`."""
    if isinstance(node, ast.Name):
        return node.id
    return f"{dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else ""


def last_name(node: ast.AST) -> str:
    return dotted(node).rpartition(".")[2]


def calls_in(node: ast.AST) -> Iterator[ast.Call]:
    return (child for child in walk(node) if isinstance(child, ast.Call))


def bound_by(statement: ast.stmt) -> set[str]:
    """Return the names that a top-level statement gives a value."""
    names: set[str] = set()
    pending: list[ast.AST] = [statement]
    while pending:
        node = pending.pop()
        if isinstance(node, Definition):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, ast.comprehension):
            pending.extend(ast.iter_child_nodes(node))
    return names


def used_by(node: ast.AST) -> set[str]:
    return {child.id for child in walk(node) if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Load)}


@dataclass(frozen=True)
class Code:
    """Source, and facts about it that are worked out once. If it does not parse, its tree is empty."""

    source: str

    @cached_property
    def _parsed(self) -> ast.Module | SyntaxProblem:
        parsed = parse(self.source)
        if isinstance(parsed, SyntaxProblem) and parsed.past_limit:
            raise PastLimit(parsed.message)
        return parsed

    @cached_property
    def tree(self) -> ast.Module:
        return self._parsed if isinstance(self._parsed, ast.Module) else ast.Module([], [])

    @cached_property
    def problem(self) -> SyntaxProblem | None:
        if isinstance(self._parsed, SyntaxProblem):
            return self._parsed
        misplaced = (flake for flake in self._flakes if isinstance(flake, _MISPLACED))
        return next((SyntaxProblem(flake.message, flake.lineno) for flake in misplaced), None)

    @cached_property
    def oldest_python(self) -> str:
        """Return the oldest Python that has its syntax, such as "3.12"; empty if every Python has it, or none."""
        if not self.tree.body:
            return ""
        if self._translation and self._translation.minor:
            return f"3.{self._translation.minor}"
        minors = range(_OLDEST_MINOR, _GRAMMAR[1] + 1)
        # What only LibCST could parse is newer than the grammar, even if we cannot name the construct.
        minor = next((minor for minor in minors if _has_grammar(self.source, minor)), minors.stop)
        return f"3.{minor}" if minor > _OLDEST_MINOR else ""

    @cached_property
    def _translation(self) -> "Translation | None":
        if not self.tree.body:
            return None
        # From 3.12 on, `ast` takes the new f-strings whichever grammar it is asked for.
        may_be_old = sys.version_info < (3, 12) or not _may_hold_new_string(self.source)
        if may_be_old and _has_grammar(self.source, _GRAMMAR[1]):
            return None
        found = _translated(self.source)
        return None if isinstance(found, SyntaxError) else found

    @cached_property
    def lines(self) -> list[str]:
        return self.source.split("\n")

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return walk(self.tree)

    @cached_property
    def calls(self) -> list[tuple[str, ast.Call]]:
        return [(dotted(node.func), node) for node in self.nodes if isinstance(node, ast.Call)]

    @cached_property
    def mentions(self) -> str:
        """Return every dotted name in it, one to a line, for patterns that comments and strings must not match."""
        names = {dotted(node) for node in self.nodes if isinstance(node, ast.Name | ast.Attribute)}
        return "\n".join(sorted(names | set(self.modules)))

    @cached_property
    def strings(self) -> set[str]:
        return {node.value for node in self.nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}

    @cached_property
    def vocabulary(self) -> set[str]:
        """Return the words in its string literals, in lower case."""
        return {word.lower() for text in self.strings for word in re.findall(r"[A-Za-z_]\w{0,40}", text)}

    @cached_property
    def prints(self) -> bool:
        return any(name.rpartition(".")[2] in ("print", "pprint", "print_readable", "info") for name, _ in self.calls)

    @cached_property
    def asserts(self) -> bool:
        """Whether it has an `assert`, or calls a function that asserts."""
        calls_one = any(name.rpartition(".")[2].startswith("assert") for name, _ in self.calls)
        return calls_one or any(isinstance(node, ast.Assert) for node in self.nodes)

    @cached_property
    def imported(self) -> set[str]:
        """Return the names that its imports bind."""
        return {name for node in self.nodes if isinstance(node, ast.Import | ast.ImportFrom) for name in bound_by(node)}

    @cached_property
    def modules(self) -> dict[str, int]:
        """Return what it imports, as full dotted names, each with its line."""
        found: dict[str, int] = {}
        for node in self.nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{'.' * node.level}{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
                found.update((prefix + alias.name, node.lineno) for alias in node.names)
        return found

    @cached_property
    def defined(self) -> set[str]:
        return {name for statement in self.tree.body for name in bound_by(statement)}

    @cached_property
    def used(self) -> set[str]:
        return {node.id for node in self.nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}

    @cached_property
    def undefined_uses(self) -> list[tuple[int, str]]:
        flakes = (flake for flake in self._flakes if isinstance(flake, messages.UndefinedName))
        return sorted((flake.lineno, flake.message_args[0]) for flake in flakes)

    @cached_property
    def undefined(self) -> set[str]:
        return {name for _, name in self.undefined_uses}

    @cached_property
    def comments(self) -> dict[int, str]:
        found, line = {}, 1
        for token in TOKEN.findall(self.source):
            if token.startswith("#"):
                found[line] = token.lstrip("#").strip()
            line += token.count("\n")
        return found

    @cached_property
    def _flakes(self) -> list[messages.Message]:
        known = self._translation.type_parameters if _NEW_STATEMENT.search(self.source) and self._translation else ()
        # An annotation in quotes is never evaluated, and pyflakes would parse it without our limits.
        with warnings.catch_warnings(action="ignore"):
            return list(_Checker(self.tree, builtins=known, withDoctest=False).messages)

    def commented_out(self, numbers: Container[int]) -> "Code":
        """Return the code with these lines as comments, so that the others keep their numbers."""
        return Code("\n".join(f"# {line}" if at in numbers else line for at, line in enumerate(self.lines, 1)))

    def text_of(self, statement: ast.stmt) -> str:
        return "\n".join(self.lines[first_line(statement) - 1 : statement.end_lineno])


def first_line(statement: ast.stmt) -> int:
    decorators = statement.decorator_list if isinstance(statement, Definition) else []
    return min([statement.lineno, *(decorator.lineno for decorator in decorators)])


class _Checker(Checker):  # type: ignore[misc]
    def handleStringAnnotation(self, *arguments: object) -> None:
        return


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
