from dataclasses import replace

import pytest

from reprobot.judging.judge import judge
from reprobot.rendering.comment import render
from reprobot_core.observation import Printed
from reprobot_core.report import Missing, Need, Script
from reprobot_core.results import CellResult, Problem
from reprobot_core.symptom import Symptom
from tests.support.runs import FAILING, bad, cell, error, matrix, other, ran

ON_CUDA = replace(FAILING, devices=("cuda",))
COMPILED = replace(FAILING, compiles=True)
BROKEN = Problem("error", "The disk is full.")
VERSIONS = ("2.8.0", "2.9.1", "2.10.0")


def answer(runs, pending=(), **given):
    plan, results = matrix(runs, **given)
    verdict = judge(plan, results, pending)
    return verdict, render(plan, results, verdict).partition("<details")[0]


@pytest.mark.parametrize(
    ("runs", "name", "said"),
    [
        ((bad(), bad(), bad()), "reproduced", "Reproduced on torch 2.8.0, 2.9.1 and 2.10.0"),
        ((other(), bad(), bad()), "reproduced", "2.9.1 and 2.10.0"),
        ((bad(), bad(), other()), "reproduced", "Torch 2.10.0 fails in another way"),
        ((ran(), other(), bad()), "regression", "first seen in torch 2.10.0** (2.8.0 is clean"),
        ((bad(), ran(), bad()), "regression", "v2.9.1...v2.10.0"),
        ((ran(), bad(), ran()), "fixed", "last seen in 2.9.1"),
        ((other(), ran(), ran()), "not-reproduced", "Not reproduced on torch 2.9.1 and 2.10.0"),
        ((ran(), ran(), other()), "inconclusive", "has no attribute"),
        ((ran(), ran(), BROKEN), "inconclusive", "disk is full"),
        ((ran(), ran(end="timeout"), ran()), "inconclusive", "time limit"),
        ((BROKEN, BROKEN, BROKEN), "error", "says nothing about the report"),
    ],
)
def test_verdicts_along_the_versions(runs, name, said):
    verdict, comment = answer(dict(zip(VERSIONS, runs, strict=True)))
    assert verdict.name == name
    assert said in comment


def test_nothing_is_fixed_by_a_version_that_the_reporter_already_has():
    runs = {"2.8.0": bad(), "2.9.1": ran()}
    assert answer(runs, version="2.9.0a0+git1")[0].name == "fixed"
    assert answer(runs, version="2.10.0")[0].name == "inconclusive"


def test_the_reporters_version_failing_otherwise_is_not_a_failure_to_reproduce():
    assert answer({"2.8.0": other(), "2.9.1": ran()}, version="2.8.0+cpu")[0].name == "inconclusive"


def test_what_was_not_tried_is_said():
    _, comment = answer({"2.8.0": bad()}, version="2.9.0.dev20250701", latest="2.10.0")
    assert "Not tried: the reporter's version (2.9.0.dev20250701) and the latest release (2.10.0)" in comment
    assert "Not tried" not in answer({"2.8.0": bad()}, version="2.8", latest="2.8.0")[1]


def test_releases_that_bisection_could_not_decide_leave_a_range():
    _, comment = answer({"2.8.0": ran(), "2.10.0": bad()}, releases=VERSIONS)
    assert "came in after torch 2.8.0, by 2.10.0" in comment


def test_the_reported_device_decides():
    ported, native = cell("2.8.0", ported=True), cell("2.8.0", "cuda")
    waiting, comment = answer({ported: ran()}, ("cuda",), script=ON_CUDA, absent=[native])
    assert (waiting.name, waiting.pending) == ("inconclusive", ("cuda",))
    assert "pending" in comment
    assert answer({ported: ran()}, script=ON_CUDA, absent=[native])[0].name == "error"
    assert answer({ported: ran()}, script=ON_CUDA)[0].needs == (Need("device", "CUDA"),)
    assert answer({ported: bad()}, script=ON_CUDA)[0].name == "reproduced"
    assert answer({ported: ran(), native: bad()}, script=ON_CUDA)[0].causes == ("cuda-only",)


def test_a_symptom_that_shows_only_under_a_setting_names_it():
    verdict, comment = answer({"2.8.0": ran(), cell("2.8.0", "cuda", tf32="on"): bad()}, script=ON_CUDA)
    assert (verdict.name, verdict.causes) == ("reproduced", ("tf32",))
    assert "only on torch 2.8.0, CUDA, TF32 on" in comment


@pytest.mark.parametrize(
    ("rungs", "causes"),
    [
        ({"off": ran, "eager": ran, "aot_eager": ran}, ("inductor",)),
        ({"off": ran, "eager": ran, "aot_eager": bad}, ("aot-autograd",)),
        ({"off": ran, "eager": bad}, ("dynamo",)),
        ({"off": bad}, ()),
        ({"off": ran}, ()),
        ({"off": ran, "eager": ran, "aot_eager": lambda backends: other()}, ()),
    ],
)
def test_the_ladder_blames_only_a_rung_above_a_clean_one(rungs, causes):
    runs = {cell("2.8.0", compile=rung): made(backends=(rung,)) for rung, made in rungs.items()}
    assert answer({"2.8.0": bad(backends=("inductor",)), **runs}, script=COMPILED)[0].causes == causes


def test_a_backend_that_compiled_nothing_is_no_experiment():
    verdict, _ = answer({"2.8.0": bad(), cell("2.8.0", compile="eager"): ran()}, script=COMPILED)
    assert [found.outcome for found in verdict.cells] == ["reproduced", "skipped"]


def test_a_flaky_symptom_is_not_fixed_by_luck():
    flaky = [bad()] * 3 + [ran()] * 7
    lucky, comment = answer({"2.8.0": flaky, "2.9.1": [ran()] * 3})
    assert (lucky.name, lucky.causes) == ("reproduced", ("flaky",))
    assert "3 of 10" in comment
    assert answer({"2.8.0": flaky, "2.9.1": [ran()] * 11})[0].name == "fixed"


@pytest.mark.parametrize(
    ("raised", "missing"),
    [
        (error("NameError", "name 'loader' is not defined", own=True), Missing("name", "loader", 2)),
        (error("OSError", "[Errno 2] No such file or directory: 'a/b.pt'"), Missing("file", "a/b.pt", 2)),
        (error("OSError", "Temporary failure in name resolution"), Missing("download", "what the script downloads", 2)),
        (error("NameError", "name 'buf0' is not defined"), None),
    ],
)
def test_what_is_missing_at_run_time_leads_to_a_request(raised, missing):
    verdict, _ = answer({"2.8.0": other(), "2.9.1": ran("", raised)})
    assert (verdict.name, verdict.missing) == (("needs-repro", (missing,)) if missing else ("inconclusive", ()))


def test_a_runner_speaks_only_for_its_own_plan_device_and_cells():
    plan, (results,) = matrix({cell("2.8.0", ported=True): ran()}, ON_CUDA, absent=[cell("2.8.0", "cuda")])
    forged = [cell("2.8.0", "cuda"), cell("2.8.0"), cell("9.9.9", ported=True), cell("2.8.0", script=7)]
    claiming = replace(results, cells=tuple(CellResult(each, (bad(),)) for each in forged))
    stale = replace(claiming, plan="another", device="cuda")
    assert {found.outcome for found in judge(plan, [claiming, stale]).cells} == {"error"}


def test_a_further_script_that_still_fails_is_not_buried():
    _, comment = answer({"2.8.0": ran(), cell("2.8.0", script=1): bad()}, others=(FAILING,))
    assert comment.startswith("**Inconclusive:** the first script is clean on torch 2.8.0. **Script 2 still shows")


def test_a_fault_during_the_repeats_is_told():
    plan, (results,) = matrix({"2.8.0": bad()})
    results = [replace(results, cells=(replace(results.cells[0], problem=BROKEN),))]
    assert "fewer runs than planned: The disk is full." in render(plan, results, judge(plan, results))


@pytest.mark.parametrize("reported", ["2.8", "2.8.0a0+git1", "2.8.0.dev20250601+cu128", "2.8.0.post100"])
def test_the_release_that_stands_for_the_reporters_version_must_be_clean_too(reported):
    assert answer({"2.8.0": other(), "2.9.1": ran()}, version=reported)[0].name == "inconclusive"
    assert answer({"2.7.1": other(), "2.8.0": ran()}, version=reported)[0].name == "not-reproduced"


def test_a_packagers_build_number_is_no_part_of_the_version():
    plan, (results,) = matrix({"2.4.1": ran(), "2.5.1": bad()}, releases=("2.4.1", "2.5.1"), latest="2.5.1")
    results = [replace(results, builds=tuple(replace(one, version=f"{one.target}.post300") for one in results.builds))]
    comment = render(plan, results, judge(plan, results))
    assert "first seen in torch 2.5.1**" in comment
    assert "v2.4.1...v2.5.1)" in comment
    assert "Not tried" not in comment


def test_a_nightly_that_ran_is_not_called_untried():
    plan, (results,) = matrix({"nightly": bad()}, version="nightly")
    results = [replace(results, builds=(replace(results.builds[0], version="2.11.0.dev20251201+cpu"),))]
    assert "Not tried" not in render(plan, results, judge(plan, results))


def test_one_lucky_run_on_the_other_device_is_no_cause():
    flaky, ported = [bad()] * 3 + [ran()] * 7, cell("2.8.0", ported=True)
    assert answer({"2.8.0": flaky, ported: ran()}, script=ON_CUDA)[0].causes == ("flaky",)
    assert answer({"2.8.0": flaky, ported: [ran()] * 11}, script=ON_CUDA)[0].causes == ("cuda-only", "flaky")


def test_only_is_said_of_all_the_cells_that_show_it():
    runs = {"2.8.0": ran(), "2.9.1": ran(), **{cell(name, "cuda", tf32="on"): bad() for name in ("2.8.0", "2.9.1")}}
    assert "only on torch 2.8.0 and 2.9.1, CUDA, TF32 on" in answer(runs, script=ON_CUDA)[1]
    assert "only" not in answer({**runs, cell("2.8.0", ported=True): bad()}, script=ON_CUDA)[1]


def test_repeats_with_no_uncompiled_twin_do_not_undo_a_comparison():
    def printing(value, seed=0):
        return ran(str(value), printed=(Printed(2, "y", "int64[]", (value,), value),), seed=seed)

    runs = {
        "2.6.0": [printing(10, seed) for seed in range(3)],
        "2.8.0": [printing(3, seed) for seed in range(3)],
        cell("2.6.0", compile="off"): printing(3),
        cell("2.8.0", compile="off"): printing(3),
    }
    assert judge(*matrix(runs, Script("", Symptom("output"), compiles=True))).name == "fixed"
