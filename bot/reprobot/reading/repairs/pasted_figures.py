"""Comments out printed lines that were pasted into the script and happen to be valid Python."""

import ast

from reprobot.reading.syntax.code import Code


def comment_out_pasted_figures(code: Code) -> tuple[Code, list[str]]:
    """Return the script without lines such as `step: 3 = usage(rss=9)`. No real annotation is a number."""
    assignments = (node for node in code.tree.body if isinstance(node, ast.AnnAssign) and node.value)
    pasted = {node.lineno for node in assignments if _is_number(node.annotation) and node.lineno == node.end_lineno}
    if not pasted:
        return code, []
    return code.commented_out(pasted), ["commented out pasted output"]


def _is_number(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)
