"""The plan stage: from the event to tickets, and the matrices of the jobs that follow."""

import json

from reprobot import config
from reprobot.action.artifacts import PlannedWork, write_work
from reprobot.action.job import ActionsJob
from reprobot.action.plan import events
from reprobot.action.plan.admission import PlanContext
from reprobot.action.plan.commands import is_worth_answering
from reprobot.action.plan.manual_runs import dispatch
from reprobot.action.plan.sweep import sweep
from reprobot.github.records import Event
from reprobot.github.repository import Repository
from reprobot.github.roles import Roles
from reprobot.issues.triggers import is_ignored
from reprobot.issues.work_items import WorkItem
from reprobot_core.errors import Fault


def plan(job: ActionsJob) -> None:
    name, payload = job.required("GITHUB_EVENT_NAME"), job.payload()
    if name in ("issues", "issue_comment"):
        event = Event.model_validate(payload)
        if is_ignored(event):
            job.say("Pull requests, bots and locked issues are ignored.")
            return
        repository = job.connect()
        roles = Roles(repository)
        if not is_worth_answering(job, repository, roles, event):
            job.say("There is nothing to run.")
            return
        context = _load_context(job, repository, roles, dry_run=False)
        work = events.answer(context, event)
        _write_outputs(context, [work] if work else [])
    elif name in ("schedule", "workflow_dispatch"):
        inputs = payload.get("inputs") or {}
        repository = job.connect()
        context = _load_context(job, repository, Roles(repository), dry_run=inputs.get("dry-run") in (True, "true"))
        listed = str(inputs.get("issues") or "").strip()
        _write_outputs(context, list(dispatch(context, listed)) if listed else sweep(context))
    else:
        raise Fault(f"reprobot does not answer `{name}` events", "Use the workflow that `reprobot init` writes.")


def _load_context(job: ActionsJob, repository: Repository, roles: Roles, *, dry_run: bool) -> PlanContext:
    found = repository.file(config.PATH)
    if found is None:
        job.annotate("warning", f"The default branch has no {config.PATH}, so the defaults apply.")
    return PlanContext(job, repository, roles, config.parse(found or b"", config.PATH), dry_run)


def _write_outputs(context: PlanContext, planned_work: list[PlannedWork]) -> None:
    job, items = context.job, [work.item for work in planned_work]
    for work in planned_work:
        write_work(job.folder, work)
        job.say(f"#{work.item.issue}: {work.item.kind}, on {' and '.join(work.item.devices) or 'no runner'}")
    if not planned_work:
        job.say("There is nothing to run.")
        return
    job.output("reports", json.dumps([_entry(item) for item in items]))
    for device in context.config.runners.devices:
        runner = context.config.runners.of(device)
        jobs = [_entry(item) for item in items if device in item.devices]
        if runner and jobs:
            where = {"runs-on": runner.runs_on, "minutes": context.config.run.job_minutes}
            job.output(device, json.dumps([entry | where for entry in jobs]))


def _entry(item: WorkItem) -> dict[str, object]:
    return {"issue": item.issue, "ticket": item.ticket}
