"""From two releases to a day of commits, on real torch under dated names.

Each nightly takes half a minute to install, so the index has few. Set `NIGHTLIES=60` for one as long as PyTorch's.
"""

import os
import shutil
from dataclasses import replace

from reprobot.github.transport import Transport
from reprobot.github.upstream import commit_range
from reprobot.judging.judge import judge
from reprobot.judging.nightlies import files_at_fault, nightly_commits
from reprobot.planning.defaults import Defaults
from reprobot.planning.nightlies import nightlies_for
from reprobot.planning.options import Options
from reprobot.planning.planner import plan as make_plan
from reprobot.rendering.comment import CommentExtras, render
from reprobot_core.plan import Target
from reprobot_core.settings import RunnerSettings, Source
from reprobot_runner.job import run_job
from tests.support.environments import real_torch
from tests.support.github_server import GitHub
from tests.support.nightly_index import dated, publish, sha, tell_history
from tests.support.reading import fenced, report_of
from tests.support.wheel_index import serving

SCRIPT = "import fractions, torch\ntorch.save(fractions.Fraction(1, 3), 'third.pt')\ntorch.load('third.pt')"


def test_nightlies_with_a_gap_and_a_broken_build(tmp_path, monkeypatch):
    count = int(os.environ.get("NIGHTLIES", "4"))
    days, gap = dated(count + 3), max(1, count // 3)
    names = days[:gap] + days[gap + 3 :]
    good, bad = names[gap - 1 : gap + 1]
    # The build that a bisection tries first is the broken one.
    broken = names[count // 2]
    report = report_of(fenced(SCRIPT), "It raises an UnpicklingError.", title="load raises an UnpicklingError")
    with real_torch("2.4.1") as old, real_torch("2.6.0") as new, serving() as index:
        publish(index, old.folders[0], names, changed_from=days[gap + 1], broken={broken})
        monkeypatch.setenv("REPROBOT_CACHE", str(tmp_path / "cache"))
        targets = (Target("old", str(old.python)), Target("new", str(new.python)))
        settings = RunnerSettings(cpu_sources=(Source("index", index.url, nightly=True),))
        defaults = Defaults(
            devices=("cpu",), targets=targets, investigations=("bisect",), budget=3000, settings=settings
        )
        plan = make_plan(report, replace(defaults, nightlies=nightlies_for(report, defaults, Options())), Options(), ())
        results = [run_job(plan, "cpu", lambda results: None, print)]
        installs = {request for request in index.requests if "/files/torch-" in request}
    shutil.rmtree(tmp_path / "cache")
    verdict = judge(plan, results)
    assert len(plan.nightlies) == count
    assert (verdict.name, verdict.matrix.change.before.version, verdict.matrix.change.after.version) == (
        "regression",
        good,
        bad,
    )
    assert len(installs) <= 8
    assert [found.version for found in verdict.cells if not found.decided] == [broken]

    with GitHub().serving() as github:
        tell_history(github, days)
        transport = Transport.from_environment({"GITHUB_API_URL": github.url})
        commits = commit_range(transport, nightly_commits(results, verdict), files_at_fault(plan, results, verdict))
    shown = render(plan, results, verdict, CommentExtras(commits=commits)).partition("<details")[0]
    assert f"[8 commits](https://github.com/pytorch/pytorch/compare/{sha('main', good)}...{sha('main', bad)})" in shown
    assert [title for _, title in commits.suspects] == [f"Load {name}" for name in days[gap + 3 : gap - 1 : -1]]
    assert len(shown.splitlines()) <= 25
