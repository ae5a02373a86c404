"""`reprobot extract`: shows what a report holds, without running any of it."""

import argparse
import json
import shlex
from collections.abc import Iterator
from dataclasses import asdict

from reprobot.reading import read
from reprobot.source import load
from reprobot_core.report import Report, Script
from reprobot_core.symptom import Symptom
from reprobot_core.text import printable, shorten

_MOST_LINES_SHOWN = 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a file of issue text, `-`, or owner/repo#123")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> int:
    report = read(load(arguments.source))
    print(json.dumps(_as_json(report)) if arguments.json else printable("\n".join(_as_lines(report))))
    return 0


def _as_json(report: Report) -> dict[str, object]:
    main = report.scripts[0] if report.scripts else None
    return {
        "status": report.status,
        "script": _text(main) if main else "",
        "repairs": main.repairs if main else [],
        "missing": [missing.what for missing in report.missing],
        "needs": [asdict(need) for need in report.needs],
        "symptom": asdict(main.symptom) if main else None,
        "version": report.version,
        "good_versions": report.good_versions,
        "package_versions": dict(report.package_versions),
        "scripts": [_script_as_json(script) for script in report.scripts],
    }


def _script_as_json(script: Script) -> dict[str, object]:
    return {
        "script": _text(script),
        "repairs": script.repairs,
        "symptom": asdict(script.symptom),
        "claims": list(map(asdict, script.claims)),
        "devices": script.devices,
        "imports": script.imports,
        "arguments": script.arguments,
        "variables": dict(script.variables),
        "files": {file.name: file.text for file in script.files},
    }


def _text(script: Script) -> str:
    return shlex.join(script.test_command) if script.test_command else script.source


def _as_lines(report: Report) -> Iterator[str]:
    yield f"Status: {report.status}"
    if report.version:
        yield f"Reported on: torch {report.version}"
    if report.good_versions:
        yield f"Said to work on: torch {', '.join(report.good_versions)}"
    for missing in report.missing:
        yield f"Missing ({missing.kind}): {missing.what}" + (f", line {missing.line}" if missing.line else "")
    for need in report.needs:
        yield f"Needs ({need.kind}): {need.what}"
    for number, script in enumerate(report.scripts, start=1):
        yield f"\nScript {number} of {len(report.scripts)}, on {' and '.join(script.devices)}"
        yield from (line for claim in script.claims for line in _symptom_lines(claim))
        yield from (f"Repair: {repair}" for repair in script.repairs)
        yield from (f"Variable: {name}={value}" for name, value in script.variables)
        yield from (f"Package: {name}" for name in script.imports)
        yield from (f"File beside it: {file.name}" for file in script.files)
        yield ""
        yield from (f"    {line}".rstrip() for line in _text(script).splitlines())


def _symptom_lines(symptom: Symptom) -> Iterator[str]:
    parts = [part for part in (symptom.kind, symptom.name, shorten(symptom.message, 120)) if part]
    yield f"Symptom: {': '.join(parts)}{' (two results disagree)' * symptom.disagreement}, from the {symptom.basis}"
    for label, lines in (("Actual", symptom.actual), ("Expected", symptom.expected)):
        yield from (f"{label}: {shorten(line, 120)}" for line in lines[:_MOST_LINES_SHOWN])
        if len(lines) > _MOST_LINES_SHOWN:
            yield f"{label}: ({len(lines) - _MOST_LINES_SHOWN} more lines)"
