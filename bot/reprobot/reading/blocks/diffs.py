"""Takes a test out of a diff that adds one."""

import ast
import re
import textwrap

from reprobot.reading.blocks.piece import Piece
from reprobot.reading.syntax.code import Code, Function


def added_test(text: str) -> Piece | None:
    """Return the lines that a diff of a Python file adds, if they hold a whole test function."""
    if not re.search(r"(?m)^(?:@@ -\d|\+\+\+ \S+\.py\b)", text):
        return None
    hunks = re.findall(r"(?m)(?:^\+(?!\+\+ ).*+\n?)++", text)
    codes = (Code(textwrap.dedent(re.sub(r"(?m)^\+", "", hunk)).strip("\n")) for hunk in hunks[:20])
    whole = [code for code in codes if code.problem is None]
    tests = [
        code
        for code in whole
        if any(isinstance(one, Function) and one.name.startswith("test") for one in code.tree.body)
    ]
    if not tests:
        return None
    imports = [code for code in whole if all(isinstance(one, ast.Import | ast.ImportFrom) for one in code.tree.body)]
    return Piece(
        "code", "\n\n".join(code.source for code in (*imports, *tests)), repairs=("took the test out of a diff",)
    )
