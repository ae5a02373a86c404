"""Runs the report stage: judges the results so far, saves the summary, and publishes them."""

import json
from dataclasses import replace
from typing import get_args

from reprobot.action.artifacts import PlannedWork, read_results, read_work
from reprobot.action.job import ActionsJob
from reprobot.action.report.duplicates import DuplicateLookup
from reprobot.action.report.publishing import publish
from reprobot.github.upstream import commit_range
from reprobot.issues.judged_run import JudgedRun
from reprobot.issues.work_items import RetestItem, RunItem, WaitItem, WorkItem
from reprobot.judging.nightlies import files_at_fault, nightly_commits
from reprobot_core.errors import Fault
from reprobot_core.vocabulary import Device

# Seconds in which any job that read the comment before we wrote it will have written its own.
_SETTLING = 15


def report(job: ActionsJob, *, serialised: bool) -> None:
    work = read_work(job.folder, job.required("REPROBOT_TICKET"))
    item, run = work.item, _judge_results(job, work)
    # Saved before any request about the issue, so that a failure of GitHub's loses nothing.
    _save(job, item, run)
    if item.dry_run:
        job.say("This is a dry run: the result is in the summary and the artifact, and nothing was posted.")
        return
    lookup = DuplicateLookup(job, item)
    url, latest = publish(job, item, run, lookup)
    if not serialised:
        job.sleep(_SETTLING)
        url, latest = publish(job, item, run, lookup)
    if latest is not run:
        _save(job, item, latest)
    job.output("comment-url", url)


def _judge_results(job: ActionsJob, work: PlannedWork) -> JudgedRun | None:
    if not work.plan or not isinstance(work.item, RunItem | RetestItem):
        return None
    after = job.required("REPROBOT_DEVICE")
    ended: set[Device] = {device for device in get_args(Device) if device == after}
    if not ended:
        raise Fault(f"The input `device` is `{after}`", "Make it cpu or cuda.")
    results = []
    for device in work.item.devices:
        try:
            if found := read_results(job.folder, work.item, device):
                results.append(found)
        except Fault as fault:
            job.annotate("warning", str(fault))
            ended.add(device)
    run = JudgedRun(work.item, work.plan, tuple(results), frozenset(ended))
    if nightlies := nightly_commits(results, run.own_verdict):
        paths = files_at_fault(work.plan, results, run.own_verdict)
        return replace(run, commits=commit_range(job.repository.transport, nightlies, paths))
    return run


def _save(job: ActionsJob, item: WorkItem, run: JudgedRun | None) -> None:
    result = run.text() if run else item.notice if isinstance(item, WaitItem) else ""
    listing = item.listing if isinstance(item, RunItem | WaitItem) else ""
    if text := "\n\n".join(filter(None, (result, listing))):
        job.summarise(f"## Issue {item.issue}\n\n{text}")
        (job.folder / "comment.md").write_text(f"{text}\n", encoding="utf-8")
    if run:
        job.output("verdict", run.verdict.name)
        job.output("causes", json.dumps(run.verdict.causes))
        job.output("pending", json.dumps(run.verdict.pending))
