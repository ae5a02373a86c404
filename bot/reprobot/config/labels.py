"""Maps verdicts, causes and maintainers' outcomes to labels."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Literal, get_args

from pydantic import Field, StringConstraints

from reprobot.config.section import Section, Several
from reprobot.judging.verdict import Verdict
from reprobot_core.vocabulary import Cause, VerdictName

# What a maintainer decides about a report, as against what the bot observes.
Decision = Literal["bug", "expected", "duplicate", "wontfix", "needs-repro", "fixed"]
# What the reproducing runs show, beyond the verdict and its causes.
Trait = Literal["crash", "silent", "cpu-inductor"]
Finding = Literal[VerdictName, Cause, Trait]

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50)]

_UNLABELLED = ("not-applicable", "error")
_PRESETS: Mapping[str, Mapping[str, tuple[str, ...]]] = {
    "none": {},
    "default": {
        **{name: (f"repro: {name}",) for name in get_args(VerdictName) if name not in _UNLABELLED},
        **{cause: (f"cause: {cause}",) for cause in get_args(Cause)},
    },
    "pytorch": {
        "needs-repro": ("needs reproduction",),
        "regression": ("module: regression",),
        "expected-numerics": ("module: numerical-stability",),
        "ill-conditioned": ("module: numerical-stability",),
        "tf32": ("module: tf32",),
        "dynamo": ("oncall: pt2", "module: dynamo"),
        "aot-autograd": ("oncall: pt2", "module: pt2-dispatcher"),
        "inductor": ("oncall: pt2", "module: inductor"),
        "dynamic-shapes": ("oncall: pt2", "module: dynamic shapes"),
        "cpu-inductor": ("oncall: cpu inductor",),
        "torchscript": ("oncall: jit",),
        "crash": ("module: crash",),
        "silent": ("module: correctness (silent)",),
    },
}

# Names that no other tool would set.
OWN_NAMES = frozenset(
    {
        *(label for labels in _PRESETS["default"].values() for label in labels),
        *map("triage: {}".format, get_args(Decision)),
    }
)


class Labels(Section):
    preset: Literal["default", "pytorch", "none"] = "default"
    """The names to start from."""
    findings: dict[Finding, Several[Label]] = Field(default_factory=dict)
    """Labels for a verdict, a cause or a trait, in place of the preset's. An empty list sets none."""
    outcomes: dict[Decision, Label] = Field(default_factory=dict)
    """The label that stands for each of a maintainer's outcomes. The default is `triage: OUTCOME`."""
    run: Label = "reprobot: run"
    """A maintainer adds this label to approve an issue's script and run it."""

    def of_finding(self, finding: str) -> tuple[str, ...]:
        chosen: Mapping[str, tuple[str, ...]] = {str(name): labels for name, labels in self.findings.items()}
        return chosen.get(finding, _PRESETS[self.preset].get(finding, ()))

    def of_verdict(self, verdict: Verdict, known: Iterable[Trait] = ()) -> tuple[str, ...]:
        """Return a verdict's labels. `known` adds the traits of runs that its cells no longer carry."""
        traits = (*known, *traits_of(verdict)) if verdict.name in ("reproduced", "regression") else ()
        findings = (verdict.name, *verdict.causes, *traits)
        return tuple(dict.fromkeys(label for finding in findings for label in self.of_finding(finding)))

    def of_decision(self, decision: Decision) -> str:
        if decision in self.outcomes:
            return self.outcomes[decision]
        if (self.preset, decision) == ("pytorch", "needs-repro"):
            return "needs reproduction"
        return f"triage: {decision}"


def traits_of(verdict: Verdict) -> Iterator[Trait]:
    if verdict.name not in ("reproduced", "regression"):
        return
    runs = [judged.run for judged in verdict.cells if judged.outcome == "reproduced" and judged.run]
    if any(run.end == "signalled" for run in runs):
        yield "crash"
    elif any(not comparison.agree for run in runs for comparison in run.comparisons):
        yield "silent"
    if {"inductor", "cpu-only"} <= set(verdict.causes):
        yield "cpu-inductor"
