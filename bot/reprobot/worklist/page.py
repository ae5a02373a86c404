"""Writes `index.html` and `issues.json`, reading one row at a time."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from reprobot.worklist.arrangement import Arrangement, arrange
from reprobot.worklist.evidence import evidence_of, quoting
from reprobot.worklist.rows import Row
from reprobot.worklist.saved import SavedRows, replacing
from reprobot.worklist.strips import strip_of
from reprobot_core.text import shorten

_UNITS = ((730, 365, "year"), (60, 30, "month"), (1, 1, "day"))


@dataclass(frozen=True)
class Worklist:
    # The repository or the folder.
    title: str
    saved: SavedRows
    # The key of each issue's saved row, by the name.
    keys: Mapping[str, str]
    # What stands before a name: "#" if the names are issue numbers.
    prefix: str = ""
    # Sentences for the top of the page, such as that it lacks some issues.
    notes: Sequence[str] = ()

    def rows(self) -> Iterator[tuple[str, Row]]:
        return ((name, row) for name, key in self.keys.items() if (row := self.saved.row(key)))


def write_page(worklist: Worklist, folder: Path, now: datetime) -> None:
    arrangement = arrange(worklist.rows())
    style, script = _asset("page.css"), _asset("page.js")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"strip": strip_of, "shorten": shorten, "quoting": quoting, "age": partial(_age, now=now)}
    parts = environment.from_string(_asset("page.html")).generate(
        worklist=worklist,
        arrangement=arrangement,
        evidence_of=evidence_of,
        now=now,
        style=style,
        script=script,
        policy=_policy(style, script),
    )
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / "index.html") as file:
        file.writelines(parts)
    with replacing(folder / "issues.json") as file:
        file.writelines(_as_json(worklist, arrangement))


def _as_json(worklist: Worklist, arrangement: Arrangement) -> Iterator[str]:
    yield "["
    for index, (name, row) in enumerate(worklist.rows()):
        answer = {"name": name, "verdict": row.verdict, "duplicates": arrangement.duplicates.of(name)}
        details = row.model_dump(mode="json", include={"title", "url", "causes", "labels", "decision"})
        yield f"{',' * bool(index)}\n{json.dumps(answer | details | {'versions': dict(row.versions)})}"
    yield "\n]\n"


def _policy(style: str, script: str) -> str:
    """Return a content security policy that allows this style and this script, and nothing else."""
    style_hash, script_hash = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (style, script)
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types packed-rows"
    )


def _age(opened: datetime, now: datetime) -> str:
    days = (now - opened).days
    for least, length, unit in _UNITS:
        if days >= least:
            return f"{days // length} {unit}{'s' * (days // length > 1)}"
    return "today"


def _asset(name: str) -> str:
    return files("reprobot.worklist").joinpath(name).read_text(encoding="utf-8")
