"""CUDA inside the sandbox, on the running interpreter's torch."""

import subprocess
import sys
from dataclasses import replace

import pytest

from reprobot_core.errors import Fault
from reprobot_core.settings import Limits
from reprobot_runner.execution import smoke_test
from reprobot_runner.sandboxes.gpus import gpus
from tests.support.sandboxes import COMPILER, FORKED, FRESH, snippet, succeeded

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not gpus(), reason="no GPU")]

EAGER = """
import torch
torch.manual_seed(0)
x = torch.randn(8, 16, 32, 32, device="cuda")
y = torch.nn.Conv2d(16, 16, 3).cuda()(x)
print(torch.cuda.device_count(), (y @ y).sum().item())
"""
# No reduction, since Triton picks its block size, and so its rounding, by timing.
COMPILED = """
import torch
from torch._inductor.utils import run_and_get_code
torch.manual_seed(0)
function = torch.compile(lambda x: x.cos() * 7)
result, (code,) = run_and_get_code(function, torch.randn(64, 64, device="cuda"))
print("@triton.jit" in code, result.sum().item())
"""


@pytest.fixture(scope="module")
def gpu_sandbox(backend, spec, cache):
    with (
        smoke_test.run(backend, replace(spec, limits=Limits()), cache, compiles=True) as primed,
        backend.open(primed) as opened,
    ):
        yield opened


@pytest.mark.parametrize(
    ("source", "preload", "start"), [(EAGER, FORKED, "1 "), (COMPILED, COMPILER, "True ")], ids=["eager", "inductor"]
)
def test_forked_and_fresh_runs_agree(gpu_sandbox, source, preload, start):
    outputs = {succeeded(gpu_sandbox.run(snippet(source, how, 120))).output for how in (preload, preload, FRESH)}
    assert len(outputs) == 1
    assert outputs.pop().splitlines()[-1].startswith(start)


@pytest.mark.parametrize("preload", [FORKED, FRESH])
def test_a_device_side_assert_does_not_disturb_the_next_task(gpu_sandbox, preload):
    source = "import torch; torch.ones(2, device='cuda')[torch.tensor([5], device='cuda')].cpu()"
    assert "device-side assert" in gpu_sandbox.run(snippet(source, preload)).output
    succeeded(gpu_sandbox.run(snippet(EAGER, preload)))


def test_a_cpu_sandbox_has_no_gpu(open_sandbox, spec):
    seen = open_sandbox(replace(spec, device="cpu")).run(snippet("print(os.listdir('/dev'))"))
    assert "nvidia" not in succeeded(seen).output


def test_a_full_gpu_is_a_fault(backend, spec, cache):
    hog = (
        "import torch; free, _ = torch.cuda.mem_get_info();"
        "held = torch.empty(int(free * 0.9), dtype=torch.int8, device='cuda'); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", hog], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(Fault, match="is busy"), smoke_test.run(backend, spec, cache, compiles=False):
            pass
