"""From measurements to the verdict and its sentences."""

from dataclasses import replace

import pytest

from reprobot.judging.judge import judge
from reprobot.rendering.comment import render
from reprobot.rendering.numerics import figure
from reprobot_core.formats import dump, load
from reprobot_core.numerics import Measurements, Pair, Side, Step
from reprobot_core.observation import Comparison, Conditions
from reprobot_core.report import Script
from reprobot_core.results import Refereed, Results
from reprobot_core.symptom import Symptom
from tests.support.runs import cell, error, matrix, ran

SCRIPT = Script("import torch\ncompare()\n", Symptom("output", disagreement=True))
ON_CUDA = replace(SCRIPT, devices=("cpu", "cuda"))
PAIR = Pair(2, Side("a", 3e-7, traced=True), Side("b", 4.4e-7, traced=True), "float32", gap=1e-6)
RECIPROCAL = Step("reciprocal", 17, "float32", 2e-2, inherited=5e-7, nearest=1e-6)
AMPLIFIED = replace(PAIR, left=Side("a", 1e-2, True), right=Side("b", 2e-2, True), amplifier=RECIPROCAL)
TF32 = replace(PAIR, left=Side("a", 3e-4, True), tf32=Step("convolution", 9, "tf32", 3e-4))
WRONG = Step("exp", 4, "float32", 6e-6)


def apart(gap=1e-6, how="checked", mismatch="none", **more):
    return ran(comparisons=(Comparison(2, "a", "b", how, agree=False, gap=gap, mismatch=mismatch),), **more)


def together():
    return ran(comparisons=(Comparison(2, "a", "b", "checked", agree=True),))


def of(*pairs, **more):
    return Measurements(pairs=pairs, **more)


def answer(measured, runs=None, script=SCRIPT, **planned):
    """The verdict and the comment's first paragraph. `measured` is for the newest version, or a mapping of cells."""
    plan, (results,) = matrix(runs or {"2.13.0": apart()}, script, **planned)
    measured = measured if isinstance(measured, dict) else {cell("2.13.0", script.device): measured}
    results = replace(results, refereed=tuple(Refereed(*entry) for entry in measured.items()))
    results = load(Results, dump(results), "results")
    verdict = judge(plan, [results])
    return verdict, render(plan, [results], verdict).partition("\n")[0]


def test_rounding_is_excused_with_its_errors():
    verdict, text = answer(of(PAIR))
    assert (verdict.name, verdict.causes) == ("expected-numerics", ("rounding",))
    assert text.endswith("the relative error is 3e-7 for `a` and 4e-7 for `b`, from float32 rounding.")


def test_an_amplifier_is_named():
    verdict, text = answer(of(AMPLIFIED))
    assert verdict.causes == ("rounding", "ill-conditioned")
    assert "`reciprocal`, line 17, turns an error of 5e-7 into 0.02; its input comes within 1e-6 of zero." in text


def test_an_amplifier_whose_effect_died_away_is_no_cause():
    assert answer(of(replace(PAIR, amplifier=RECIPROCAL)))[0].causes == ("rounding",)


def compiled(error, **more):
    return replace(PAIR, left=Side("a", error, traced=False, **more))


@pytest.mark.parametrize(
    ("measured", "sentence"),
    [
        (of(), "2.13.0.**"),
        (of(PAIR, mismatch="integer"), "2.13.0.**"),
        (of(PAIR, failure="it hit the time limit"), "could not be checked against float64: it hit the time limit."),
        (of(PAIR, wrong=WRONG), "`exp`, line 4, is wrong on its own inputs"),
        (of(PAIR, wrong=Step("mm", 4, "tf32", 3e-4, inside="linalg_pinv")), "`linalg_pinv` uses TF32 internally"),
        (of(PAIR, replace(PAIR, drift=1.1, agree=True)), "differ in float64 too"),
        (of(compiled(6e-6, excess=1.1)), "`a` has a relative error of 6e-6, more than rounding explains."),
        (of(compiled(6e-6, excess=1.1, borrowed=True)), "`a` and `b` differ by 1e-6, more than rounding explains."),
        (of(compiled(0.4, eager_error=0.1)), "more than rounding explains"),
        (of(replace(compiled(3e-7), excess=1.1)), "differ by 1e-6, more than rounding explains"),
        (of(replace(PAIR, left=Side("a", 0.3, True), right=Side("b", 0.5, True))), "both far from float64"),
        (of(replace(AMPLIFIED, amplifier=replace(RECIPROCAL, inside="log_prob"))), "Inside `log_prob`, `reciprocal`"),
        (of(replace(AMPLIFIED, amplifier=replace(RECIPROCAL, overflows=True))), "leaves the range of float32"),
    ],
)
def test_what_is_not_rounding_stays_reproduced(measured, sentence):
    verdict, text = answer(measured)
    assert (verdict.name, verdict.causes) == ("reproduced", ())
    assert sentence in text


@pytest.mark.parametrize(
    ("runs", "name"),
    [
        ({"2.8.0": together(), "2.13.0": apart()}, "expected-numerics"),
        ({"2.8.0": apart(), "2.13.0": apart()}, "expected-numerics"),
        ({"2.13.0": apart(), "2.14.1": together()}, "fixed"),
        ({"2.13.0": apart(), "2.14.1": apart()}, "reproduced"),
        ({"2.8.0": apart(gap=0.5), "2.13.0": apart()}, "reproduced"),
        ({"2.8.0": apart(mismatch="non-finite"), "2.13.0": apart()}, "reproduced"),
    ],
)
def test_only_the_newest_version_is_excused_and_only_if_no_other_is_far_worse(runs, name):
    assert answer(of(PAIR), runs)[0].name == name


def test_the_comment_gives_the_gap_that_the_script_sees_before_any_other_figure():
    measured = of(replace(PAIR, agree=True), replace(PAIR, gap=0.08), wrong=WRONG)
    assert "** `a` and `b` differ by 0.08. `exp`, line 4, is wrong" in answer(measured)[1]


@pytest.mark.parametrize(
    "other", [replace(PAIR, line=9, gap=0.5), replace(AMPLIFIED, gap=1e-9)], ids=["larger-numbers", "amplified"]
)
def test_another_pair_does_not_excuse_a_gap(other):
    assert answer(of(PAIR, other))[0].name == "expected-numerics"
    assert answer(of(PAIR, other), {"2.8.0": apart(gap=5e-4), "2.13.0": apart()})[0].name == "reproduced"


@pytest.mark.parametrize(("quoted", "excused"), [("max diff: 2e-6", True), ("max diff: 2e-4", False), ("nan", False)])
def test_a_reporter_who_saw_far_worse_is_not_told_that_it_is_rounding(quoted, excused):
    verdict, _ = answer(of(PAIR), script=replace(SCRIPT, symptom=replace(SCRIPT.symptom, actual=(quoted,))))
    assert verdict.name == ("expected-numerics" if excused else "reproduced")


def test_a_small_gap_does_not_excuse_other_reported_output():
    script = replace(SCRIPT, symptom=Symptom("output", actual=("strides 3 1",)))
    runs = {"2.13.0": apart(how="subtracted", output="strides 3 1")}
    assert answer(of(PAIR), runs, script)[0].name == "reproduced"


@pytest.mark.parametrize(("agree", "name"), [(False, "expected-numerics"), (True, "reproduced")])
def test_a_failed_assertion_is_excused_only_by_values_that_fail_it(agree, name):
    script = replace(SCRIPT, symptom=Symptom("exception", "AssertionError"))
    runs = {"2.13.0": replace(apart(), raised=(error("AssertionError", "", own=True),))}
    assert answer(of(replace(PAIR, agree=agree)), runs, script)[0].name == name


AS_WRITTEN, TF32_OFF = cell("2.13.0", "cuda"), cell("2.13.0", "cuda", tf32="off")


@pytest.mark.parametrize(("matmul", "line"), [(False, "`torch.backends.cudnn"), (True, "`torch.backends.cuda.matmul")])
def test_the_line_that_turns_tf32_off(matmul, line):
    runs = {AS_WRITTEN: apart(conditions=Conditions(used_cuda=True, tf32_matmul=matmul)), TF32_OFF: together()}
    verdict, text = answer(of(TF32), runs, ON_CUDA)
    assert (verdict.name, verdict.causes) == ("expected-numerics", ("tf32", "rounding"))
    assert f"from TF32 in `convolution`, line 9. {line}" in text
    assert text.endswith("cudnn.allow_tf32 = False` removes the gap.")


@pytest.mark.parametrize(
    ("without", "name", "sentence"),
    [
        ({TF32_OFF: of(PAIR)}, "expected-numerics", "It shows with TF32 off too."),
        ({TF32_OFF: of(PAIR, wrong=WRONG)}, "reproduced", "`exp`, line 4, is wrong"),
        ({}, "reproduced", "not repeated with TF32 off"),
    ],
)
def test_tf32_cannot_hide_a_fault_that_shows_without_it(without, name, sentence):
    verdict, text = answer({AS_WRITTEN: of(TF32), **without}, {AS_WRITTEN: apart(), TF32_OFF: apart()}, ON_CUDA)
    assert verdict.name == name
    assert sentence in text


@pytest.mark.parametrize(("emulated", "told"), [(together(), True), (apart(), False)])
def test_emulated_casts_are_offered_only_where_they_help(emulated, told):
    _, text = answer(of(PAIR), {"2.13.0": apart(), cell("2.13.0", tweak="emulate-casts"): emulated})
    assert ("emulate_precision_casts = True` removes the gap" in text) == told


def test_another_script_is_not_excused_along_with_the_first():
    _, text = answer(of(PAIR), {"2.13.0": apart(), cell("2.13.0", script=1): apart()}, others=(SCRIPT,))
    assert "**Script 2 shows its symptom too**" in text


def test_names_stay_text():
    _, text = answer(of(PAIR, wrong=replace(WRONG, name="`@team\n<img>")))
    assert "`` `@team <img> ``" in text


@pytest.mark.parametrize(
    ("number", "text"), [(0.0, "0"), (9.6e-7, "1e-6"), (0.024, "0.02"), (0.31, "0.3"), (43302.7, "4e4"), (7.2, "7")]
)
def test_figures(number, text):
    assert figure(number) == text
