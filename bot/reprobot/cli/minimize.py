"""`reprobot minimize`: finds the smallest script that still shows a report's symptom."""

import argparse
import json
import sys
from dataclasses import replace

from reprobot.cli import local
from reprobot.judging.judge import judge
from reprobot.judging.reduction import smaller_script
from reprobot.planning.options import Options
from reprobot_core.errors import Fault
from reprobot_core.text import printable

configure = local.configure


def run(arguments: argparse.Namespace) -> int:
    _, plan = local.prepare(arguments, Options(requested=("reduce",)))
    if not plan.cells:
        raise Fault(f"This report cannot run: it is {plan.report.status}", "`reprobot triage` says why.")
    plan = replace(plan, investigations=("repeat",))
    results = local.execute(plan)
    verdict = judge(plan, results)
    reduction = smaller_script(plan, results, verdict)
    reasons = [reason for found in results for name, reason in found.abandoned if name == "reduce"]
    if reduction is None and (reasons or verdict.name not in ("reproduced", "regression", "fixed")):
        raise Fault(
            f"The script was not shrunk; its verdict is {verdict.name}",
            " ".join(reasons) or "`reprobot triage` says why.",
        )
    original = plan.report.scripts[0].source
    source = reduction.source if reduction else original
    print(json.dumps({"script": source, "original": original}) if arguments.json else printable(source).rstrip("\n"))
    before, after = (len(text.splitlines()) for text in (original, source))
    summary = f"Shrunk from {before} lines to {after}" if reduction else f"None of its {before} lines could be removed"
    print(
        f"{summary}; it shows the symptom on {verdict.subject} {verdict.matrix.showing[-1].version}."
        if verdict.matrix.showing
        else f"{summary}.",
        file=sys.stderr,
    )
    return 0
