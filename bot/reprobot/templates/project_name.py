"""Finds the name of the distribution that a repository builds, without running any of its code."""

import ast
import configparser
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress

_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?")


def project_name(read: Callable[[str], bytes | None]) -> str:
    """Return the name from the first of the usual files that gives one, or "". `read` returns a file, if it exists."""
    for file, parse in (("pyproject.toml", _in_pyproject), ("setup.cfg", _in_setup_cfg), ("setup.py", _in_setup_py)):
        # A file that its own tools would refuse names nothing.
        with suppress(ValueError, SyntaxError, configparser.Error):
            name = parse(read(file) or b"")
            if isinstance(name, str) and _NAME.fullmatch(name):
                return name
    return ""


def _in_pyproject(data: bytes) -> object:
    tables = tomllib.loads(data.decode("utf-8-sig"))
    return tables.get("project", {}).get("name") or tables.get("tool", {}).get("poetry", {}).get("name")


def _in_setup_cfg(data: bytes) -> object:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(data.decode("utf-8-sig"))
    return parser.get("metadata", "name", fallback="")


def _in_setup_py(data: bytes) -> object:
    nodes = list(ast.walk(ast.parse(data)))
    assigned = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    calls = (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"))
    value = next((word.value for call in calls for word in call.keywords if word.arg == "name"), None)
    value = assigned.get(value.id) if isinstance(value, ast.Name) else value
    # As in `os.getenv("PACKAGE_NAME", "torchvision")`.
    if isinstance(value, ast.Call) and ast.unparse(value.func).endswith(("getenv", "environ.get")):
        value = next(iter(value.args[1:]), None)
    return value.value if isinstance(value, ast.Constant) else None
