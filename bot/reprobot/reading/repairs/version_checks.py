"""Takes out a script's check that it runs on the reporter's version, which would stop it on every other."""

import ast

from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.trees import dotted, used_by, walk


def drop_version_checks(code: Code) -> tuple[Code, list[str]]:
    """Comment out each top-level assert about `torch.__version__` that has its lines to itself."""
    checks = [node for node in code.tree.body if isinstance(node, ast.Assert) and _is_about_the_version(node.test)]
    lines = {line for node in checks for line in range(node.lineno, (node.end_lineno or 0) + 1)}
    if not lines or any(";" in code.lines[line - 1] for line in lines):
        return code, []
    return code.commented_out(lines), ["left out the check of torch's version"]


def _is_about_the_version(test: ast.expr) -> bool:
    return used_by(test) == {"torch"} and any(dotted(node) == "torch.__version__" for node in walk(test))
