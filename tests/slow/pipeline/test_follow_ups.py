"""From the verdict to the fix, on real torch."""

import hashlib
from pathlib import Path

import pytest

from reprobot_core.plan import Target
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments.provide import provide
from tests.support.environments import CONDA_FORGE
from tests.support.pipeline import NEW, OLD, issue, triage

RECORDED = Path(__file__).parents[2] / "quick/recorded"
REFUSAL = issue(
    "It fails.", "import torch\ntorch.nn.Dropout(2.0)", "ValueError: dropout probability has to be between 0 and 1"
)
CHECK = "        if p < 0 or p > 1:"


def test_a_crash_gets_its_native_stack_and_its_fix_a_test():
    answer = triage((RECORDED / "crash-becomes-an-error/issue.md").read_text(), OLD, NEW)
    assert answer["verdict"] == "fixed"
    assert "at::native::mkldnn_max_pool2d in libtorch_cpu.so" in answer["comment"]
    assert "with self.assertRaises(ValueError):" in answer["regression_test"]
    assert answer["regression_test"] in answer["comment"].partition("<details")[2]


def test_a_planted_fault_in_a_lowering_is_named():
    source = """
        import torch
        from torch._inductor.lowering import lowerings

        lowerings[torch.ops.aten.sin.default] = lowerings[torch.ops.aten.cos.default]
        wave = lambda x: (x * 2).sin() + 1
        x = torch.arange(4.0)
        torch.testing.assert_close(torch.compile(wave)(x), wave(x))
    """
    answer = triage(issue("The compiled result is wrong.", source), NEW)
    assert answer["culprit"] == {"kind": "lowering", "name": "aten.sin.default"}
    assert "the lowering of `aten.sin`" in answer["comment"].partition("<details")[0]


def installed_digest():
    with provide(Target(NEW), "cpu", CONDA_FORGE, Cache()) as environment:
        (file, *_) = environment.folders[0].glob("lib/python3*/site-packages/torch/nn/modules/dropout.py")
        return hashlib.sha256(file.read_bytes()).digest(), sorted(file.parent.iterdir())


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (CHECK, "        if p < 0:", "fixes"),
        (CHECK, "        if p > 1 or p < 0:", "no-effect"),
        ("        if never_there:", "        if p:", "not-applicable"),
    ],
)
def test_a_patch(tmp_path, before, after, expected):
    path = "torch/nn/modules/dropout.py"
    (tmp_path / "fix.diff").write_text(f"--- a/{path}\n+++ b/{path}\n@@ -9 +9 @@\n-{before}\n+{after}\n")
    untouched = installed_digest()
    answer = triage(REFUSAL, NEW, flags=("--patch", tmp_path / "fix.diff"))
    assert (answer["verdict"], answer["patch"]) == ("reproduced", expected)
    assert f"/blob/v{NEW}/{path}#L" in answer["comment"]
    assert installed_digest() == untouched
