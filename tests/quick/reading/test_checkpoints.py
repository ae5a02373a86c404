"""The lines that a function must reach once it has begun."""

import pytest

from reprobot.reading.syntax.checkpoints import checkpoints
from reprobot.reading.syntax.code import Code

HEADER = "import os, sys\ndef check():\n    sys.exit(1)\ndef require():\n    check()\ndef main(x):\n"


@pytest.mark.parametrize(
    ("body", "pairs"),
    [
        (["require()", "x.sum()"], [(7, 8)]),
        (['"A docstring is never reached."', "require()", "x.sum()"], [(8, 9)]),
        (["if x.any(): raise SystemExit", "x.sum()"], [(7, 8)]),
        (["if os.cpu_count() < 64: return", "x.sum()"], [(7, 8)]),
        (["if os.cpu_count() >= 64:", "    x.sum()"], [(7, 7), (7, 8)]),
        (["if x.any(): return", "x.sum()"], []),
        (["y = x.abs()", "if y.any():", "    x.sum()"], []),
    ],
)
def test_only_an_exit_or_a_question_about_the_machine_skips_work(body, pairs):
    source = HEADER + "".join(f"    {line}\n" for line in body) + "main(1)\n"
    assert [pair for pair in checkpoints(Code(source)) if pair[0] > 6] == pairs
