"""The parts of the comment that lead towards a fix: the step at fault, the stack, a patch's effect and a test."""

import re
from collections.abc import Iterator, Sequence

from reprobot.judging.follow_ups import confirmed_step, confirmed_test, judge_patch, stacks_of
from reprobot.judging.verdict import Verdict
from reprobot.rendering import names
from reprobot.rendering.markdown import code, fence, fold, sentence
from reprobot_core.plan import Plan
from reprobot_core.results import Results
from reprobot_core.versions import is_release

_SOURCE = "https://github.com/pytorch/pytorch/blob"
_TORCH_FRAME = re.compile(r"(torch(?:/\w+){1,12}\.py):(\d{1,6}):(.+)", re.ASCII)
# These frames only raise, or pass a call on.
_PLUMBING = re.compile(r"torch/(?:_dynamo/(?:exc|eval_frame)|_ops|nn/modules/module|utils/_contextlib)\.py")
_STEPS = {"lowering": "the lowering of", "decomposition": "the decomposition of", "pass": "the graph pass"}
_PATCH_ANSWERS = {
    "fixes": "fixes it",
    "no-effect": "has no effect",
    "other-error": "leads to something else",
    "not-applicable": "could not be tested",
}
_MOST_FRAMES = 8


def patch_answer(plan: Plan, results: Sequence[Results], verdict: Verdict) -> Iterator[str]:
    judged, patch = judge_patch(plan, results, verdict), plan.patch
    if judged and patch:
        name = f"Pull request #{patch.pull_request} at {code(patch.commit[:12])}" if patch.commit else "The patch"
        where = f" on {_subject(plan)} {names.version(judged.version)}" if judged.version else ""
        yield f"**{name} {_PATCH_ANSWERS[judged.answer]}**{where}: {sentence(judged.reason, 300)}."


def place_of_the_fault(plan: Plan, results: Sequence[Results], verdict: Verdict) -> Iterator[str]:
    """Yield a sentence on the compiler's step at fault, and one on the innermost frame in torch."""
    if verdict.name == "expected-numerics":
        return
    if found := confirmed_step(plan, results, verdict):
        step, version = found
        what = f"{_STEPS[step.kind]} {code(step.name.removesuffix('.default'), 80)}"
        yield f"It needs {what}: with that alone off, torch {names.version(version)} is clean."
    base, frames, _ = stacks_of(results, verdict)
    telling = [frame for frame in frames if _TORCH_FRAME.fullmatch(frame) and not _PLUMBING.match(frame)]
    if base and telling:
        yield f"It fails in {_linked(telling[0], base.torch or base.version)}."


def stack_fold(results: Sequence[Results], verdict: Verdict) -> Iterator[str]:
    base, python, native = stacks_of(results, verdict)
    if base and (python or native):
        parts = [f"On torch {names.version(base.torch or base.version)}, innermost first:"]
        parts += [
            "\n".join(f"- {_linked(frame, base.torch or base.version)}" for frame in python[:_MOST_FRAMES])
        ] * bool(python)
        parts += [fence("\n".join(native[:_MOST_FRAMES]), most=2000)] * bool(native)
        yield fold("Where it fails", "\n\n".join(parts))


def regression_test_fold(plan: Plan, results: Sequence[Results], verdict: Verdict, most: int) -> Iterator[str]:
    if (test := confirmed_test(results, verdict)) and len(test[0]) <= most:
        source, bad, good = test
        seen = f"It fails on {_subject(plan)} {names.version(bad.version)} and passes on {names.version(good.version)}."
        yield fold("Regression test", f"{seen}\n\n{fence(source, 'python', most)}")


def _linked(frame: str, version: str) -> str:
    """Return a frame as Markdown. Only a release has a tag to link to."""
    found = _TORCH_FRAME.fullmatch(frame)
    if found is None:
        return code(frame, 150)
    place = code(f"{found[1]}:{found[2]}")
    link = f"[{place}]({_SOURCE}/v{version}/{found[1]}#L{found[2]})" if is_release(version) else place
    return f"{code(found[3], 60)} ({link})"


def _subject(plan: Plan) -> str:
    return plan.library.name if plan.library else "torch"
