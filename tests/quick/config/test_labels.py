import pytest

from reprobot import config
from reprobot.judging.verdict import Verdict
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.matrix import Matrix
from reprobot_core.observation import Comparison, Run
from reprobot_core.plan import Cell

CRASH = Run(end="signalled", signal="SIGSEGV")
WRONG = Run(comparisons=(Comparison(3, "eager", "compiled", "checked", agree=False),))


def verdict(name, *causes, run=None):
    return Verdict(name, causes, matrix=Matrix((JudgedCell(Cell(0, "2.9.1", "cpu"), "2.9.1", "reproduced", run=run),)))


@pytest.mark.parametrize(
    ("preset", "found", "labels"),
    [
        ("default", verdict("regression", "inductor", run=CRASH), ["repro: regression", "cause: inductor"]),
        ("default", verdict("error"), []),
        ("none", verdict("regression", "inductor"), []),
        ("pytorch", verdict("needs-repro"), ["needs reproduction"]),
        ("pytorch", verdict("regression", run=CRASH), ["module: regression", "module: crash"]),
        ("pytorch", verdict("reproduced", run=WRONG), ["module: correctness (silent)"]),
        ("pytorch", verdict("expected-numerics", "tf32", run=WRONG), ["module: numerical-stability", "module: tf32"]),
        (
            "pytorch",
            verdict("reproduced", "inductor", "dynamic-shapes", "cpu-only"),
            ["oncall: pt2", "module: inductor", "module: dynamic shapes", "oncall: cpu inductor"],
        ),
    ],
)
def test_presets(preset, found, labels):
    assert list(config.parse(f"labels: {{preset: {preset}}}".encode(), "").labels_for(found)) == labels
