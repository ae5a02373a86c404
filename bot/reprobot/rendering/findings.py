"""Writes a sentence for each thing that the other settings and the investigations showed, or that was not tried."""

from collections.abc import Iterator, Sequence

from reprobot.judging.reduction import smaller_script
from reprobot.judging.verdict import Verdict
from reprobot.rendering import names
from reprobot.rendering.markdown import listed, sentence
from reprobot.rendering.measurements import profiled
from reprobot.rendering.numerics import numerics
from reprobot_core.judged_cells import JudgedCell, source_of
from reprobot_core.plan import Plan
from reprobot_core.results import Results
from reprobot_core.versions import is_version, public
from reprobot_core.vocabulary import Cause, Investigation

_CAUSES: dict[Cause, str] = {
    "inductor": "Only Inductor is affected; `aot_eager` is clean.",
    "aot-autograd": "It comes in with AOTAutograd: `aot_eager` shows it and the `eager` backend is clean.",
    "dynamo": "It comes in with Dynamo: even the `eager` backend shows it, and it is gone with compile off.",
    "dynamic-shapes": "It is gone with static shapes: `dynamic=False`, and no `mark_dynamic`.",
    "torchscript": "It is gone with TorchScript's fuser off.",
    "tf32": "It depends on TF32.",
    "cuda-only": "It shows on CUDA and not on the CPU.",
    "cpu-only": "It shows on the CPU and not on CUDA.",
}
_INVESTIGATIONS: dict[Investigation, str] = {
    "repeat": "Repeating the deciding cells",
    "ladder": "Trying the compiler's layers",
    "numerics": "The float64 check",
    "bisect": "Bisection",
    "reduce": "Shrinking the script",
    "culprit": "The search for the compiler's step at fault",
    "stack": "Taking the stack of the crash",
    "test": "Writing a regression test",
    "patch": "Testing the patch",
}
_CARRY_ON = {"bisect": " (`/bisect` carries on from here)."}


def findings(plan: Plan, verdict: Verdict) -> Iterator[str]:
    # Once the difference is excused, the layer or device that rounds differently is beside the point.
    if verdict.name != "expected-numerics":
        yield from (_CAUSES[cause] for cause in verdict.causes if cause in _CAUSES)
    yield from numerics(verdict)
    yield from profiled(verdict.matrix)
    showing = verdict.matrix.showing
    if showing and (last := showing[-1]).shown and last.run and (source := source_of(last.shown, last.run)):
        yield f"On {_version(verdict, last)} it shows in {sentence(source, 60)}."
    if flaky := [found for found in showing if found.flaky]:
        last = flaky[-1]
        yield f"It is flaky: {last.hits} of {last.runs} runs on {_version(verdict, last)} show it."
    if any(verdict.matrix.outcome_with(found, tweak="fallback-random") == "clean" for found in showing):
        yield "It is gone with `fallback_random=True`: Inductor draws other random numbers than eager does."
    if verdict.name in ("fixed", "inconclusive"):
        for index in range(1, len(plan.report.scripts)):
            decided = [found for found in verdict.matrix.history(index) if found.outcome in ("reproduced", "clean")]
            if decided and decided[-1].outcome == "reproduced":
                yield f"**Script {index + 1} still shows its symptom** on {_version(verdict, decided[-1])}."


def _version(verdict: Verdict, found: JudgedCell) -> str:
    return f"{verdict.subject} {names.version(found.version)}"


def shrunk(plan: Plan, results: Sequence[Results], verdict: Verdict) -> Iterator[str]:
    if reduction := smaller_script(plan, results, verdict):
        before, after = (len(source.splitlines()) for source in (plan.report.scripts[0].source, reduction.source))
        yield f"The script shrinks from {before} lines to {after}; see below."


def reservations(plan: Plan, results: Sequence[Results], verdict: Verdict) -> Iterator[str]:
    """Yield what a reader must know before trusting the verdict, such as versions that were not tried."""
    main = verdict.matrix.history() or [found for found in verdict.cells if found.cell.script == 0]
    if tried := {name for found in main if found.runs for name in (found.version, found.cell.target)}:
        yield from _untried(plan, tried)
    for device in plan.devices:
        failed = [found for found in verdict.cells if found.cell.device == device and found.outcome == "error"]
        if failed and verdict.name != "error":
            yield f"Some {device.upper()} cells did not run: {sentence(failed[-1].reason)}"
    for found in results:
        if cut := next((result.problem for result in found.cells if result.problem and result.runs), None):
            yield f"Some {found.device.upper()} cells had fewer runs than planned: {sentence(cut.reason)}"
        for name, reason in dict(found.abandoned).items():
            yield f"{_INVESTIGATIONS[name]} did not finish: {sentence(reason)}" + _CARRY_ON.get(name, "")


def _untried(plan: Plan, tried: set[str]) -> Iterator[str]:
    reported = public(plan.report.version)
    untried = []
    if reported and not any(version == reported or version.startswith(f"{reported}.") for version in tried):
        untried.append(f"the reporter's version ({names.version(reported)})")
    if is_version(plan.latest) and plan.latest not in tried and plan.latest != reported:
        untried.append(f"the latest release ({plan.latest})")
    if untried:
        yield f"Not tried: {listed(untried)}."
