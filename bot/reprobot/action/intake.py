"""The plan stage: from the event to tickets, and the matrices of the jobs that follow."""

import json

from reprobot import config
from reprobot.action import events
from reprobot.action.artifacts import Errand, write_errand
from reprobot.action.commands import admit
from reprobot.action.desk import Desk
from reprobot.action.dispatch import dispatch
from reprobot.action.job import Job
from reprobot.action.sweep import sweep
from reprobot.conversation.ticket import Ticket
from reprobot.conversation.triggers import is_ignored
from reprobot.github.records import Event
from reprobot.github.repository import Repository
from reprobot.github.roles import Roles
from reprobot_core.errors import Fault


def plan(job: Job) -> None:
    name, payload = job.required("GITHUB_EVENT_NAME"), job.payload()
    if name in ("issues", "issue_comment"):
        event = Event.model_validate(payload)
        if is_ignored(event):
            job.say("Pull requests, bots and locked issues are ignored.")
            return
        repository = job.connect()
        roles = Roles(repository)
        if not admit(job, repository, roles, event):
            job.say("There is nothing to run.")
            return
        desk = _open_desk(job, repository, roles, dry_run=False)
        errand = events.answer(desk, event)
        _hand_on(desk, [errand] if errand else [])
    elif name in ("schedule", "workflow_dispatch"):
        inputs = payload.get("inputs") or {}
        repository = job.connect()
        desk = _open_desk(job, repository, Roles(repository), dry_run=inputs.get("dry-run") in (True, "true"))
        listed = str(inputs.get("issues") or "").strip()
        _hand_on(desk, list(dispatch(desk, listed)) if listed else sweep(desk))
    else:
        raise Fault(f"reprobot does not answer `{name}` events", "Use the workflow that `reprobot init` writes.")


def _open_desk(job: Job, repository: Repository, roles: Roles, *, dry_run: bool) -> Desk:
    found = repository.file(config.PATH)
    if found is None:
        job.annotate("warning", f"The default branch has no {config.PATH}, so the defaults apply.")
    return Desk(job, repository, roles, config.parse(found or b"", config.PATH), dry_run)


def _hand_on(desk: Desk, errands: list[Errand]) -> None:
    job, tickets = desk.job, [errand.ticket for errand in errands]
    for errand in errands:
        write_errand(job.folder, errand)
        job.say(
            f"#{errand.ticket.issue}: {errand.ticket.kind}, on {' and '.join(errand.ticket.devices) or 'no runner'}"
        )
    if not errands:
        job.say("There is nothing to run.")
        return
    job.output("reports", json.dumps([_entry(ticket) for ticket in tickets]))
    for device in desk.config.runners.devices:
        runner = desk.config.runners.of(device)
        jobs = [_entry(ticket) for ticket in tickets if device in ticket.devices]
        if runner and jobs:
            where = {"runs-on": runner.runs_on, "minutes": desk.config.run.job_minutes}
            job.output(device, json.dumps([entry | where for entry in jobs]))


def _entry(ticket: Ticket) -> dict[str, object]:
    return {"issue": ticket.issue, "ticket": ticket.name}
