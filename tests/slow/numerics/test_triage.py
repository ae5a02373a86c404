"""From a report to the comment."""

from tests.support.pipeline import NEW, issue, triage


def test_half_precision_under_inductor_is_excused_with_the_switch_that_removes_it():
    source = """
        import torch

        def blend(a, b):
            return (a * b + a) * 0.3

        torch.manual_seed(0)
        a, b = torch.randn(2, 200).bfloat16()
        assert torch.equal(torch.compile(blend)(a, b), blend(a, b)), "compiled differs"
    """
    answer = triage(issue("The compiled result differs.", source, "AssertionError: compiled differs"), NEW)
    assert (answer["verdict"], answer["causes"]) == ("expected-numerics", ["inductor", "rounding"])
    opening = answer["comment"].partition("\n")[0]
    assert "from bfloat16 rounding" in opening
    assert "emulate_precision_casts = True` removes the gap" in opening


def test_a_wrong_operator_stays_reproduced_and_is_named():
    source = """
        import torch

        @torch.library.custom_op("ours::cube", mutates_args=())
        def cube(x: torch.Tensor) -> torch.Tensor:
            return x**3 * (1 + 50 * torch.finfo(x.dtype).eps)

        x = torch.linspace(1, 9, 100)
        assert torch.equal(cube(x), x * x * x), "cubes differ"
    """
    answer = triage(issue("The results differ.", source, "AssertionError: cubes differ"), NEW)
    assert (answer["verdict"], answer["causes"]) == ("reproduced", [])
    assert "`cube`, line 8, is wrong on its own inputs: a relative error of up to 6e-6" in answer["comment"]
