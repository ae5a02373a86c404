"""Says what is wrong in a config: the file, the line, the key, and the nearest thing that is valid."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from reprobot.config.model import Config
from reprobot.config.section import Section
from reprobot_core.errors import Fault
from reprobot_core.text import shorten

Place = tuple[str | int, ...]

_SHAPES = {
    "bool": "true or false",
    "int": "a whole number, without a unit",
    "string_type": "one value",
    "dict": "a block of `key: value` lines",
    "model": "a block of `key: value` lines",
}


def explain(error: ValidationError, name: str, lines: Mapping[Place, int]) -> Fault:
    # A later format explains every other problem, and a mistyped key explains the key that is missing.
    problem = min(error.errors(), key=lambda one: (one["loc"] != ("version",), one["type"] != "extra_forbidden"))
    place = tuple(part for part in problem["loc"] if part != "[key]")
    line = next((lines[place[:end]] for end in range(len(place), 0, -1) if place[:end] in lines), 0)
    cause, remedy = _describe(problem, place)
    return Fault(f"{name}, line {line}: {cause}" if line else f"{name}: {cause}", remedy)


def _describe(problem: ErrorDetails, place: Place) -> tuple[str, str]:
    key = f"`{_dotted(place)}`" if place else "the config"
    given, kind, context = shorten(str(problem["input"]), 60), problem["type"], problem.get("ctx", {})
    if place == ("version",):
        return f"`version` is `{given}`, and this reprobot reads version 1", "Write `version: 1`, or update reprobot."
    if kind == "extra_forbidden":
        return f"{key} is not a key", _nearest_key(place)
    if kind == "missing":
        return f"{key} is missing", "Add it."
    if kind == "literal_error":
        wrong = f"{key} is not a key" if problem["loc"][-1] == "[key]" else f"{key} cannot be `{given}`"
        return wrong, _nearest(given, re.findall(r"'([^']*)'", context["expected"]))
    if kind in ("greater_than_equal", "less_than_equal"):
        return f"{key} cannot be `{given}`", f"The nearest valid value is {context.get('ge', context.get('le'))}."
    if kind == "value_error" and isinstance(problem["input"], dict):
        return f"{key} {context['error']}", "docs/configuration.md has an example."
    shape = next((shape for start, shape in _SHAPES.items() if kind.startswith(start)), "")
    remedy = f"It {context['error']}" if kind == "value_error" else f"It should be {shape}" if shape else problem["msg"]
    return f"{key} cannot be `{given}`", f"{remedy}."


def _nearest_key(place: Place) -> str:
    *parents, last = (part for part in place if isinstance(part, str))
    every = list(keys())
    beside = [key[-1] for key in every if list(key[:-1]) == parents]
    elsewhere = [key for key in every if key[-1] == last]
    if elsewhere and not difflib.get_close_matches(last, beside, cutoff=0.8):
        return f"Did you mean `{_dotted(elsewhere[0])}`? Check the indentation."
    return _nearest(last, beside)


def _nearest(given: str, valid: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(given.lower(), valid, n=1, cutoff=0)[0]
    return f"The nearest is `{nearest}`, out of: {', '.join(valid)}."


def keys(annotation: Any = Config, place: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Yield the path of every valid key."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        for field in annotation.model_fields.values():
            key = (*place, str(field.alias))
            yield key
            yield from keys(field.annotation, key)
    for argument in get_args(annotation):
        yield from keys(argument, place)


def _dotted(place: Place) -> str:
    return shorten(".".join(part for part in place if isinstance(part, str)), 80)
