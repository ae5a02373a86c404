"""Finds the names and modules that a script uses and the report does not give."""

import ast
import re

from reprobot.reading.syntax.activity import idle_definitions, top_level_work
from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.trees import dotted, first_line
from reprobot_core.report import Missing
from reprobot_core.symptom import Symptom

_OWN_MODULE = re.compile(
    r"\..*|my_?\w*|your_?\w*|our_\w+|custom_\w+|models?|utils?|helpers?|config|configs|dataset|data|src|lib|nets?"
    r"|networks?|modules?|layers|train|trainer|main|common|core|loss|losses|foo|bar|\w+_(?:utils|model|net)"
    r"|models?_\w+|modeling_\w+|[a-z]|[A-Z]\w*(?:Net|Model)\w*|(?:other|second)_\w+|\w+_(?:file|module)"
)


def undefined_names(code: Code, symptom: Symptom) -> list[Missing]:
    # What a function that is never called lacks does not matter, as long as the script does something else.
    idle = [node for node in idle_definitions(code) if not node.decorator_list] if top_level_work(code) else []
    unreached = {line for node in idle for line in range(first_line(node) + 1, (node.end_lineno or 0) + 1)}
    first_uses: dict[str, int] = {}
    for line, name in code.undefined_uses:
        is_the_bug = symptom.name in ("NameError", "UnboundLocalError") and f"'{name}'" in symptom.message
        if line not in unreached and not is_the_bug:
            first_uses.setdefault(name, line)
    return [Missing("name", name, line) for name, line in first_uses.items()]


def is_own_module(name: str) -> bool:
    """Whether a module's name is one that people give their own files, and not a package's."""
    return _OWN_MODULE.fullmatch(name) is not None


def own_modules(packages: dict[str, int]) -> list[Missing]:
    return [Missing("module", name, line) for name, line in packages.items() if is_own_module(name)]


def unpassed_arguments(code: Code, arguments: tuple[str, ...]) -> list[Missing]:
    """Return the items of `sys.argv` that the script reads unchecked, and that the report does not pass."""
    counts_them = any(name == "len" and dotted(call.args[0]).endswith("argv") for name, call in code.calls if call.args)
    if counts_them or "subprocess" in code.modules or any(isinstance(node, ast.Try) for node in code.nodes):
        return []
    reads = (node for node in code.nodes if isinstance(node, ast.Subscript) and dotted(node.value) == "sys.argv")
    indexed = ((node, node.slice.value) for node in reads if isinstance(node.slice, ast.Constant))
    unpassed = (node for node, index in indexed if isinstance(index, int) and index > len(arguments))
    return [Missing("name", ast.unparse(node), node.lineno) for node in unpassed]
