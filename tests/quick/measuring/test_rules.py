"""The rules for slowdowns and leaks, on made-up figures."""

import itertools
import random
from collections import Counter
from dataclasses import replace

import pytest

from reprobot.judging.judge import judge
from reprobot.rendering.comment import render
from reprobot_core import formats
from reprobot_core.judged_cells import judge_cells
from reprobot_core.measuring.rank_test import ALPHA, ratio_of
from reprobot_core.observation import MemoryTrace, Reading, Readings
from reprobot_core.report import Script
from reprobot_core.results import CellResult, Results
from reprobot_core.symptom import CostClaim, Symptom
from reprobot_runner.execution.interleaving import Interleaving
from tests.support.runs import cell, error, matrix, ran

MB = 1 << 20
SINCE = CostClaim("version", slow="2.8", fast="2.6", factor=4)


def timed(rounds=10, **seconds):
    """Runs that print these times, give or take a fifth."""
    noise = random.Random(str(seconds))
    printed = (
        tuple(Reading(label, value * noise.uniform(1, 1.2)) for label, value in seconds.items()) for _ in range(99)
    )
    return [ran(readings=Readings(number, next(printed))) for number in range(rounds + 1)]


def judged(runs, cost, kind="slowdown"):
    plan, results = matrix(runs, Script("import torch\n", Symptom(kind, cost=cost, basis="title")))
    verdict = judge(plan, results)
    return verdict, [found.outcome for found in verdict.matrix.history()], render(plan, results, verdict)


def test_the_interval_leaves_out_one_just_as_often_as_the_test_allows():
    values = range(1, 15)
    lows = [
        ratio_of(ours, [one for one in values if one not in ours]).low for ours in itertools.combinations(values, 7)
    ]
    assert sum(low > 1 for low in lows) == 2 <= ALPHA * len(lows)
    assert ratio_of([10.0] * 6, [1.0] * 6).low == 0


def test_a_regression_has_medians_a_ratio_and_its_operators():
    def profile(copy):
        return ran(readings=Readings(operators=(Reading("aten::copy_", copy), Reading("aten::sort", 1))))

    runs = {"2.4.1": timed(0, sort=9), "2.6.0": [*timed(sort=1), profile(1)], "2.7.1": timed(sort=1.3)}
    verdict, outcomes, comment = judged({**runs, "2.8.0": [*timed(sort=3), profile(3)]}, SINCE)
    assert (verdict.name, outcomes) == ("regression", ["clean", "clean", "clean", "reproduced"])
    figure = verdict.matrix.showing[0].figure
    assert 2.5 < figure.ratio.low < figure.ratio.estimate < figure.ratio.high < 3.6
    assert "| 2.8.0 | ❌ reproduced | 3." in comment
    assert "the added time is in `aten::copy_` (100%)" in comment
    assert "Looked for: at least 2 times the time that it takes on an earlier version (the report says 4)" in comment


@pytest.mark.parametrize(
    ("runs", "name"),
    [
        ({"2.6.0": timed(sort=1), "2.8.0": timed(sort=1.01)}, "not-reproduced"),
        ({"2.6.0": timed(3, sort=1), "2.8.0": timed(3, sort=9)}, "inconclusive"),
        # Neither is as old as the version that the report calls fast.
        ({"2.7.1": timed(sort=1), "2.8.0": timed(sort=1.01)}, "inconclusive"),
        ({"2.7.1": timed(sort=1), "2.8.0": timed(sort=9)}, "regression"),
        ({"2.8.0": timed(sort=1), "2.9.0": timed(sort=1.01)}, "inconclusive"),
        ({"2.4.1": timed(sort=1), "2.6.0": timed(sort=1.01)}, "inconclusive"),
        ({"2.6.0": ran("", error()), "2.8.0": timed(sort=1)}, "inconclusive"),
        # A number that never changes is a result.
        (
            {v: [ran(readings=Readings(n, (Reading("x", 1),))) for n in range(9)] for v in ("2.6.0", "2.8.0")},
            "inconclusive",
        ),
    ],
)
def test_a_version_is_clean_only_against_one_that_is_known_to_be_fast(runs, name):
    verdict, _, comment = judged(runs, SINCE)
    assert verdict.name == name
    assert "Is this the bug?" not in comment


@pytest.mark.parametrize(
    ("seconds", "outcomes"),
    [
        ((1, 2.5, 2.51), ["clean", "inconclusive", "inconclusive"]),
        ((1, 6, 6.01), ["clean", "reproduced", "reproduced"]),
        ((1, 1.2, 3), ["clean", "clean", "reproduced"]),
    ],
)
def test_a_difference_that_is_older_and_smaller_than_the_reported_one_may_be_another(seconds, outcomes):
    runs = {version: timed(sort=time) for version, time in zip(("2.4.1", "2.6.0", "2.8.0"), seconds, strict=True)}
    assert judged(runs, replace(SINCE, fast=""))[1] == outcomes


def test_the_version_that_is_called_fast_may_be_the_later_one():
    runs = {"2.6.0": timed(sort=5), "2.8.0": timed(sort=1), "2.10.0": timed(sort=1.01)}
    assert judged(runs, replace(SINCE, slow="2.6", fast="2.7"))[0].name == "fixed"


def test_only_runs_of_the_same_rounds_are_compared():
    later = [replace(run, readings=replace(run.readings, round=20 + at)) for at, run in enumerate(timed(sort=9))]
    assert judged({"2.6.0": timed(sort=1), "2.8.0": later}, SINCE)[0].name == "inconclusive"


def test_compiled_is_compared_with_compile_off():
    runs = {"2.6.0": timed(f=5), "2.8.0": timed(f=1)}
    runs |= {cell(version, compile="off"): timed(f=1.1) for version in runs}
    assert judged(runs, CostClaim("eager"))[1] == ["reproduced", "clean"]


@pytest.mark.parametrize(
    ("cost", "outcomes"),
    [
        (CostClaim("other-side", "sort is slower", "topk"), ["reproduced", "clean"]),
        (CostClaim("other-side", "topk is slower", "sort"), ["clean", "clean"]),
        (CostClaim("other-side", times=(("topk", 0.1), ("sort", 0.9))), ["reproduced", "clean"]),
        (CostClaim("other-side", "it is slower", "the other"), ["inconclusive"] * 2),
        (CostClaim("other-side", "sort is slower", "in Julia"), ["inconclusive"] * 2),
    ],
)
def test_two_sides_of_one_script_are_told_by_the_reports_words_or_figures(cost, outcomes):
    assert judged({"2.6.0": timed(sort=6, topk=1), "2.8.0": timed(sort=1, topk=1.01)}, cost)[1] == outcomes


@pytest.mark.parametrize(("megabytes", "outcome"), [((200, 700), "reproduced"), ((2, 20), "clean")])
def test_peaks_are_compared_above_a_floor(megabytes, outcome):
    old, new = (
        [ran(readings=Readings(n, peaks=(Reading("memory", size * MB),))) for n in range(8)] for size in megabytes
    )
    assert judged({"2.6.0": old, "2.8.0": new}, SINCE, "peak-memory")[1] == ["clean", outcome]


@pytest.mark.parametrize(("factor", "outcome"), [(1, "clean"), (2, "reproduced")])
def test_rounds_go_on_until_they_decide_under_a_load_that_drifts(factor, outcome):
    noise, claim = random.Random(factor), Symptom("slowdown", cost=replace(SINCE, factor=2))
    found = Counter()
    for _ in range(20):
        results = {cell(name): CellResult(cell(name), tuple(timed(0, f=1))) for name in ("2.6.0", "2.8.0")}

        def attempt(at, results=results):
            load = 1 + len(results[at].runs) % 2 / 2
            seconds = (factor if at.torch == "2.8.0" else 1) * load * noise.uniform(1, 1.7)
            return ran(readings=Readings(0, (Reading("f", seconds),)))

        def add(new, results=results):
            results.update({at: CellResult(at, (*results[at].runs, *runs)) for at, runs in new.items()})

        def cells(results=results):
            return judge_cells(Script(), claim, results, {}, "")

        Interleaving(attempt, add, cells).settle(600)
        found[cells()[-1].outcome] += 1
    assert found == {outcome: 20}


def loop(heap=lambda n: 0, free=lambda n: 0, cuda=lambda n: 0, line=3, iterations=48, watched=False, inside=()):
    samples = [(n, 90 * MB + heap(n) + free(n), 50 * MB + heap(n), cuda(n), free(n)) for n in range(iterations)]
    return MemoryTrace(line, watched, inside, 1.0, tuple(samples))


def leaking(n):
    return n * 100 << 10


def swinging(n):
    return random.Random(n).randrange(160 * MB)


@pytest.mark.parametrize(
    ("traces", "outcome"),
    [
        ([loop(leaking)], "reproduced"),
        ([loop(leaking, free=swinging)], "reproduced"),
        ([loop(cuda=lambda n: 512 * n)], "reproduced"),
        ([loop()], "clean"),
        ([loop(free=swinging)], "clean"),
        ([loop(heap=lambda n: min(n, 28) * MB)], "clean"),
        ([loop(heap=lambda n: n % 5 * 40 * MB)], "clean"),
        ([loop(heap=lambda n: n // 20 * 9 * MB)], "inconclusive"),
        ([loop(free=lambda n: n * 4 * MB)], "inconclusive"),
        ([loop(leaking, iterations=5)], "inconclusive"),
        # The first loop builds the inputs; the inner one is undone by the outer.
        ([loop(leaking), loop(line=9)], "clean"),
        ([loop(leaking, line=4, inside=(3,), watched=True), loop(watched=True)], "clean"),
        ([loop(leaking, watched=True), loop(line=9)], "reproduced"),
        ([replace(loop(leaking), seconds=50), loop(line=9)], "clean"),
        ([replace(loop(leaking), seconds=50), replace(loop(line=9), over_items=True)], "reproduced"),
        # The work lies in a short loop, or in none.
        ([loop(leaking), loop(line=9, iterations=3)], "inconclusive"),
        ([loop(leaking), MemoryTrace(0, False, (), 30.0, ())], "inconclusive"),
        # The memory is back at the outer loop's next turn, or once the script lets go of it.
        ([loop(leaking, line=4, inside=(3,)), loop(iterations=3)], "inconclusive"),
        ([loop(leaking, line=4, inside=(3,)), loop(lambda n: leaking(48 * n), iterations=3)], "reproduced"),
        ([loop(leaking), replace(loop(leaking), afterwards=loop().samples[-1])], "inconclusive"),
        ([loop(leaking), replace(loop(leaking), afterwards=loop(leaking).samples[-1])], "reproduced"),
    ],
)
def test_a_leak_grows_in_every_window(traces, outcome):
    assert judged({"2.8.0": ran(readings=Readings(traces=tuple(traces)))}, CostClaim(), "leak")[1] == [outcome]


def test_a_leak_is_given_for_each_version_and_survives_the_results_file():
    runs = {"2.6.0": loop(leaking), "2.8.0": loop()}
    runs = {version: ran(readings=Readings(traces=(trace,))) for version, trace in runs.items()}
    verdict, _, comment = judged(runs, CostClaim(), "leak")
    assert verdict.name == "fixed"
    assert "| 2.6.0 | ❌ reproduced | 100 KB | 47 |\n| 2.8.0 | ✅ clean | 0 bytes | 47 |" in comment
    (results,) = matrix(runs)[1]
    assert formats.load(Results, formats.dump(results), "results") == results
    assert judged(runs, CostClaim(bytes_per_iteration=5 * MB), "leak")[1] == ["inconclusive", "clean"]
