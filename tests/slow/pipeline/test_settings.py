"""A setting takes hold whatever the script sets itself."""

from pathlib import Path

import pytest

from reprobot_core.plan import Cell
from tests.support.pipeline import NEW, OLD, runner, script

COMPILING = """
    import torch
    seen = []
    def backend(graph, inputs):
        seen.append(graph)
        return graph
    def f(x):
        return x + 1, torch.compiler.is_compiling()
    print({call}(torch.ones(2))[1], len(seen))
"""
STUBBORN = """
    import os
    os.environ["NVIDIA_TF32_OVERRIDE"] = "{value:d}"
    import torch
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = {value}
    torch.set_float32_matmul_precision("high" if {value} else "highest")
    if hasattr(torch.backends, "fp32_precision"):
        torch.backends.cuda.matmul.fp32_precision = torch.backends.cudnn.conv.fp32_precision = "{precision}"
    with torch.backends.cudnn.flags(allow_tf32={value}):
        print(torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32, os.getenv("NVIDIA_TF32_OVERRIDE"))
"""


@pytest.fixture(scope="module", params=[OLD, NEW])
def run(request):
    with runner([script("", compiles=True)], [request.param]) as opened:

        def run(source, compiles=True, **axes):
            return opened.attempt(Cell(0, request.param, "cpu", **axes), script(source, compiles=compiles))

        yield run


@pytest.mark.parametrize("call", ["torch.compile(f, backend=backend)", "torch._dynamo.optimize(backend)(f)"])
@pytest.mark.parametrize(
    ("compile", "output", "backends"),
    [("as-written", "True 1\n", ("backend",)), ("off", "False 0\n", ()), ("aot_eager", "True 0\n", ("aot_eager",))],
)
def test_the_compile_axis(run, call, compile, output, backends):
    seen = run(COMPILING.format(call=call), compile=compile)
    assert (seen.output, seen.conditions.backends) == (output, backends)


def test_inductors_options_do_not_break_another_backend(run):
    seen = run(COMPILING.format(call="torch.compile(mode='max-autotune')(f)"), compile="eager")
    assert (seen.output, seen.conditions.backends) == ("True 0\n", ("eager",))


def test_a_script_that_compiles_nothing_can_be_compiled(run):
    source = """
        import torch
        class Net(torch.nn.Module):
            def forward(self, x):
                return x + torch.compiler.is_compiling()
        def f(x):
            return x + torch.compiler.is_compiling()
        print(f(torch.zeros(())).item(), Net()(torch.zeros(())).item())
    """
    assert run(source, compiles=False, compile="eager").output == "1.0 1.0\n"


def test_static_shapes(run):
    source = """
        import torch
        graphs = []
        f = torch.compile(lambda x: x * 2, backend=lambda graph, inputs: graphs.append(graph) or graph, dynamic=True)
        for size in (3, 4, 5):
            f(torch.ones(size))
        print(len(graphs))
    """
    assert (run(source).output, run(source, tweak="static-shapes").output) == ("1\n", "3\n")


def test_the_fuser_stays_off(run):
    source = "import torch\ntorch._C._jit_set_texpr_fuser_enabled(True)\nprint(torch._C._jit_texpr_fuser_enabled())"
    assert run(source, compiles=False, compile="off").output == "False\n"


def test_the_tf32_axis(run):
    assert run(STUBBORN.format(value=True, precision="tf32"), tf32="off").output == "False False 0\n"
    assert run(STUBBORN.format(value=False, precision="ieee"), tf32="on").output == "True True None\n"


@pytest.mark.parametrize(("tf32", "asked", "expected"), [("on", "ieee", "True\n"), ("off", "tf32", "False\n")])
def test_the_tf32_axis_sets_the_flag_that_inductors_convolutions_read(run, tf32, asked, expected):
    source = f"""
        import torch
        cudnn = torch.backends.cudnn
        if hasattr(cudnn, "fp32_precision"):
            torch.backends.fp32_precision = cudnn.fp32_precision = "{asked}"
        with cudnn.flags(enabled=True):
            print(cudnn.fp32_precision == "tf32" if hasattr(cudnn, "fp32_precision") else cudnn.allow_tf32)
    """
    assert run(source, tf32=tf32).output == expected


def test_a_cuda_script_moves_to_the_cpu(run):
    source = """
        import torch
        assert torch.cuda.is_available()
        net = torch.nn.Linear(2, 2).cuda(0)
        out = net(torch.ones(2, device="cuda:0"))
        torch.cuda.synchronize()
        print(out.device)
    """
    assert run(source, compiles=False, ported=True).output == "cpu\n"


def test_variables_that_a_script_sets_come_before_torch(run):
    source = "import os, sys\nos.environ['A'] = 'b'\nprint('torch' in sys.modules)\n"
    source += "import torch\nprint(torch.initial_seed())"
    assert run(source, compiles=False).output == "False\n0\n"


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs a processor with AVX2")
@pytest.mark.parametrize("version", [OLD, NEW])
def test_inductor_vectorises_as_it_does_for_the_reporter(version):
    source = """
        import torch
        from torch._inductor.utils import run_and_get_cpp_code

        x = torch.arange(64.0)
        result, code = run_and_get_cpp_code(torch.compile(lambda x: (x / 9).exp()), x)
        print("at::vec::Vectorized" in code, torch.allclose(result, (x / 9).exp()))
    """
    compiling = script(source, compiles=True)
    with runner([compiling], [version]) as opened:
        assert opened.attempt(opened.plan.cells[0], compiling).output.splitlines()[-1] == "True True"
