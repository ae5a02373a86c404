from dataclasses import replace

import pytest

from reprobot_core.errors import Fault
from reprobot_core.settings import Limits
from reprobot_runner.execution import smoke_test
from reprobot_runner.sandboxes.interface import Spec
from tests.support.environments import real_torch
from tests.support.sandboxes import COMPILER, FRESH, snippet, succeeded

NEW_KERNEL = """
import glob, torch
def built(pattern):
    return {path for path in glob.glob("/tmp/torchinductor_*/*/" + pattern) if not os.path.islink(path)}
before = built("*.so")
torch.manual_seed(0)
print(torch.compile(lambda x: (x.cos() * 7).sum())(torch.randn(999)).item())
from torch._inductor import cpu_vec_isa
emit({"kernels": len(built("*.so") - before), "headers": len(built("*.gch")), "isa": str(cpu_vec_isa.pick_vec_isa())})
"""


class Unopenable:
    def __init__(self, backend):
        self.name, self.toolchain = backend.name, backend.toolchain


def test_a_primed_cache_leaves_only_the_new_kernel_to_build(backend, environment, cache):
    with (
        smoke_test.run(backend, Spec(environment, "cpu", Limits()), cache, True) as primed,
        backend.open(primed) as sandbox,
    ):
        runs = [succeeded(sandbox.run(snippet(NEW_KERNEL, how, 300))) for how in (COMPILER, FRESH)]
    assert [(run.output, run.events) for run in runs] == [(runs[0].output, runs[0].events)] * 2
    assert (runs[0].events[0]["kernels"], runs[0].events[0]["headers"]) == (1, 0)
    with smoke_test.run(Unopenable(backend), Spec(environment, "cpu", Limits()), cache, True) as again:
        assert again == primed


def test_an_old_torch_runs_forked(backend, cache):
    with (
        real_torch("2.4.1") as old,
        smoke_test.run(backend, Spec(old, "cpu", Limits()), cache, False) as proved,
        backend.open(proved) as sandbox,
    ):
        seen = sandbox.run(snippet("import torch; print(torch.__version__)", ("torch", "torch.absent")))
    assert succeeded(seen).output.startswith("2.4.1")


def test_a_missing_compiler_is_a_fault(backend, environment, cache):
    lacking = replace(environment, variables=(*environment.variables, ("CXX", "/absent/g++")))
    with (
        pytest.raises(Fault, match=r"cannot compile.*g\+\+"),
        smoke_test.run(backend, Spec(lacking, "cpu", Limits()), cache, True),
    ):
        pass
