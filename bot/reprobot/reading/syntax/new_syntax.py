"""Parses the syntax of Python 3.12 to 3.14 into the `ast` nodes of Python 3.11.

LibCST finds each new construct. It is overwritten in a copy of the source with older syntax of the same length, so
every statement keeps its line and columns. The tree is for asking questions of: the script itself runs as written.
"""

import ast
import re
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

import libcst as cst
from libcst.metadata import ByteSpanPositionProvider, MetadataWrapper

# LibCST's parser recurses without a limit, and a stack overflow would kill the process. This much holds the deepest
# script that the reader's size limit lets through. Only the part that is used takes up memory.
_STACK_BYTES = 512 << 20

_Interpolated = cst.FormattedString | cst.TemplatedString
_Field = cst.FormattedStringExpression | cst.TemplatedStringExpression
_Text = cst.FormattedStringText | cst.TemplatedStringText


@dataclass(frozen=True)
class Translation:
    tree: ast.Module
    # The oldest Python 3 minor version that has all the new syntax found; 0 if there is none.
    minor: int
    # The tree has no place for these, though the code may use them.
    type_parameters: frozenset[str]


@lru_cache(maxsize=32)
def translate(source: str) -> Translation | SyntaxError | None:
    """Return the source's tree, or its first mistake, or None if LibCST cannot tell."""
    usual = threading.stack_size(_STACK_BYTES)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(_translate, source).result()
    finally:
        threading.stack_size(usual)


def _translate(source: str) -> Translation | SyntaxError | None:
    try:
        module = cst.parse_module(f"{source}\n")
        if module.code != f"{source}\n":
            return None
        translator = _Translator(source)
        MetadataWrapper(module, unsafe_skip_copy=True).visit(translator)
        return Translation(translator.tree(), translator.minor, frozenset(translator.type_parameters))
    except cst.ParserSyntaxError as error:
        message = re.sub(r"^\w+ error: | at byte range.*", "", error.message)
        return SyntaxError(message, ("", error.raw_line, error.raw_column, ""))
    except (cst.CSTLogicError, cst.CSTValidationError, SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class _Translator(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (ByteSpanPositionProvider,)

    def __init__(self, source: str) -> None:
        self.minor = 0
        self.type_parameters: set[str] = set()
        self._source = source.encode()
        self._older = bytearray(self._source)
        # By the offset of the `[]` that stands in for each.
        self._strings: dict[int, ast.expr] = {}
        self._aliases: set[int] = set()
        # The indexes of lines that only the brackets around type parameters joined to the next.
        self._continued: set[int] = set()
        self._concatenated: set[cst.CSTNode] = set()

    def tree(self) -> ast.Module:
        lines = self._older.decode().split("\n")
        text = "\n".join(f"{line}\\" if index in self._continued else line for index, line in enumerate(lines))
        tree = ast.parse(text, feature_version=(3, 11))
        _Restorer(bytes(self._older), 0, self._strings, self._aliases).visit(tree)
        return ast.fix_missing_locations(tree)

    def leave_TypeParam(self, original_node: cst.TypeParam) -> None:
        self.type_parameters.add(original_node.param.name.value)
        self._needs(13 if original_node.default else 12)

    def leave_TypeParameters(self, original_node: cst.TypeParameters) -> None:
        start, end = self._span(original_node)
        self._overwrite(start, end)
        self._continued.update(range(self._source.count(b"\n", 0, start), self._source.count(b"\n", 0, end)))

    def leave_TypeAlias(self, original_node: cst.TypeAlias) -> None:
        self._needs(12)
        start = self._span(original_node)[0]
        self._overwrite(start, self._span(original_node.name)[1], original_node.name.value.encode())
        self._aliases.add(start)

    def leave_ExceptHandler(self, original_node: cst.ExceptHandler | cst.ExceptStarHandler) -> None:
        caught = original_node.type
        if isinstance(caught, cst.Tuple) and not caught.lpar:
            self._needs(14)
            # `except A, B:` becomes `except A| B:`, since there is no room for brackets.
            for element in caught.elements:
                if isinstance(element.comma, cst.Comma):
                    at = self._span(element.comma)[0]
                    self._older[at] = ord(" " if element is caught.elements[-1] else "|")

    def leave_ExceptStarHandler(self, original_node: cst.ExceptStarHandler) -> None:
        self.leave_ExceptHandler(original_node)

    def visit_ConcatenatedString(self, node: cst.ConcatenatedString) -> None:
        self._concatenated |= {node.left, node.right}

    def on_leave(self, original_node: cst.CSTNode) -> None:
        super().on_leave(original_node)
        if isinstance(original_node, _Interpolated | cst.ConcatenatedString):
            self._replace_string(original_node)

    def _replace_string(self, node: cst.BaseString) -> None:
        if node in self._concatenated:
            return
        literals = _literals(node)
        minor = max(self._minor_of(literal) for literal in literals)
        if not minor:
            return
        self._needs(minor)
        values: list[ast.expr] = []
        for literal in literals:
            if isinstance(literal, _Interpolated):
                values += self._values(literal.parts, literal)
            elif isinstance(literal, cst.SimpleString):
                values.append(ast.Constant(literal.evaluated_value))
        start, end = self._span(node)
        self._strings[start] = _writable(ast.JoinedStr(values))
        self._overwrite(start, end - 1, b"[")
        self._older[end - 1] = ord("]")

    def _minor_of(self, literal: cst.BaseString) -> int:
        """Return the Python minor version that a string needs, or 0 if 3.11 has its syntax."""
        if isinstance(literal, cst.TemplatedString):
            return 14
        if not isinstance(literal, cst.FormattedString):
            return 0
        fields = [part for part in literal.parts if isinstance(part, cst.FormattedStringExpression)]
        return 12 if any(self._is_new(field, literal.end.encode()) for field in fields) else 0

    def _is_new(self, field: cst.FormattedStringExpression, quote: bytes) -> bool:
        """Before 3.12, a field held no backslash, comment or closing quote, and no line end between single quotes."""
        start, end = self._span(field)
        end = self._span(field.format_spec[0])[0] if field.format_spec else end
        text = self._source[start:end]
        outside_strings = re.sub(rb"'[^']*+'|\"[^\"]*+\"", b"", text)
        return (
            b"\\" in text
            or quote in text
            or (len(quote) == 1 and b"\n" in text)
            or b"#" in outside_strings
            or text != self._older[start:end]  # it holds a new string itself
            or any(isinstance(part, type(field)) and self._is_new(part, quote) for part in field.format_spec or ())
        )

    def _values(self, parts: Sequence[cst.CSTNode], literal: _Interpolated) -> list[ast.expr]:
        values: list[ast.expr] = []
        for part in parts:
            if isinstance(part, _Text):
                values += _unescaped(part.value, literal)
            elif isinstance(part, _Field):
                start, end = self._span(part.expression)
                if part.equal:
                    values.append(ast.Constant(f"{self._source[start:end].decode()}="))
                conversion = part.conversion or ("r" if part.equal and not part.format_spec else "")
                spec = ast.JoinedStr(self._values(part.format_spec, literal)) if part.format_spec else None
                values.append(
                    ast.FormattedValue(self._expression(start, end), ord(conversion) if conversion else -1, spec)
                )
        return values

    def _expression(self, start: int, end: int) -> ast.expr:
        text = b"(" + bytes(self._older[start:end]) + b")"
        tree = ast.parse(text.decode(), mode="eval", feature_version=(3, 11))
        # Strings inside it already have their final lines, so they go in after the others have moved.
        first = self._source.count(b"\n", 0, start)
        _Restorer(text, start - 1, self._strings, set(), first).visit(ast.increment_lineno(tree, first))
        return tree.body

    def _needs(self, minor: int) -> None:
        self.minor = max(self.minor, minor)

    def _span(self, node: cst.CSTNode) -> tuple[int, int]:
        span = self.get_metadata(ByteSpanPositionProvider, node)
        return span.start, span.start + span.length

    def _overwrite(self, start: int, end: int, text: bytes = b"") -> None:
        """Put `text` and then spaces there, and keep the line ends."""
        self._older[start:end] = text + re.sub(rb"[^\n]", b" ", self._source[start + len(text) : end])


class _Restorer(ast.NodeTransformer):
    """Puts the translated strings in place of their stand-ins, and makes the values of type aliases lazy."""

    def __init__(self, text: bytes, offset: int, strings: dict[int, ast.expr], aliases: set[int], skipped: int = 0):
        self._line_starts = [offset, *(offset + found.end() for found in re.finditer(rb"\n", text))]
        self._strings, self._aliases, self._skipped = strings, aliases, skipped

    def visit_List(self, node: ast.List) -> ast.AST:
        string = self._strings.get(self._offset(node))
        return ast.copy_location(string, node) if string else self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if self._offset(node) in self._aliases:
            node.value = ast.Lambda(ast.arguments([], [], None, [], [], None, []), node.value)
        return node

    def _offset(self, node: ast.expr | ast.stmt) -> int:
        return self._line_starts[node.lineno - 1 - self._skipped] + node.col_offset


def _literals(node: cst.BaseString) -> list[cst.BaseString]:
    return [node.left, *_literals(node.right)] if isinstance(node, cst.ConcatenatedString) else [node]


def _unescaped(text: str, literal: _Interpolated) -> list[ast.expr]:
    """Return the constant that a segment of text between fields stands for."""
    prefix = "rf" if "r" in literal.start.lower() else "f"
    # The field at the end keeps a last quote or backslash in the text from touching the closing quote.
    parsed = ast.parse(f"{prefix}{literal.end}{text}{{0}}{literal.end}", mode="eval").body
    values = parsed.values if isinstance(parsed, ast.JoinedStr) else []
    return [ast.Constant(value.value) for value in values if isinstance(value, ast.Constant)]


def _writable(string: ast.JoinedStr) -> ast.expr:
    """Return the string in a form that `ast.unparse` takes: on 3.11 it refuses a backslash in a field."""
    try:
        ast.unparse(string)
    except ValueError:
        text = "".join(str(value.value) if isinstance(value, ast.Constant) else "{}" for value in string.values)
        fields = [value.value for value in string.values if isinstance(value, ast.FormattedValue)]
        return ast.Call(ast.Attribute(ast.Constant(text), "format", ast.Load()), fields, [])
    return string
