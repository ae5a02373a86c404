"""Reads the versions of packages from bug templates' fields and from lists such as `pip list` and `collect_env`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

NUMBER = r"\d{1,4}\.\d{1,3}(?:\.\d{1,3})?(?:\.?(?:a|b|rc|dev|post)\d{0,8})?(?:\+[\w.]{0,40}\w)?"

ENVIRONMENT_HEADING = re.compile(r"(?i)version|environment|system|platform|desktop")

# What people and templates call a distribution, where that is not its name.
ALIASES = {
    "pytorch": "torch",
    "pyg": "torch-geometric",
    "pytorch-geometric": "torch-geometric",
    "pl": "pytorch-lightning",
    "torch-metrics": "torchmetrics",
    "torch-vision": "torchvision",
    "sklearn": "scikit-learn",
    "pil": "pillow",
}

_NAME = r"[A-Za-z][\w.-]{0,60}"
# Bullets, comment signs, table borders and `collect_env`'s tags.
_MARKS = r"[\s#>*+|`-]{0,20}+(?:\[(?:pip3?|conda|uv)\] )?"
_LISTED = re.compile(
    rf"{_MARKS}({_NAME})[`*]{{0,3}}(?: ?===? ?|=| ?: *+| *+\| *+| ++(?:-+ )?)[`*'\"]{{0,3}}v?({NUMBER})(?![\w.])"
)
_FIELD = re.compile(
    rf"(?i){_MARKS}(?:version of (?P<after>{_NAME})|(?P<before>[\w`*&/,. -]{{1,60}}?)[ .]_{{0,2}}versions?_{{0,2}})"
    r"[ *`]{0,4}[:=|](?P<value>.*)"
)
_VALUE = re.compile(rf"(?<![\w.+])[vV]?({NUMBER})(?:\.x)?(?!\w|\.\d)")
# A template's hint, such as "(e.g., 1.0)", stands between the label and the colon.
_HINT = re.compile(r" ?(?:\([^()\n]{0,200}\)|\[[^\[\]\n]{0,200}\])(?=[ *`]{0,4}:)|[(\[]e\.g\.[^)\]\n]{0,80}[)\]]")
_PIP_SHOW = re.compile(rf"(?m)^\s*+Name: ({_NAME})\n\s*+Version: ({NUMBER})")
_LIST_HEADER = re.compile(r"(?m)^\s*+(?:Package ++Version|# Name ++Version|Copy-and-paste the text below)")
_ENTRY = re.compile(r"[\s#>*-]{0,20}+[^:\n]{1,120}:(?: .*)?")
_LONGEST_LINE = 300


class StatedVersion(NamedTuple):
    package: str
    version: str
    # A template asked for it by name. A list names whatever happens to be installed.
    is_field: bool = False


def package_name(label: str) -> str:
    """Return the distribution that a label such as "PyTorch Geometric" or `torch_geometric` stands for."""
    name = re.sub(r"[-_. ]+", "-", label.strip(" `*").lower())
    return ALIASES.get(name, name)


def stated_versions(text: str) -> list[StatedVersion]:
    """Return each version that a field or a list in the text gives, in their order."""
    shown = [StatedVersion(package_name(name), version) for name, version in _PIP_SHOW.findall(text)]
    return [*(found for line in text.split("\n") for found in versions_in_line(line)), *shown]


def versions_in_line(line: str) -> list[StatedVersion]:
    line = _HINT.sub("", line[:_LONGEST_LINE])
    if field := _FIELD.match(line):
        return list(_in_field(field["after"] or field["before"], field["value"]))
    listed = _LISTED.match(line)
    return [StatedVersion(package_name(listed[1]), listed[2])] if listed else []


def _in_field(label: str, value: str) -> Iterator[StatedVersion]:
    names = [package_name(name) for name in re.split(r"[&/,]| and ", label) if name.strip(" `*")]
    numbers = _VALUE.findall(value)
    if "python" in names and len(names) > 1:
        # People answer "Python & PyTorch" in either order, or give only one. No torch begins with a 3.
        pythons = [number for number in numbers if number.startswith("3.")]
        yield from (StatedVersion("python", number, True) for number in pythons[:1])
        names.remove("python")
        numbers = [number for number in numbers if number not in pythons]
    yield from (StatedVersion(name, number, True) for name, number in zip(names, numbers, strict=False))


def is_version_list(text: str, *, under_environment: bool) -> bool:
    """Return whether a block lists versions. Away from an environment section it takes a tool's header to tell."""
    if _LIST_HEADER.search(text) or _PIP_SHOW.search(text):
        return "Traceback" not in text
    lines = [line[:_LONGEST_LINE] for line in text.split("\n") if line.strip()]
    if (
        not under_environment
        or not any(map(versions_in_line, lines))
        or re.search(r"(?m)^\s*+import |^Traceback", text)
    ):
        return False
    return 2 * sum(bool(versions_in_line(line) or _ENTRY.fullmatch(line)) for line in lines) > len(lines)
