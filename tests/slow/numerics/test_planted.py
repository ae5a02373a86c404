"""Wrong operators, from gross down to 100 times the dtype's rounding. None is excused, and each eager one is named."""

import pytest

from reprobot_core.numerics import is_rounding, objection
from tests.support.referee import DTYPES, UNIT

# Each takes over a CPU kernel for inputs of five rows, so that one side of the comparison is wrong, and only
# below float64. The right result comes from numpy.
KERNELS = {
    "exp": ("exp", "np.exp(x)", "x.exp()"),
    "tanh": ("tanh", "np.tanh(x)", "(x * 2 + 1).tanh() * 3"),
    "mm": ("mm", "x @ rest[0].detach().double().numpy()", "(x @ w).relu()"),
    "softmax": ("_softmax", "np.exp(x) / np.exp(x).sum(-1, keepdims=True)", "x.softmax(-1) @ w"),
    "sum": ("sum.dim_IntList", "x.sum(tuple(rest[0]) or None)", "x.abs().sum(-1)"),
    "sigmoid_backward": ("sigmoid_backward", "x * (y := rest[0].detach().double().numpy()) * (1 - y)", "gradient(x)"),
}
FAULTS = {
    "scaled": "right * (1 + {size})",
    "noisy": "right * (1 + {size} * np.random.choice([-1, 1], right.shape))",
    "one element": "np.where(abs(right) == abs(right).max(), right * (1 + {size}), right)",
}
EAGER = """
def kernel(tensor, *rest, **keywords):
    x = tensor.detach().double().numpy()
    right = {right}
    faulty = len(x) == 5 and tensor.dtype != torch.float64
    return torch.tensor({wrong} if faulty else right).to(tensor.dtype)
library = torch.library.Library("aten", "IMPL")
library.impl("{op}", kernel, "CPU")
def gradient(x): return torch.autograd.grad(torch.sigmoid(x.requires_grad_()), x, torch.ones_like(x))[0]
def f(x): return {use}
x, w = torch.randn(6, 256).to(torch.{dtype}), torch.randn(256, 32).to(torch.{dtype})
torch.testing.assert_close(f(x[:5]), f(x)[:5], rtol=0, atol=0)
"""


def sizes(dtype):
    return sorted({100 * UNIT[dtype], min(1.0, 3000 * UNIT[dtype]), 1.0})


def eager(name, dtype, fault, size):
    op, right, use = KERNELS[name]
    return EAGER.format(op=op, right=right, use=use, dtype=dtype, wrong=FAULTS[fault].format(size=size))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", KERNELS)
def test_a_wrong_eager_kernel_is_named(measure, name, dtype):
    plants = [(fault, 100 * UNIT[dtype]) for fault in FAULTS] + [("scaled", size) for size in sizes(dtype)[1:]]
    for fault, size in plants:
        measured = measure(eager(name, dtype, fault, size))
        assert not is_rounding(measured)
        assert measured.wrong is not None, (fault, size, measured)
        line = 9 if name.endswith("backward") else 10
        assert (measured.wrong.name, measured.wrong.line, measured.wrong.dtype) == (name, line, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_same_kernels_are_excused_when_they_are_off_by_one_rounding(measure, dtype):
    for name in ("exp", "mm", "softmax"):
        measured = measure(eager(name, dtype, "noisy", UNIT[dtype]))
        assert is_rounding(measured), measured


# The backend scales what the nth call of `planted` returns, and then hands the graph to Inductor.
COMPILED = """
sizes = {sizes}
def backend(graph, inputs):
    for node, size in zip([node for node in graph.graph.nodes if node.target is torch.clone], 3 * sizes):
        node.target, node.args = torch.mul, (node.args[0], 1 + size)
    graph.recompile()
    return torch._inductor.compile(graph, inputs)
def f(xs, w):
    pointwise = [torch.clone(x.sin()) * 3 for x in xs]
    product = [torch.clone(x @ w).tanh() for x in xs]
    reduction = [torch.clone(x.softmax(-1)).square().sum() for x in xs]
    return pointwise + product + reduction
xs = [torch.randn(24, 256).to(torch.{dtype}) for _ in sizes]
w = (torch.randn(256, 32) / 16).to(torch.{dtype})
torch.testing.assert_close(torch.compile(f, backend=backend)(xs, w), f(xs, w), rtol=0, atol=0)
"""


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_wrong_op_inside_compiled_code_is_not_excused(measure, dtype):
    measured = measure(COMPILED.format(sizes=sizes(dtype), dtype=dtype))
    assert (measured.failure, measured.wrong) == ("", None)
    assert [objection(pair) for pair in measured.pairs] == 3 * len(sizes(dtype)) * ["beyond-rounding"], measured


def test_rounding_that_both_sides_share_does_not_hide_a_fault(measure):
    measured = measure("""
        backend = lambda graph, inputs: lambda x: [graph(x)[0] * (1 + 100 * 2.0**-24)]
        x = torch.randn(500).bfloat16().float()
        assert torch.equal(torch.compile(lambda x: x.cos(), backend=backend)(x), x.cos())
    """)
    assert [objection(pair) for pair in measured.pairs] == ["beyond-rounding"]


def test_a_fault_beside_an_amplifier_is_not_excused(measure):
    measured = measure("""
        backend = lambda graph, inputs: lambda a, b: [graph(a, b)[0] * (1 + 100 * 2.0**-24)]
        a, b = torch.randn(200, 64), torch.randn(64, 100)
        f = lambda a, b: torch.reciprocal(a @ b)
        assert torch.equal(torch.compile(f, backend=backend)(a, b), f(a, b))
    """)
    assert [objection(pair) for pair in measured.pairs] == ["beyond-rounding"]
