"""Calls a lone entry point, or the tests, of a script that only defines them."""

import ast

from reprobot.reading.code import Code, Definition, Function, dotted
from reprobot.reading.scripts.activity import idle_definitions, required_parameters, runs_own_definitions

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
        named = [function for function in functions if function.name in _ENTRY_NAMES] or functions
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
    if _needs_pytest(definition):
        return ['if __name__ == "__main__":\n    pytest.main([__file__, "-x", "-s", "-p", "no:cacheprovider"])']
    parameters = required_parameters(definition)
    if parameters != ["self"]:
        return [] if parameters else [f"{definition.name}()"]
    on_self = {name for node in ast.walk(definition) if (name := dotted(node)).startswith("self.")}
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


def _needs_pytest(function: Function) -> bool:
    decorators = (node.func if isinstance(node, ast.Call) else node for node in function.decorator_list)
    return any(dotted(decorator) == "pytest.mark.parametrize" for decorator in decorators)
