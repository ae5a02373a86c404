"""A library's repository under act: releases from an index, and the default branch built in the sandbox."""

import yaml

from reprobot import config
from tests.support import library
from tests.support.act import ACTION
from tests.support.workflow import configure, shown


def test_one_issue_is_fixed_on_main_and_another_gets_the_commit_that_broke_it(github, act):
    commits = library.make_repository(act.repository)
    (act.repository / config.PATH).unlink()
    act.init("--action", ACTION)
    written = yaml.safe_load((act.repository / config.PATH).read_text())["library"]
    assert written == {"name": library.NAME}
    settings = {"torch": {"sources": {"cpu": [{"kind": "conda-forge"}]}}, "sandbox": {"kind": "bubblewrap"}}
    configure(github, versions=("2.6.0",), library={**written, "git": str(act.repository)}, **settings)
    act.wheels = dict(library.WHEELS)

    fixed = github.add_issue(library.report("total(torch.empty(0))", library.EMPTY))
    act.play(github.opened(fixed))
    commit = commits["Accept empty tensors, for @someone"]
    assert "**Fixed on main, not yet released** (last seen in tallykit 1.1.0)." in shown(fixed)
    assert f"It was fixed by commit [`{commit[:7]}`](" in shown(fixed)
    assert f"/commit/{commit}): `Accept empty tensors, for @someone`." in shown(fixed)
    assert fixed.labels == ["repro: fixed"]

    broken = github.add_issue(library.report("peak(torch.ones(2, 3).t())", library.STRIDED, "It worked in 1.0.0."))
    act.play(github.opened(broken))
    assert "**Regression: first seen in tallykit 1.1.0** (tallykit 1.0.0 is clean)." in shown(broken)
    assert f"It was brought in by commit [`{commits['Flatten without a copy'][:7]}`](" in shown(broken)
    assert "| 1.1.0, main | 2.6.0 | ❌ reproduced |" in shown(broken)
    assert broken.labels == ["repro: regression"]
