"""Rules for the source that import-linter cannot state."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def nodes_in(*folders, **options):
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    assert paths
    return [node for path in paths for node in ast.walk(ast.parse(path.read_text(), **options))]


def test_the_harness_runs_on_python_3_8_with_only_what_an_environment_has():
    nodes = nodes_in("runner/reprobot_harness", feature_version=(3, 8))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    packages = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    assert packages <= {"reprobot_harness", "pytest", "torch", "numpy"}


def test_no_two_classes_share_a_name():
    names = Counter(node.name for node in nodes_in("core", "bot", "runner") if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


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
