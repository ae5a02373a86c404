"""`reprobot triage`: reads, runs and judges one report, and prints the comment."""

import argparse
import json
import os
from dataclasses import asdict
from pathlib import Path

from reprobot.cli import local
from reprobot.cli.progress import show_comment
from reprobot.judging.follow_ups import confirmed_step, confirmed_test, judge_patch
from reprobot.judging.judge import judge
from reprobot.judging.nightlies import files_at_fault, nightly_commits
from reprobot.judging.sides import side_of
from reprobot.judging.verdict import Verdict
from reprobot.planning.options import Options
from reprobot.planning.patches import Diff
from reprobot.rendering.comment import CommentExtras, render
from reprobot.source import read_text
from reprobot_core.errors import Fault
from reprobot_core.follow_ups import CommitRange
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.plan import Plan
from reprobot_core.results import Results


def configure(parser: argparse.ArgumentParser) -> None:
    local.configure(parser)
    parser.add_argument("--repeat", type=local.count(1000), metavar="N", help="run each cell N times")
    parser.add_argument("--patch", type=Path, metavar="FILE", help="a diff to test as a fix")


def run(arguments: argparse.Namespace) -> int:
    diff = Diff(read_text(arguments.patch)) if arguments.patch else None
    config, plan = local.prepare(arguments, Options(repeat=arguments.repeat, diff=diff))
    results = local.execute(plan)
    verdict = judge(plan, results)
    stated, letters = plan.stated, [found.letter for found in verdict.behaviours]
    if stated and stated.kind == "behaviour" and len(stated.text) == 1 and letters and stated.text not in letters:
        raise Fault(f"There is no behaviour {stated.text}", f"On these versions there is only {', '.join(letters)}.")
    comment = render(plan, results, verdict, CommentExtras(commits=_commits(plan, results, verdict)))
    if not arguments.json:
        show_comment(comment or "This is not a runtime bug report, so the bot would stay silent.")
        return 0
    judged, test = judge_patch(plan, results, verdict), confirmed_test(results, verdict)
    step = confirmed_step(plan, results, verdict)
    follow_ups = {
        "patch": judged.answer if judged else None,
        "culprit": asdict(step[0]) if step else None,
        "regression_test": test[0] if test else None,
    }
    print(json.dumps({**answer(verdict, comment), **follow_ups, "labels": config.labels_for(verdict)}))
    return 0


def _commits(plan: Plan, results: list[Results], verdict: Verdict) -> CommitRange | None:
    if not (nightlies := nightly_commits(results, verdict)):
        return None
    # Imported late: PyGithub is slow to load, and few runs need it.
    from reprobot.github.transport import Transport
    from reprobot.github.upstream import commit_range

    return commit_range(Transport.from_environment(os.environ), nightlies, files_at_fault(plan, results, verdict))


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
