"""Writes the comment's folds: scripts, output and environments. `most` is the characters that each may fill."""

import shlex
from collections.abc import Iterator, Sequence

from reprobot.judging.verdict import Verdict
from reprobot.planning.defaults import Defaults
from reprobot.rendering import names
from reprobot.rendering.looked_for import looked_for
from reprobot.rendering.markdown import code, fence, fold, sentence, without_runner_paths
from reprobot.rendering.matrix import matrix
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.library import MAIN
from reprobot_core.observation import Conditions
from reprobot_core.plan import Plan
from reprobot_core.report import Script
from reprobot_core.results import Results
from reprobot_core.settings import RunnerSettings

MOST_OUTPUTS = 5
MOST_LISTED = 30


def script_fold(summary: str, script: Script, most: int, opening: Sequence[str] = ()) -> str:
    repairs = [f"- {sentence(repair, 200)}" for repair in script.repairs[:MOST_LISTED]]
    line = shlex.join([*(f"{name}={value}" for name, value in script.variables), *script.command])
    share = most // (1 + len(script.files))
    parts = [
        *opening,
        *(["Repairs:", "\n".join(repairs)] if repairs else []),
        *([fence(line, "sh", most)] if script.variables or script.command != ("python", script.name) else []),
        *([fence(script.source, "python", share)] if script.source else []),
        *(f"{code(file.name)}:\n\n{fence(file.text, 'python', share)}" for file in script.files),
    ]
    count = len(script.repairs)
    return fold(summary + (f" ({count} repair{'s' * (count > 1)})" if count else ""), "\n\n".join(parts))


def script_folds(plan: Plan, verdict: Verdict, most: int) -> Iterator[str]:
    main, *others = plan.report.scripts
    yield script_fold("Command that ran" if main.test_command else "Script that ran", main, most)
    for index, script in enumerate(others, 1):
        if any(cell.script == index for cell in plan.cells):
            opening = [matrix(plan, verdict, index), looked_for(plan, verdict.matrix.claims[index])]
            yield script_fold(f"Script {index + 1} and its results", script, most // len(others), opening)


def output_fold(verdict: Verdict, most: int) -> Iterator[str]:
    """Yield a fold with the output of one cell for each outcome, those that decide the verdict first."""
    main = verdict.matrix.history()
    change = verdict.matrix.change
    chosen: dict[str, JudgedCell] = {}
    for found in [*((change.after, change.before) if change else ()), *reversed(main), *reversed(verdict.cells)]:
        if found.run is not None and found.cell.script == 0:
            chosen.setdefault(found.outcome, found)
    by_version = {version: one.letter for one in verdict.behaviours for version in one.versions}
    letters = {one.cell: f" (behaviour {by_version[one.version]})" for one in main if one.version in by_version}
    shown = list(chosen.values())[:MOST_OUTPUTS]
    parts = []
    for found in shown:
        output = without_runner_paths(found.run.output) if found.run else ""
        reason = sentence(found.reason[:1].upper() + found.reason[1:], 300)
        place = f"**{names.place(found, verdict.subject)}**{letters.get(found.cell, '')}"
        parts.append(f"{place}: {names.OUTCOMES[found.outcome]}. {reason}.")
        parts.append(fence(output, most=min(4000, most // len(shown))) if output.strip() else "No output.")
    if parts:
        yield fold("Output", "\n\n".join(parts))


def environments_fold(plan: Plan, results: Sequence[Results], verdict: Verdict) -> Iterator[str]:
    lines = []
    for found in results:
        ran = [cell.run.conditions for cell in verdict.cells if cell.run and cell.cell.device == found.device]
        if ran:
            lines.append(f"**{found.device.upper()}**: {_machine(ran)}, in {code(found.sandbox, 40)}\n")
        for build in found.builds[:MOST_LISTED]:
            cuda = f", CUDA {build.cuda}" if build.cuda else ""
            library = f"{verdict.subject} {build.commit[:12] or build.library}, " if build.library else ""
            packages = "".join(f", {name} {version}" for name, version in build.packages)
            torch = f"torch {build.version}, Python {build.python}{cuda}, {build.source}"
            lines.append(f"- {code(library + torch + packages, 400)}")
        lines += [f"- Not enforced: {sentence(caveat, 200)}" for caveat in found.caveats[:5]]
        lines.append("")
    skipped = {
        found.reason: found
        for found in verdict.cells
        if found.outcome == "skipped" and found.cell.device not in verdict.pending
    }
    lines += [
        f"- Skipped {names.place(found, verdict.subject)}: {sentence(reason, 300)}"
        for reason, found in list(skipped.items())[:8]
    ]
    if results:
        where = "In a clone of this repository, with" if _needs_the_config(plan) else "With"
        lines += ["", f"{where} the issue's text in `issue.md`:", "", fence(_command(plan), "sh")]
        yield fold("Environments, and how to run this yourself", "\n".join(lines).strip())


def _command(plan: Plan) -> str:
    used = {cell.torch for cell in plan.cells}
    versions = [target.name for target in plan.targets if not target.python and (target.name in used or not used)]
    # In a clone, the folder itself is the default branch.
    libraries = dict.fromkeys("." if cell.library == MAIN else cell.library for cell in plan.cells)
    stated = plan.stated and " ".join([plan.stated.kind, plan.stated.text])
    flags = {
        "--torch": ",".join(versions),
        "--library": plan.library and f"{plan.library.name}=={','.join(libraries)}",
        "--device": ",".join(plan.devices),
        "--symptom": stated and stated.removeprefix("behaviour "),
        "--config": ".github/reprobot.yml" * _needs_the_config(plan),
    }
    words = (word for flag, value in flags.items() if value for word in (flag, value))
    return shlex.join(["reprobot", "triage", "issue.md", *words])


def _needs_the_config(plan: Plan) -> bool:
    """Whether the run had a package, a source of torch or a test tree that the defaults lack."""
    ours, usual = plan.settings, RunnerSettings()
    has_sources = (ours.cpu_sources, ours.cuda_sources) != (usual.cpu_sources, usual.cuda_sources)
    has_packages = not set(plan.packages) <= set(dict(Defaults().packages).values())
    has_clone = bool(plan.report.models or (plan.library and plan.library.git))
    return has_clone or has_sources or has_packages or ours.test_tree is not None


def _machine(runs: Sequence[Conditions]) -> str:
    fullest = max(runs, key=lambda conditions: (conditions.used_cuda, conditions.threads))
    threads = f", {fullest.threads} threads" if fullest.threads else ""
    return code(f"{fullest.hardware or 'unknown hardware'}{threads}", 100)
