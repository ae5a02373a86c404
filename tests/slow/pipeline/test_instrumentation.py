"""What the harness sees of a script, on the oldest and the newest torch that the tests use."""

import pytest

from reprobot_core.plan import Cell
from tests.support.pipeline import NEW, OLD, runner, script


@pytest.fixture(scope="module", params=[OLD, NEW])
def run(request):
    with runner([script("")], [request.param]) as opened:

        def run(source, seed=0):
            return opened.attempt(Cell(0, request.param, "cpu"), script(f"import torch, numpy as np\n{source}"), seed)

        yield run


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("print(torch.allclose(a, a + 1e-3, atol=1e-2))", [("checked", True, "none")]),
        ("print(a.eq(a + 1e-6).all())", [("checked", False, "none")]),
        ("print(torch.all(torch.eq(a, a * 1)))", [("checked", True, "none")]),
        ("b = a + 1e-6\nhits = a == b\nb.allclose(a)", [("checked", False, "none"), ("checked", True, "none")]),
        ("hits, nans = a == a + 1, a != a\nprint(torch.eq(a, a + 1), a.eq(0).all())", []),
        ("print(a.equal(a + 1e-3))", [("checked", False, "none")]),
        ("torch.testing.assert_close(actual=a, expected=a[:2])", [("checked", False, "shape")]),
        ("np.testing.assert_allclose(a.numpy(), (a / 0).numpy())", [("checked", False, "non-finite")]),
        ("assert a.long().tolist() == [1, 1, 2]", [("checked", False, "integer")]),
        ("print(torch.linalg.vector_norm(a - a * 2))", [("subtracted", False, "none")]),
        ("print((a - a * 2).abs().max())", [("subtracted", False, "none")]),
        (
            "gap = (a - a * 1.001).abs().max()\nassert gap < 0.1",
            [("subtracted", False, "none"), ("checked", True, "none")],
        ),
        ("loss = (a - a * 2).abs().mean()\nprint(a - a.mean())", []),
        ("print('eager:', a)\nprint('compiled:', a * 2)", [("printed", False, "none")]),
        ("print('eager %s' % a)\nprint('compiled %s' % (a * 2,))", [("printed", False, "none")]),
        ("out_ref, out_opt = a, a + 0\nprint(out_ref)\nprint(out_opt)", [("printed", True, "none")]),
        ("print('CPU')\nprint(a)\nprint('GPU')\nprint(a + 1)", [("printed", False, "none")]),
        ("def f(x): return x + 1\nprint(a)\nprint(f(a))\nprint(torch.jit.trace(f, a)(a))", [("printed", True, "none")]),
        ("def f(x): return x + 1\nprint(a)\nprint(torch.jit.trace(f, a)(a))", []),
        ("print('eager time', 1.5, 'compiled time', 0.5)", []),
    ],
)
def test_values_set_side_by_side(run, source, expected):
    seen = run(f"a = torch.ones(3)\n{source}")
    assert [(found.how, found.agree, found.mismatch) for found in seen.comparisons] == expected, seen.output


@pytest.mark.parametrize(("other", "expected"), [("torch.jit.trace(f, a)(a)", True), ("a + 1", False)])
def test_sides_that_differ_only_by_the_compiler_are_marked(run, other, expected):
    seen = run(f"a = torch.ones(3)\ndef f(x): return x + 1\nprint('eager', f(a))\nprint('compiled', {other})")
    assert [found.same_code for found in seen.comparisons] == [expected]


def test_watching_changes_nothing_that_the_script_can_tell(run):
    seen = run(
        "import pickle, sys\n"
        "class Kept: pass\n"
        "a = torch.ones(2)\n"
        "print(f'{a[0]:.1f}{{}} {a.shape!r}', *[1, 2], '{} of {n}'.format(3, n=4), sep='|')\n"
        "a.resize_(50)\n"
        "print(type(pickle.loads(pickle.dumps(Kept()))).__name__, __name__, sys.argv[0][-8:])\n"
        "with torch.device('meta'): print(torch.ones(1).device, a.device)\n"
        "sys.exit(3)\n"
    )
    assert seen.output == "1.0{} torch.Size([2])|1|2|3 of 4\nKept __main__ repro.py\nmeta cpu\n"
    assert (seen.exit_code, seen.finished) == (3, True)


def test_errors_caught_and_uncaught(run):
    seen = run(
        "try:\n    torch.ones(2).view(3)\nexcept RuntimeError as error:\n    kept = error\n"
        "try:\n    torch.ones(2)\nexcept RuntimeError:\n    pass\n"
        "raise ValueError('wrapped') from kept\n"
    )
    caught, uncaught = seen.raised
    assert (caught.names[0], caught.caught, caught.lines, seen.unraised) == ("RuntimeError", True, (3,), 1)
    assert (uncaught.own, uncaught.lines, uncaught.behind[0][0]) == (True, (10,), "RuntimeError")
    assert "harness" not in seen.output


def test_an_error_from_inside_an_operator_is_not_the_scripts_own(run):
    assert not run("torch.ones(2).view(3)").uncaught.own
    assert run("assert torch.ones(1).item() == 2").uncaught.own


def test_a_crash_leaves_the_lines_that_were_reached(run):
    seen = run("import os\nos.abort()\nprint(1)")
    assert (seen.end, seen.signal, seen.reached, seen.complete) == ("signalled", "SIGABRT", (1, 2, 3), False)


def test_a_nan_late_in_a_loop_or_hidden_in_a_long_tensor_is_seen(run):
    assert run("for n in range(500, -1, -1):\n    print(torch.tensor(0.) / n)").printed[-1].nan
    assert run("a = torch.ones(5000)\na[2500] /= 0\nprint(a)").printed[0].inf


def test_every_run_is_seeded_alike(run):
    drawing = "import random\nprint(torch.rand(1), np.random.rand(), np.random.default_rng().random(), random.random())"
    first, again, other = (run(drawing, seed).output.split() for seed in (0, 0, 1))
    assert first == again
    assert all(one != two for one, two in zip(first, other, strict=True))
