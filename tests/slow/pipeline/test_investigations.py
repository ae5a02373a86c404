import math
from dataclasses import replace
from pathlib import Path

import pytest

from reprobot.judging.judge import judge
from reprobot.rendering.comment import render
from reprobot_core.formats import plan_hash
from reprobot_core.symptom import Symptom
from reprobot_runner.investigations import investigate
from tests.support.pipeline import MIDDLE, NEW, OLD, issue, reprobot, runner, script

TRAINING = Path(__file__).with_name("training_script.txt").read_text()
TRAINING_ERROR = "RuntimeError: view size is not compatible with input tensor's size and stride"
# No source has 2.5.9.
RELEASES = (OLD, "2.5.1", "2.5.9", MIDDLE, "2.7.1", "2.8.0", "2.9.1", "2.10.0", NEW)
CHECKPOINT = script(
    """
    import fractions, io, torch
    saved = io.BytesIO()
    torch.save({"share": fractions.Fraction(1, 3)}, saved)
    torch.load(io.BytesIO(saved.getvalue()))
    """,
    symptom=Symptom("exception", "UnpicklingError"),
)


def investigated(main, targets, **planned):
    with runner([main], targets, **planned) as opened:
        opened.run(opened.plan.cells)
        investigate(opened)
    results = [replace(opened.results, plan=plan_hash(opened.plan))]
    verdict = judge(opened.plan, results)
    return verdict, render(opened.plan, results, verdict)


def test_bisection_finds_neighbouring_releases_around_one_that_cannot_be_had():
    verdict, comment = investigated(CHECKPOINT, [OLD, "2.7.1"], releases=RELEASES, investigations=("bisect",))
    cells = {found.version: found for found in verdict.cells}
    assert [cells[name].outcome for name in ("2.5.1", "2.5.9", MIDDLE)] == ["clean", "skipped", "reproduced"]
    assert cells["2.5.1"].runs == cells[MIDDLE].hits == 10
    assert "compare/v2.5.1...v2.6.0" in comment
    assert sum(bool(found.runs) for found in verdict.cells) <= 2 + math.ceil(math.log2(4))


def test_an_investigation_that_runs_out_of_time_leaves_the_verdict_standing():
    verdict, comment = investigated(CHECKPOINT, [OLD, NEW], releases=RELEASES, investigations=("bisect",), budget=0)
    assert (verdict.name, len(verdict.cells)) == ("regression", 2)
    assert "Bisection did not finish" in comment


def test_a_long_script_is_shrunk_to_a_few_lines():
    answer = reprobot("minimize", issue("Training fails.", TRAINING, TRAINING_ERROR), "--torch", NEW, "--device", "cpu")
    assert len(answer["original"].splitlines()) >= 100
    assert len(answer["script"].splitlines()) <= 15, answer["script"]
    assert ".view(" in answer["script"]


@pytest.mark.parametrize("targets", [[OLD, NEW], [OLD]])
def test_a_nan_is_shrunk_only_against_a_clean_cell(targets):
    source = """
        import torch
        unrelated = torch.zeros(1)
        q = torch.ones(1, 1, 2, 2)
        print(torch.nn.functional.scaled_dot_product_attention(q, q, q, torch.zeros(2, 2).bool()) / 2)
    """
    _, comment = investigated(script(source, symptom=Symptom("non-finite", "nan")), targets, requested=("reduce",))
    smaller = comment.partition("Smaller script")[2].partition("</details>")[0]
    if NEW in targets:
        assert "scaled_dot_product_attention" in smaller
        assert "unrelated" not in smaller
    else:
        assert not smaller
        assert "needs a clean cell" in comment


@pytest.mark.parametrize(("joined_by", "expected"), [("and", "fixed"), ("or", "reproduced")])
def test_a_crash_that_spares_the_first_runs_of_a_version_is_found(joined_by, expected):
    main = script(
        f"""
        import os, torch
        is_unlucky = torch.__version__.startswith("{OLD}") {joined_by} torch.initial_seed() % 5 == 4
        print(os.abort() if is_unlucky else torch.ones(1))
        """,
        symptom=Symptom("signal"),
    )
    verdict, comment = investigated(main, [OLD, NEW], investigations=("repeat",))
    assert (verdict.name, verdict.causes) == (expected, ("flaky",)), comment
