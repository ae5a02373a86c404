"""Calls a lone entry point, or the tests, of a script that only defines them."""

import ast
import re

from reprobot.reading.syntax.activity import idle_definitions, only_prepares, required_parameters, runs_own_definitions
from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.trees import Definition, Function, dotted, walk

_ENTRY_NAMES = ("main", "repro", "reproduce", "run", "demo")
_TORCH_TEST_CASE = "from torch.testing._internal.common_utils import TestCase"
_MOST_CALLS = 20


def call_entry_point(code: Code) -> tuple[Code, list[str]]:
    if any(name.endswith(("unittest.main", "pytest.main", "run_tests")) for name, _ in code.calls):
        return code, []
    idle = idle_definitions(code)
    calls = [call for definition in idle for call in _test_calls(definition)][:_MOST_CALLS]
    if not calls and not runs_own_definitions(code):
        functions = [node for node in idle if isinstance(node, ast.FunctionDef) and _is_entry_point(node)]
        named = [function for function in functions if function.name in _ENTRY_NAMES]
        named = named or (functions if only_prepares(code) else [])
        calls = [f"{named[0].name}()"] if len(named) == 1 else []
    if not calls or runs_own_definitions(code, only_calls=True):
        return code, []
    calls = list(dict.fromkeys(calls))
    setup = [_TORCH_TEST_CASE] if any("(TestCase()" in call for call in calls) else []
    source = "\n".join([code.source.rstrip("\n"), "", "", *setup, *calls])
    return Code(source), [f"added the call `{call.splitlines()[-1].strip()}`" for call in calls]


def _is_entry_point(function: ast.FunctionDef) -> bool:
    # `get_inputs` and its like make values for a call that the report does not show.
    is_factory = function.name.lower().startswith(("get", "make", "create", "build", "load", "my_model"))
    return not required_parameters(function) and not is_factory


def _test_calls(definition: Definition) -> list[str]:
    if isinstance(definition, ast.ClassDef):
        return _method_calls(definition)
    if not isinstance(definition, ast.FunctionDef) or not definition.name.startswith("test"):
        return []
    parameters = required_parameters(definition)
    if grid := _parameter_grid(definition):
        return _call_over(grid, definition.name, parameters)
    if parameters != ["self"]:
        return [] if parameters else [f"{definition.name}()"]
    # A class that the test defines has a `self` of its own.
    inner = {node for one in walk(definition) if isinstance(one, ast.ClassDef) for node in walk(one)}
    on_self = {name for node in walk(definition) if node not in inner and (name := dotted(node)).startswith("self.")}
    if not all(name.startswith("self.assert") for name in on_self):
        return []
    return [f"{definition.name}({'TestCase()' if on_self else 'None'})"]


def _method_calls(case: ast.ClassDef) -> list[str]:
    tests = [node for node in case.body if isinstance(node, Function) and node.name.startswith("test")]
    names = [test.name for test in tests if required_parameters(test) == ["self"]]
    if any(dotted(base).endswith("TestCase") for base in case.bases):
        # `debug` runs the set-up and the test, and lets a failure through.
        return [f'{case.name}("{name}").debug()' for name in names]
    return [f"{case.name}().{name}()" for name in names] if case.name.startswith("Test") and not case.bases else []


def _parameter_grid(function: Function) -> list[tuple[list[str], str]]:
    """Return the names and the values of each `pytest.mark.parametrize`."""
    marks = [node for node in function.decorator_list if isinstance(node, ast.Call) and len(node.args) == 2]
    return [
        (re.findall(r"[A-Za-z_]\w*", ast.unparse(mark.args[0])), ast.unparse(mark.args[1]))
        for mark in marks
        if dotted(mark.func) == "pytest.mark.parametrize"
    ]


def _call_over(grid: list[tuple[list[str], str]], name: str, parameters: list[str]) -> list[str]:
    if {one for names, _ in grid for one in names} != set(parameters):
        return []  # it takes a fixture
    lines = [*(f"for {', '.join(names)} in {values}:" for names, values in grid), f"{name}({', '.join(parameters)})"]
    return ["\n".join("    " * depth + line for depth, line in enumerate(lines))]
