"""Nightlies in an issue's life: the reporter's own, the commits between two, and a bisection that carries on."""

from dataclasses import replace

import pytest

from reprobot_core import formats
from reprobot_core.plan import Cell
from tests.support.nightly_index import dated, sha, tell_history
from tests.support.wheel_index import serving, torch_wheel
from tests.support.workflow import configure, observe, report, shown

NAMES = dated(9)


@pytest.fixture(autouse=True)
def nightly_index(github, monkeypatch):
    monkeypatch.setattr("reprobot.action.plan.context.known_releases", lambda sources: ())
    with serving() as index:
        index.add(*(torch_wheel(f"{name}+cpu") for name in NAMES))
        sources = {"cpu": [{"kind": "conda-forge"}, {"kind": "index", "url": index.url, "nightly": True}]}
        configure(github, torch={"versions": ["2.4.1", "2.6.0"], "pick-versions": True, "sources": sources})
        yield


def bisected(bot, delivery, good, bad, abandoned=()):
    """Play a run in which the bisection has got to these two nightlies."""
    run = bot.start(delivery)
    plan = run.plan()
    added = replace(
        plan,
        cells=(*plan.cells, *(Cell(0, name, "cpu") for name in (good, bad))),
        targets=(*plan.targets, *map(plan.target, (good, bad))),
    )
    results = observe(added, "cpu", (bad, "2.6.0"), "")
    builds = tuple(replace(build, nightly_commit=sha("nightly", build.target)) for build in results.builds)
    results = replace(results, plan=formats.plan_hash(plan), builds=builds, abandoned=abandoned)
    run.results_file("cpu").write_bytes(formats.dump(results))
    assert run.report("cpu").code == 0


def test_the_commits_between_two_nightlies_are_linked(github, bot):
    tell_history(github, NAMES)
    issue = github.add_issue(report())
    bisected(bot, github.opened(issue), *NAMES[3:5])
    assert f"first seen in torch {NAMES[4]}" in shown(issue)
    assert (
        f"[2 commits](https://github.com/pytorch/pytorch/compare/{sha('main', NAMES[3])}...{sha('main', NAMES[4])})"
        in shown(issue)
    )


def test_where_github_does_not_know_them_the_link_goes_by_date(github, bot):
    issue = github.add_issue(report())
    bisected(bot, github.opened(issue), *NAMES[3:5])
    assert "/commits/main?since=2024-10-04&until=2024-10-05" in shown(issue)


def test_the_next_bisect_starts_from_the_bounds_of_the_last(github, bot):
    issue = github.add_issue(report())
    bisected(bot, github.opened(issue), NAMES[2], NAMES[6], abandoned=(("bisect", "it ran out of time"),))
    assert f"came in after torch {NAMES[2]}, by {NAMES[6]}" in shown(issue)
    assert "`/bisect` carries on" in shown(issue)
    plan = bot.start(github.comment(issue, "/bisect", "maintainer")).plan()
    assert [target.name for target in plan.targets] == ["2.4.1", NAMES[2], NAMES[6], "2.6.0"]


def test_a_dated_nightly_can_be_named(github, bot):
    issue = github.add_issue(report())
    bot.play(github.opened(issue))
    plan = bot.start(github.comment(issue, f"/rerun torch={NAMES[1]}", "maintainer")).plan()
    assert [target.name for target in plan.targets] == [NAMES[1]]


@pytest.mark.parametrize(("version", "is_tried"), [(NAMES[5], True), ("2.6.0.dev20240101", False)])
def test_the_reporters_nightly_is_tried_while_the_index_has_it(github, bot, version, is_tried):
    issue = github.add_issue(f"{report()}\n\nPyTorch version: {version}+cpu")
    assert (version in [target.name for target in bot.start(github.opened(issue)).plan().targets]) == is_tried
