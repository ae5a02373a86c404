"""A transcript goes on after an error and a script does not, so the statement that matters must stay reachable."""

import ast
import re

from reprobot.reading.code import Code

# Put before each statement that a transcript answers with an error.
RAISES = "# In the report, this fails:"
_SAYS_IT_RAISES = re.compile(r"(?i)(?:(?:eager|cpu|ok|correctly)\W+){0,2}(?:raises|throws|errors|\w+Error)\b")


def failing_lines(code: Code) -> list[int]:
    return [line + 1 for line in code.comments if code.lines[line - 1] == RAISES]


def skip_failed_statements(code: Code, keep_last: bool) -> tuple[Code, list[str]]:
    failing = failing_lines(code)
    skipped = set(failing[:-1] if keep_last else [*failing, *_controls(code)])
    statements = [statement for statement in code.tree.body[:-1] if statement.lineno in skipped]
    if not statements:
        return code, []
    lines = list(code.lines)
    for statement in statements:
        if statement.lineno in failing:
            lines[statement.lineno - 2] = "# Left out, because it fails before the statement that matters:"
        for at in range(statement.lineno - 1, statement.end_lineno or 0):
            lines[at] = f"# {lines[at]}"
    return Code("\n".join(lines)), ["left out a statement that fails before the one that matters"]


def _controls(code: Code) -> list[int]:
    """Calls whose comment says that they raise, in a report about something else than that."""
    calls = (node for node in code.tree.body if isinstance(node, ast.Expr))
    return [node.lineno for node in calls if _SAYS_IT_RAISES.match(code.comments.get(node.end_lineno or 0, ""))]
