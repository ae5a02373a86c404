"""Who may import whom."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
TORCH = {"torch", "numpy"}


def imports(folder):
    files = sorted((ROOT / folder).rglob("*.py"))
    assert files
    for path in files:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name.partition(".")[0]) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield path, node.module.partition(".")[0]


def outside(folder):
    return {name for _, name in imports(folder)} - sys.stdlib_module_names


def test_the_core_is_pure():
    assert outside("core") <= {"reprobot_core", "packaging", "pydantic"}
    assert not {name for _, name in imports("core")} & {"os", "subprocess", "socket", "time", "pathlib", "urllib"}


def test_the_harness_stands_alone_on_python_3_8():
    assert outside("runner/reprobot_harness") <= {"reprobot_harness", "pytest", *TORCH}
    for path in (ROOT / "runner/reprobot_harness").rglob("*.py"):
        ast.parse(path.read_text(), feature_version=(3, 8))


def test_the_runner_knows_neither_the_bot_nor_github_nor_torch():
    assert not outside("runner/reprobot_runner") & {"reprobot", "github"}
    # The probe is never imported: an environment's own interpreter runs it.
    assert {path.name for path, name in imports("runner/reprobot_runner") if name in TORCH} <= {"probe.py"}


def test_only_local_commands_of_the_bot_reach_the_runner():
    assert not outside("bot") & {"reprobot_harness", "docker", "rattler", *TORCH}
    assert {path.parent.name for path, name in imports("bot") if name == "reprobot_runner"} == {"cli"}


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("reprobot.cli.extract", {"pydantic", "rich", "github", "requests", "reprobot_runner"}),
        ("reprobot.cli.triage", {"rich", "github", "docker", "rattler"}),
    ],
)
def test_a_command_loads_only_what_it_needs(module, heavy):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not heavy & set(loaded)
