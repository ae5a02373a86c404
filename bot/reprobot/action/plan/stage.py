"""Runs the plan stage: turns the event into work items and the matrices of the jobs that follow."""

import json
from collections import defaultdict

from reprobot import config
from reprobot.action.artifacts import PlannedWork, write_work
from reprobot.action.job import ActionsJob
from reprobot.action.plan import events
from reprobot.action.plan.commands import is_worth_answering
from reprobot.action.plan.context import PlanContext
from reprobot.action.plan.manual_runs import run_listed
from reprobot.action.plan.sweep import sweep
from reprobot.github.records import Event
from reprobot.github.roles import Roles
from reprobot.issues.triggers import is_ignored
from reprobot.issues.work_items import RetestItem, RunItem
from reprobot_core.errors import Fault


def plan(job: ActionsJob) -> None:
    name, payload = job.required("GITHUB_EVENT_NAME"), job.payload()
    if name in ("issues", "issue_comment"):
        event = Event.model_validate(payload)
        if is_ignored(event):
            job.say("Pull requests, bots and locked issues are ignored.")
        elif is_worth_answering(job, roles := Roles(job.repository), event):
            context = _load_context(job, roles, dry_run=False)
            work = events.answer(context, event)
            _write_outputs(context, [work] if work else [])
        else:
            job.say("There is nothing to run.")
    elif name in ("schedule", "workflow_dispatch"):
        inputs = payload.get("inputs") or {}
        context = _load_context(job, Roles(job.repository), dry_run=inputs.get("dry-run") in (True, "true"))
        listed = str(inputs.get("issues") or "").strip()
        _write_outputs(context, list(run_listed(context, listed)) if listed else sweep(context))
    else:
        raise Fault(f"reprobot does not answer `{name}` events", "Use the workflow that `reprobot init` writes.")


def _load_context(job: ActionsJob, roles: Roles, *, dry_run: bool) -> PlanContext:
    found = job.repository.file(config.PATH)
    if found is None:
        job.annotate("warning", f"The default branch has no {config.PATH}, so the defaults apply.")
    return PlanContext(job, job.repository, roles, config.parse(found or b"", config.PATH), dry_run)


def _write_outputs(context: PlanContext, planned_work: list[PlannedWork]) -> None:
    """Write each item's files, and the job matrices for the reports and for each device."""
    job, config = context.job, context.config
    matrices: dict[str, list[dict[str, object]]] = defaultdict(list)
    for work in planned_work:
        write_work(job.folder, work)
        entry: dict[str, object] = {"issue": work.item.issue, "ticket": work.item.ticket}
        matrices["reports"].append(entry)
        devices = work.item.devices if isinstance(work.item, RunItem | RetestItem) else ()
        for device in devices:
            if runner := config.runners.of(device):
                matrices[device].append(entry | {"runs-on": runner.runs_on, "minutes": config.run.job_minutes})
        job.say(f"#{work.item.issue}: {work.item.kind}, on {' and '.join(devices) or 'no runner'}")
    if not planned_work:
        job.say("There is nothing to run.")
    for name, matrix in matrices.items():
        job.output(name, json.dumps(matrix))
