"""Wraps a statement that is shown to fail in `try`, since a transcript goes on after an error and a script does not."""

import ast
import re
import textwrap

from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.trees import bound_by

# Put before each statement that a transcript answers with an error.
RAISES = "# In the report, this fails:"
_SAYS_IT_RAISES = re.compile(
    r"(?i)\W*(?:(?:eager|cpu|ok|correctly)\W+){0,2}(?:raises|throws|(?:raise |throw )?errors?|fails|\w+Error)\b"
    r"(?! (?:if|when|unless)\b)"
)
_HANDLER = 'except Exception as error:\n    print(f"{type(error).__name__}: {error}")'


def failing_lines(code: Code) -> list[int]:
    return [line + 1 for line in code.comments if code.lines[line - 1].strip() == RAISES]


def catch_failed_statements(code: Code) -> tuple[Code, list[str]]:
    """Let the script go on after each statement, other than its last, that the report shows or says to raise."""
    failing = failing_lines(code)
    commented = {line for line, comment in code.comments.items() if _SAYS_IT_RAISES.match(comment)}
    # An error in a comment of its own belongs to the statement above it, as its output would.
    commented |= {
        line - 1 for line in commented if code.lines[line - 1].startswith("#") and "Error" in code.comments[line]
    }
    chosen = [
        node
        for node in code.tree.body[:-1]
        if node.lineno in failing or (node.end_lineno in commented and _leaves_nothing_behind(node, code))
    ]
    lines = list(code.lines)
    for node in sorted(chosen, key=lambda node: -node.lineno):
        start = node.lineno - 1 - (node.lineno in failing)
        block = textwrap.indent("\n".join(lines[start : node.end_lineno]), "    ")
        lines[start : node.end_lineno] = ["try:", block, _HANDLER]
    wrapped = Code("\n".join(lines))
    # Indenting would change a string that spans lines.
    is_safe = chosen and wrapped.problem is None and code.strings <= wrapped.strings
    return (wrapped, ["let it go on after a statement that fails, as a session does"]) if is_safe else (code, [])


def _leaves_nothing_behind(node: ast.stmt, code: Code) -> bool:
    """Whether the rest of the script can do without this statement."""
    return isinstance(node, ast.Expr) or (isinstance(node, ast.Assign) and not bound_by(node) & code.used)
