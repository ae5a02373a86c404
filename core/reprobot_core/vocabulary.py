"""The names in the public contract: axes, outcomes, verdicts and causes."""

from typing import Literal

Device = Literal["cpu", "cuda"]
Tf32 = Literal["as-written", "on", "off"]
Compile = Literal["as-written", "off", "eager", "aot_eager", "inductor"]

# One extra switch that an investigation turns on top of the four axes.
Tweak = Literal["none", "static-shapes", "fallback-random", "no-fuser", "emulate-casts"]

Investigation = Literal["repeat", "ladder", "numerics", "bisect", "reduce", "culprit", "stack", "test", "patch"]

Outcome = Literal["reproduced", "clean", "other-error", "inconclusive", "timeout", "out-of-memory", "skipped", "error"]

VerdictName = Literal[
    "reproduced",
    "regression",
    "fixed",
    "not-reproduced",
    "expected-numerics",
    "inconclusive",
    "needs-repro",
    "unsupported",
    "not-applicable",
    "error",
]

Cause = Literal[
    "tf32",
    "cuda-only",
    "cpu-only",
    "dynamo",
    "aot-autograd",
    "inductor",
    "dynamic-shapes",
    "torchscript",
    "rounding",
    "ill-conditioned",
    "flaky",
]
