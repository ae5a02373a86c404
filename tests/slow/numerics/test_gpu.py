"""CPU against CUDA, and TF32."""

import pytest

from reprobot_core.numerics import is_rounding, objection
from reprobot_runner.sandboxes.gpus import gpus
from tests.support.operators import survey
from tests.support.referee import DTYPES, UNIT, referee

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not gpus(), reason="there is no CUDA device")]

BOTH_DEVICES = """
def run(device):
    torch.manual_seed(4)
    net, x = {net}, torch.randn({shape})
    net, x = net.to(device, torch.{dtype}), x.to(device, torch.{dtype}).requires_grad_()
    y = net(x)
    y = y[0] if isinstance(y, tuple) else y
    y.backward(torch.randn(y.shape).to(y))
    return [y.cpu(), x.grad.cpu(), next(net.parameters()).grad.cpu()]
torch.testing.assert_close(run("cuda"), run("cpu"), rtol=0, atol=0)
"""
NETS = {
    "convolutions": (
        "nn.Sequential(nn.Conv2d(32, 64, 3), nn.BatchNorm2d(64), nn.GELU(), nn.AvgPool2d(2), nn.Conv2d(64, 32, 3))",
        "8, 32, 24, 24",
    ),
    "transformer": ("nn.TransformerEncoderLayer(128, 4, 256, 0.0, 'gelu', batch_first=True)", "4, 32, 128"),
    "lstm": ("nn.LSTM(32, 64, batch_first=True)", "8, 12, 32"),
}


@pytest.fixture(scope="module")
def measure():
    with referee(device="cuda") as function:
        yield function


def on_both(name, dtype="float32"):
    return BOTH_DEVICES.format(net=NETS[name][0], shape=NETS[name][1], dtype=dtype)


# cuDNN's LSTM is some 80 roundings off in float32, which is not excused.
@pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for name in NETS for dtype in DTYPES if (name, dtype) != ("lstm", "float32")]
)
def test_cpu_against_cuda_forward_and_backward(measure, name, dtype):
    measured = measure(on_both(name, dtype), tf32="off")
    assert is_rounding(measured), measured
    assert not any(pair.tf32 or pair.amplified for pair in measured.pairs)


@pytest.mark.parametrize(
    ("name", "tf32"), [("convolutions", "as-written"), ("transformer", "on"), ("lstm", "as-written")]
)
def test_tf32_in_the_scripts_own_products_is_excused_and_named(measure, name, tf32):
    measured = measure(on_both(name), tf32=tf32)
    assert is_rounding(measured), measured
    output = measured.pairs[0]
    assert output.tf32.line == 6
    assert output.left.error > 30 * output.right.error


@pytest.mark.parametrize("dtype", DTYPES)
def test_no_right_operator_is_called_wrong(measure, dtype):
    measured = measure(survey(dtype, "cuda"), tf32="off")
    assert is_rounding(measured), measured


GRADIENT = """
def gradient(device):
    torch.manual_seed(0)
    a = (torch.randn(64, 64) + 24 * torch.eye(64)).to(device).requires_grad_()
    return torch.autograd.grad(torch.linalg.{op}(a), a, torch.randn(64, 64).to(device))[0].cpu()
torch.testing.assert_close(gradient("cuda"), gradient("cpu"), rtol=0, atol=0)
"""


def test_tf32_does_not_excuse_an_op_that_only_uses_matmuls_internally(measure):
    measured = measure(GRADIENT.format(op="inv"), tf32="on")
    assert not is_rounding(measured)
    assert (measured.wrong.name, measured.wrong.dtype) == ("mm", "tf32")
    assert measured.wrong.inside.startswith("LinalgInv")


def test_pinv_is_excused_only_where_it_keeps_tf32_out_of_its_gradient(measure):
    measured = measure(GRADIENT.format(op="pinv"), tf32="on")
    assert measured.widest.tf32 is None
    assert is_rounding(measured) == (measured.widest.left.error < 2e-5), measured


def test_that_gradient_is_excused_without_tf32(measure):
    measured = measure(GRADIENT.format(op="inv"), tf32="off")
    assert is_rounding(measured), measured


def test_an_error_of_tf32s_size_is_wrong_where_tf32_is_off(measure):
    measured = measure("""
        def kernel(a, b):
            return torch.bmm(a[None], b[None])[0] * (1.0003 if a.dtype == torch.float32 else 1)
        library = torch.library.Library("aten", "IMPL")
        library.impl("mm", kernel, "CUDA")
        a, b = torch.randn(2, 128, 128)
        torch.testing.assert_close((a.cuda() @ b.cuda()).cpu(), a @ b)
    """)
    assert (measured.wrong.name, measured.wrong.dtype) == ("mm", "float32")


def test_triton_kernels_round_in_their_own_way_and_hide_no_fault(measure):
    measured = measure(f"""
        def f(xs):
            right = [F.layer_norm(F.silu(x) * 1.5 + 0.25, (512,)).softmax(-1) for x in xs]
            units = {[UNIT[dtype] for dtype in DTYPES]}
            return right + [y * (1 + 100 * unit * torch.compiler.is_compiling()) for y, unit in zip(right, units)]
        xs = [torch.randn(64, 512, device="cuda").to(getattr(torch, dtype)) for dtype in {DTYPES}]
        torch.testing.assert_close(torch.compile(f)(xs), f(xs), rtol=0, atol=0)
    """)
    assert [objection(pair) for pair in measured.pairs] == 3 * [None] + 3 * ["beyond-rounding"], measured
