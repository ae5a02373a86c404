"""Whether a script sets two results side by side that the report says should agree."""

import ast
import re

from reprobot.reading.code import Code, Function, calls_in, dotted
from reprobot.reading.symptoms import complaints
from reprobot.reading.versions import Versions
from reprobot.reading.wording import REFERENCE, SUSPECT, clauses

_COMPARES = re.compile(r"(?m)(?:allclose|assert_close|assertEqual|isclose|\.equal|\.same|assert_array_\w+)$")
_ABOUT_ACCURACY = re.compile(r"(?i)(?:large|big|huge|relative|absolute|max|numerical) error|accura|precis|\bgap\b")


def is_disagreement(said: str, code: Code, printed: list[str], versions: Versions) -> bool:
    if _COMPARES.search(code.mentions):
        return True
    if any(map(_measures_a_gap, (value for name, call in code.calls if name == "print" for value in call.args))):
        return True
    labels = "\n".join([*printed, *code.defined, *(code.strings - {"cpu", "cuda"})]).replace("_", " ")
    has_both_sides = bool(REFERENCE.search(labels) and SUSPECT.search(labels)) or runs_both_ways(code)
    # What differs from one version to the next does not differ within one run.
    if any(complaints.DISAGREES.search(clause) and not versions.names_any(clause) for clause in clauses(said)):
        return has_both_sides or _shows_several_values(code)
    if re.search(r"(?m)\.(?:abs|norm)$", code.mentions) and _ABOUT_ACCURACY.search(said):
        return any(isinstance(node, ast.Sub) for node in code.nodes)
    has_assert = any(isinstance(node, ast.Assert) for node in code.nodes)
    return bool(complaints.IS_WRONG.search(said)) and (has_both_sides or has_assert)


def _measures_a_gap(printed: ast.expr) -> bool:
    """As `(a - b).abs().max()` does."""
    text = ast.unparse(printed)
    return re.search(r"\(\w+ - \w+\)", text) is not None and "abs" in text and "max" in text


def runs_both_ways(code: Code) -> bool:
    """It compiles a function, and also calls it as it is."""
    compilers = ("torch.compile", "torch.jit.script", "torch.jit.trace")
    compiled = {dotted(call.args[0]) for name, call in code.calls if name in compilers and call.args}
    rebound = {
        dotted(node.targets[0])
        for node in code.nodes
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and dotted(node.value.func) in compilers
    }
    return any(name in compiled - rebound - {""} for name, _ in code.calls)


def _shows_several_values(code: Code) -> bool:
    """One `print` of one value cannot disagree with anything, whatever the report compares it with."""
    if any(isinstance(node, ast.Sub | ast.Eq | ast.NotEq | ast.Assert) for node in code.nodes):
        return True
    repeated = (node for node in code.tree.body if isinstance(node, ast.For | ast.While | Function))
    if any(dotted(call.func) == "print" for node in repeated for call in calls_in(node)):
        return True
    shown = [argument for name, call in code.calls if name == "print" for argument in call.args]
    parts = [part for value in shown for part in (value.values if isinstance(value, ast.JoinedStr) else [value])]
    return sum(not isinstance(part, ast.Constant) for part in parts) != 1
