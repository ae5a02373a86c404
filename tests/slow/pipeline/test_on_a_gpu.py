"""These use the running interpreter's torch."""

import sys

import pytest

from reprobot_core.plan import Cell, Target
from reprobot_runner.sandboxes.gpus import gpus
from tests.support.pipeline import issue, outcomes, reprobot, runner, script

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not gpus(), reason="there is no CUDA device")]

CONVOLUTION = """
    import torch
    torch.backends.cudnn.allow_tf32 = True
    torch.manual_seed(0)
    images, kernels = torch.randn(16, 64, 24, 24), torch.randn(128, 64, 3, 3) / 50
    there = torch.conv2d(images.cuda(), kernels.cuda(), padding=1)
    torch.testing.assert_close(there.cpu(), torch.conv2d(images, kernels, padding=1))
"""
PRODUCT_TEST = """
import torch

def test_product_cuda():
    a = torch.randn(256, 256, device="cuda") / 16
    torch.testing.assert_close(a @ a, (a.double() @ a.double()).float())
"""


def triage(text, *flags):
    return reprobot("triage", text, "--python", sys.executable, "--device", "cpu,cuda", *flags)


def on_cuda(answer, **axes):
    (outcome,) = outcomes(answer, device="cuda", **axes).values()
    return outcome


def test_a_convolution_fails_as_written_and_is_clean_with_tf32_off_whatever_the_script_sets():
    answer = triage(issue("The GPU's result differs.", CONVOLUTION, "AssertionError: Tensor-likes are not close!"))
    assert (on_cuda(answer), on_cuda(answer, tf32="off")) == ("reproduced", "clean")
    assert "tf32" in answer["causes"]
    assert not any(cell["ported"] for cell in answer["cells"])
    had = {
        cell["tf32"]: (cell["conditions"]["tf32_matmul"], cell["conditions"]["tf32_conv"]) for cell in answer["cells"]
    }
    assert had == {"as-written": (False, True), "on": (True, True), "off": (False, False)}
    assert all("NVIDIA" in cell["conditions"]["hardware"] for cell in answer["cells"])


def test_the_tf32_axis_reaches_inductors_convolution_template():
    source = """
        import re, torch
        from torch._inductor.utils import run_and_get_code
        images, kernels = torch.randn(4, 32, 16, 16, device="cuda"), torch.randn(32, 32, 3, 3, device="cuda")
        options = {"max_autotune": True, "max_autotune_conv_backends": "TRITON"}
        convolve = torch.compile(lambda x, w: torch.conv2d(x, w, padding=1), options=options)
        result, (code,) = run_and_get_code(convolve, images, kernels)
        exact = torch.conv2d(images.double(), kernels.double(), padding=1)
        is_rounded = ((result - exact).norm() / exact.norm()).item() > 1e-5
        print(*set(re.findall(r"ALLOW_TF32 : tl.constexpr = (True|False)", code)), is_rounded)
    """
    compiling = script(source, compiles=True)
    with runner([compiling], [Target("here", sys.executable)], "cuda") as opened:
        runs = [opened.attempt(Cell(0, "here", "cuda", tf32=tf32), compiling) for tf32 in ("on", "off")]
    assert [run.output.splitlines()[-1] for run in runs] == ["True True", "False False"]


def test_a_device_side_assert_does_not_disturb_the_next_cell():
    cell = Cell(0, "here", "cuda")
    with runner([script("")], [Target("here", sys.executable)], "cuda") as opened:
        failed, after = (
            opened.attempt(
                cell, script(f"import torch\nprint(torch.ones(2).cuda()[torch.tensor([{at}]).cuda()].item())")
            )
            for at in (5, 1)
        )
    assert "device-side assert" in failed.uncaught.message
    assert after.output == "1.0\n"


def test_a_cpu_script_also_runs_on_the_gpu():
    source = "import torch\nprint(torch.ones(2).numpy(), torch.ones(2).device)\ntorch.ones(2).view(3)"
    answer = triage(issue("It fails.", source, "RuntimeError: shape '[3]' is invalid for input of size 2"))
    assert on_cuda(answer, ported=True) == "reproduced"


def test_a_test_command_fails_with_tf32_on_and_passes_with_it_off(tmp_path):
    (tmp_path / "tree/test").mkdir(parents=True)
    (tmp_path / "tree/test/test_product.py").write_text(PRODUCT_TEST)
    (tmp_path / "config.yml").write_text(f"test-tree:\n  path: {tmp_path / 'tree'}\n  packages: [pytest]\n")
    text = "# It fails with TF32\n\n```\npytest test/test_product.py -k test_product_cuda\n```\n"
    answer = triage(text, "--config", tmp_path / "config.yml")
    assert (on_cuda(answer, tf32="on"), on_cuda(answer, tf32="off")) == ("reproduced", "clean")
    assert (answer["verdict"], answer["causes"]) == ("reproduced", ["tf32"])
