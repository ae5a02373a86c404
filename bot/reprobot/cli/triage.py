"""`reprobot triage`: reads, runs and judges one report, and prints the comment."""

import argparse
import json
from dataclasses import asdict

from reprobot.cli import local
from reprobot.cli.progress import show_comment
from reprobot.judging.judge import judge
from reprobot.judging.sides import side_of
from reprobot.judging.verdict import Verdict
from reprobot.planning.options import Options
from reprobot.rendering.comment import render
from reprobot_core.errors import Fault
from reprobot_core.judged_cells import JudgedCell


def configure(parser: argparse.ArgumentParser) -> None:
    local.configure(parser)
    parser.add_argument("--repeat", type=local.count(1000), metavar="N", help="run each cell N times")


def run(arguments: argparse.Namespace) -> int:
    config, plan = local.prepare(arguments, Options(repeat=arguments.repeat))
    results = local.execute(plan)
    verdict = judge(plan, results)
    stated, letters = plan.stated, [found.letter for found in verdict.behaviours]
    if stated and stated.kind == "behaviour" and len(stated.text) == 1 and letters and stated.text not in letters:
        raise Fault(f"There is no behaviour {stated.text}", f"On these versions there is only {', '.join(letters)}.")
    comment = render(plan, results, verdict)
    if not arguments.json:
        show_comment(comment or "This is not a runtime bug report, so the bot would stay silent.")
        return 0
    print(json.dumps({**answer(verdict, comment), "labels": config.labels_for(verdict)}))
    return 0


def answer(verdict: Verdict, comment: str) -> dict[str, object]:
    """Return the verdict as `--json` prints it, without the labels."""
    commits = verdict.commits
    return {
        "verdict": verdict.name,
        "causes": verdict.causes,
        "side": side_of(verdict),
        "commit": commits.after.name if commits and commits.after.position == commits.before.position + 1 else None,
        "missing": [missing.what for missing in verdict.missing],
        "comment": comment,
        "symptom": next(map(asdict, verdict.matrix.claims), None),
        "behaviours": list(map(asdict, verdict.behaviours)),
        "cells": [_as_json(found) for found in verdict.cells if not _is_experiment(found)],
        "experiments": [_as_json(found) for found in verdict.cells if _is_experiment(found)],
    }


def _is_experiment(found: JudgedCell) -> bool:
    return found.cell.tweak != "none" or bool(found.cell.commit)


def _as_json(found: JudgedCell) -> dict[str, object]:
    had = found.run.conditions if found.run else None
    return {
        **asdict(found.cell),
        "torch": found.torch or found.version,
        "library": found.cell.library or None,
        "outcome": found.outcome,
        "reason": found.reason,
        "runs": found.runs,
        "hits": found.hits,
        "conditions": had
        and {name: getattr(had, name) for name in ("hardware", "threads", "tf32_matmul", "tf32_conv", "backends")},
    }
