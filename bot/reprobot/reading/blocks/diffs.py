"""Takes a test out of a diff that adds one."""

import ast
import re
import textwrap

from reprobot.reading.blocks.piece import Piece
from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.trees import Function


def added_test(text: str) -> Piece | None:
    """Return the lines that a diff of a Python file adds, if they hold a whole test function."""
    if not re.search(r"(?m)^(?:@@ -\d|\+\+\+ \S+\.py\b)", text):
        return None
    hunks = re.findall(r"(?m)(?:^\+(?!\+\+ ).*+\n?)++", text)
    codes = (Code(textwrap.dedent(re.sub(r"(?m)^\+", "", hunk)).strip("\n")) for hunk in hunks[:20])
    whole = [code for code in codes if code.problem is None]
    tests = [code for code in whole if any(map(_is_test, code.tree.body))]
    if not tests:
        return None
    imports = [code for code in whole if all(isinstance(one, ast.Import | ast.ImportFrom) for one in code.tree.body)]
    source = "\n\n".join(code.source for code in (*imports, *tests))
    return Piece("code", source, repairs=("took the test out of a diff",))


def _is_test(statement: ast.stmt) -> bool:
    return isinstance(statement, Function) and statement.name.startswith("test")
