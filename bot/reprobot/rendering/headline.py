"""The verdict in one sentence."""

from reprobot.judging.judge import contradicts_report
from reprobot.judging.matrix import history
from reprobot.judging.verdict import JudgedCell, Verdict
from reprobot.rendering import names
from reprobot.rendering.markdown import code, listed
from reprobot_core.plan import Plan
from reprobot_core.versions import Change, is_release, last_change, order

_COMPARE = "https://github.com/pytorch/pytorch/compare"


def headline(plan: Plan, verdict: Verdict) -> str:
    main = history(verdict.cells)
    turn = last_change([(found, found.outcome) for found in main])
    showing = [found for found in main if found.outcome == "reproduced"]
    if verdict.name in ("regression", "fixed") and turn:
        return _change(plan, verdict, turn)
    if verdict.name == "expected-numerics":
        return "**Expected numerics: the difference shows, and it is within floating-point error.**"
    if verdict.name == "reproduced" and showing:
        return f"**Reproduced on torch {_versions(showing)}.**"
    if verdict.name == "reproduced":
        return _under_a_setting(verdict, main)
    if verdict.name == "not-reproduced":
        return f"**Not reproduced on torch {_versions([found for found in main if found.outcome == 'clean'])}.**"
    if verdict.name == "error":
        reason = next(found.reason for found in main if found.outcome == "error")
        return f"**reprobot could not run this.** That says nothing about the report. {code(reason, 600)}"
    return _inconclusive(plan, verdict, main, turn)


def _versions(cells: list[JudgedCell]) -> str:
    versions = list(dict.fromkeys(names.version(found.version) for found in cells))
    return listed(versions) if len(versions) <= 3 else f"{versions[0]} to {versions[-1]}"


def _under_a_setting(verdict: Verdict, main: list[JudgedCell]) -> str:
    showing = [found for found in verdict.cells if found.cell.script == 0 and found.outcome == "reproduced"]
    setting = names.setting(showing[-1].cell)
    alike = [found for found in showing if names.setting(found.cell) == setting]
    only = alike == showing and bool(main) and all(found.outcome == "clean" for found in main)
    return f"**Reproduced{', but only' * only} on torch {_versions(alike)}, {setting}.**"


def _change(plan: Plan, verdict: Verdict, turn: Change[JudgedCell]) -> str:
    before, after = names.version(turn.before.version), names.version(turn.after.version)
    link = f"; [what changed]({_COMPARE}/v{before}...v{after})" if is_release(before) and is_release(after) else ""
    between = [name for name in plan.releases if order(before) < order(name) < order(after)]
    if verdict.name == "regression":
        claim = f"came in after torch {before}, by {after}" if between else f"first seen in torch {after}"
        return f"**Regression: {claim}** ({before} is clean{link})."
    claim = f"gone by torch {after}" if between or not plan.releases else f"gone in torch {after}"
    return f"**Fixed: {claim}** (last seen in {before}{link})."


def _inconclusive(plan: Plan, verdict: Verdict, main: list[JudgedCell], turn: Change[JudgedCell] | None) -> str:
    device = plan.report.scripts[0].device
    if device in verdict.pending:
        return f"**No verdict yet: it has still to run on {device.upper()}.**"
    if turn and contradicts_report(plan, turn.after):
        return (
            f"**Inconclusive:** it shows on torch {names.version(turn.before.version)} and not on "
            f"{names.version(turn.after.version)}, yet the report names {names.version(plan.report.version)}."
        )
    if not main:
        return f"**Inconclusive:** it was written for {device.upper()}, which this run did not include."
    undecided = [found for found in main if found.outcome != "clean"]
    found = ([found for found in undecided if found.outcome != "skipped"] or undecided)[-1]
    return f"**Inconclusive.** On torch {names.version(found.version)}: {code(found.reason, 300)}"
