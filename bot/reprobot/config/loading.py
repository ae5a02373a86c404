"""Parses the bytes of a config file into a `Config`."""

from pathlib import Path

import yaml
from pydantic import ValidationError
from yaml.reader import Reader, ReaderError

from reprobot.config.mistakes import Place, explain
from reprobot.config.model import Config
from reprobot_core.errors import Fault

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


def load(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Fault(f"Cannot read the config {path}: {error.strerror}", "Check the path.") from None
    return parse(data, str(path))


def parse(data: bytes, name: str) -> Config:
    """Return the config in `data`. Errors call the file `name`."""
    lines: dict[Place, int] = {}
    try:
        text = Reader(data).prefix(len(data)).removesuffix("\0")
        # Text copied off a web page has no-break spaces, which YAML would take as part of a key.
        root = yaml.compose(text.replace("\u00a0", " "), yaml.SafeLoader)
        values = _values(root, (), lines, name) if root else None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Fault(
            f"{name}, line {line}: this is not valid YAML ({error.problem})",
            "Indent with spaces, and put quotes around a value that holds `: ` or ` #`.",
        ) from None
    except ReaderError as error:
        if error.encoding == "unicode":
            raise Fault(f"{name} is not valid YAML", "Remove control characters, and save the file as UTF-8.") from None
        line = data.count(b"\n", 0, error.position) + 1
        raise Fault(f"{name}, line {line}: this is not UTF-8", "Save the file as UTF-8.") from None
    except RecursionError:
        raise Fault(f"{name} is not valid YAML", "Remove aliases that hold themselves.") from None
    try:
        return Config.model_validate({} if values is None else values)
    except ValidationError as error:
        raise explain(error, name, lines) from None


def _values(node: yaml.Node, place: Place, lines: dict[Place, int], name: str) -> object:
    """Return a node's values with scalars as text, so that `2.10` is not 2.1 and `off` is not false."""
    lines.setdefault(place, node.start_mark.line + 1)
    if isinstance(node, yaml.SequenceNode):
        return [_values(item, (*place, index), lines, name) for index, item in enumerate(node.value)]
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag == _NULL else node.value
    own: dict[str, object] = {}
    merged: dict[str, object] = {}
    for key_node, value_node in node.value:
        key, line = str(key_node.value), key_node.start_mark.line + 1
        if key in own:
            raise Fault(f"{name}, line {line}: `{key}` is given twice", "Keep one of the two.")
        lines[(*place, key)] = line
        value = _values(value_node, (*place, key), lines, name)
        if key_node.tag == _MERGE and isinstance(value, dict):
            merged = value
        else:
            own[key] = value
    return merged | own
