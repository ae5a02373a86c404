"""The workflows that `init` writes, under act, with real torch in a real sandbox."""

import json
import shutil

import yaml

from reprobot import config
from reprobot.cli.init import SWEEP_WORKFLOW, WORKFLOW
from reprobot_core import formats
from reprobot_core.results import Results
from tests.support.act import ACTION, SINGLE_WORKFLOW
from tests.support.github_server import TOKEN
from tests.support.workflow import configure, shown

SETTINGS = {
    "torch": {"sources": {"cpu": [{"kind": "conda-forge"}], "cuda": [{"kind": "conda-forge"}]}},
    "sandbox": {"kind": "bubblewrap"},
}

# torch 2.4.1 and 2.6.0 raise this, and 2.13.0 does not.
INDEX = "index = torch.tensor([2, 0], dtype=torch.int32)\n"
REPORT = f"""`gather` rejects an index that `index_select` takes. $(touch "$STORE/../injected")

```python
import torch
{INDEX}print("::warning::said by the script", flush=True)
print(torch.arange(3.0).gather(0, index))
```

```
RuntimeError: gather(): Expected dtype int64 for index
```
"""


def results(act, device):
    (path,) = act.store.glob(f"reprobot-results-*-{device}/results.json")
    return formats.load(Results, path.read_bytes(), path.name)


def verdicts_on_the_page(act):
    assert (act.store / "reprobot-worklist/index.html").read_text().startswith("<!doctype html>")
    listed = json.loads((act.store / "reprobot-worklist/issues.json").read_text())
    return {issue["name"]: issue["verdict"] for issue in listed}


def test_two_runner_jobs_merge_and_one_may_go_missing(github, act):
    configure(github, cuda="everyone", versions=("2.6.0", "2.13.0"), **SETTINGS)
    issue = github.add_issue(REPORT, title='`touch "$STORE/../injected"`')
    log = act.play(github.opened(issue))
    assert "**Fixed: gone by torch 2.13.0** (last seen in 2.6.0" in shown(issue)
    assert "| torch | CPU | CUDA" in shown(issue)
    assert "died or never started" not in shown(issue)
    assert results(act, "cpu").sandbox == "bubblewrap"
    assert results(act, "cpu").complete and results(act, "cuda").complete
    assert issue.labels == ["repro: fixed"]
    assert len(github.requests) <= 12, github.requests
    assert "said by the script" in shown(issue)
    assert "said by the script" not in log.partition("Summary")[0]
    assert not (act.folder / "injected").exists()
    assert not any(TOKEN.encode() in path.read_bytes() for path in act.store.rglob("*.*"))

    act.play(github.comment(issue, "/rerun", "maintainer"), lose="-cuda")
    assert "**Fixed: gone by torch 2.13.0**" in shown(issue)
    assert "died or never started" in shown(issue)
    assert issue.comments[-1].reactions == ["eyes", "rocket"]


def test_a_whole_life(github, act):
    configure(github, versions=("2.6.0",), **SETTINGS)
    issue = github.add_issue(REPORT.replace(INDEX, ""))
    act.play(github.opened(issue))
    assert "`index`" in shown(issue)
    assert issue.labels == ["repro: needs-repro"]
    assert not list(act.store.glob("reprobot-results-*"))

    act.play(github.edit(issue, REPORT))
    assert "**Reproduced on torch 2.6.0.**" in shown(issue)
    assert issue.labels == ["repro: reproduced"]

    act.play(github.comment(issue, "/rerun torch=2.4.1 repeat=4"))
    assert "**Reproduced on torch 2.4.1 and 2.6.0.**" in shown(issue)
    assert "4 of 4" in shown(issue)
    assert issue.comments[-1].reactions == ["eyes", "rocket"]

    # This stands in for a fix: it converts the index before the operator sees it.
    fix = "torch.Tensor.gather = lambda self, dim, index: torch.gather(self, dim, index.long())"
    head = github.push(12, {"torch/nn/modules/module.py": f"@@ -1,1 +1,2 @@\n import torch\n+{fix}"})
    act.play(github.comment(issue, "/test #12", "maintainer"))
    assert f"**Pull request #12 at `{head[:12]}` fixes it** on torch 2.6.0" in shown(issue)

    act.play(github.comment(issue, "/triage bug", "maintainer"))
    assert "Maintainer's outcome: this is a bug" in shown(issue)
    assert not list(act.store.glob("reprobot-results-*"))

    configure(github, versions=("2.6.0", "2.13.0"), **SETTINGS)
    act.play(github.schedule())
    assert "no longer reproduces on 2.13.0" in shown(issue)
    assert "Maintainer's outcome: this is a bug" in shown(issue)
    assert sorted(issue.labels) == ["repro: fixed", "triage: bug"]
    assert github.writes.count("POST /issues/1/comments") == 1
    assert verdicts_on_the_page(act) == {"1": "fixed"}


def test_a_workflow_that_holds_its_own_schedule_still_works(github, act):
    (act.repository / SWEEP_WORKFLOW).unlink()
    shutil.copy(SINGLE_WORKFLOW, act.repository / WORKFLOW)
    configure(github, versions=("2.6.0",), **SETTINGS)
    issue = github.add_issue(REPORT)
    act.play(github.opened(issue))
    assert issue.labels == ["repro: reproduced"]
    configure(github, versions=("2.6.0", "2.13.0"), **SETTINGS)
    act.play(github.schedule())
    assert issue.labels == ["repro: fixed"]


def test_the_hosted_set_up_prepares_githubs_machine_and_answers(github, act):
    shutil.rmtree(act.repository / ".github")
    act.init("--hosted", "--action", ACTION)
    written = yaml.safe_load((act.repository / config.PATH).read_text())
    # Where act runs there is no index to pick versions from.
    torch = {"versions": ["2.6.0"], "pick-versions": False, **SETTINGS["torch"]}
    github.files[config.PATH] = yaml.safe_dump({**written, "torch": torch}).encode()
    # This sudo only takes notes, so that the machine that runs the tests stays as it is.
    (act.programs / "sudo").write_text(f'#!/bin/sh\necho "$@" >> {act.folder}/sudo.log\n')
    (act.programs / "sudo").chmod(0o755)
    act.variables["RUNNER_ENVIRONMENT"] = "github-hosted"
    issue = github.add_issue(REPORT, "maintainer")
    act.play(github.opened(issue))
    assert issue.labels == ["repro: reproduced"]
    assert (act.folder / "sudo.log").read_text().count("apparmor_restrict_unprivileged_userns=0") == 1


def test_a_report_job_that_does_not_get_through_is_recovered(github, act):
    configure(github, **SETTINGS)
    issue = github.add_issue(REPORT.replace(INDEX, ""))
    github.fail("POST /issues/1/comments", 403, "Resource not accessible by integration")
    log = act.play(github.opened(issue), succeeds=False)
    assert "issues: write" in log
    assert issue.labels == ["repro: needs-repro"]
    (kept,) = act.store.glob("reprobot-comment-*/comment.md")
    assert kept.read_text().strip() in shown(issue)
    assert not list(act.store.glob("reprobot-worklist"))

    # A sweep with nothing to run still writes the page.
    act.play(github.schedule())
    assert verdicts_on_the_page(act) == {"1": "needs-repro"}
