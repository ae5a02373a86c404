"""Decides whether a requested run may start, by the config's approval policy and quota."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from reprobot.action.artifacts import PlannedWork
from reprobot.action.plan.approval import Approval
from reprobot.action.plan.context import PlanContext, plan_fields
from reprobot.config import Config
from reprobot.github.records import Comment, Issue, Timeline
from reprobot.issues import bot_comment, policy, stated_symptoms, stored_cells, wording
from reprobot.issues.code_listing import listing_of
from reprobot.issues.commands import find_command
from reprobot.issues.content import code_digest, code_parts, variables_digest
from reprobot.issues.retests import runs_for
from reprobot.issues.state import State, SymptomStatement
from reprobot.issues.work_items import RunItem, WaitItem
from reprobot.planning.library import library_for
from reprobot.planning.options import Options
from reprobot.reading import read
from reprobot.thread import Thread
from reprobot_core.matrix import Matrix
from reprobot_core.report import Report


@dataclass(frozen=True)
class RunRequest:
    issue: Issue
    timeline: Timeline
    at: datetime
    # Markdown, such as "an edit".
    reason: str
    options: Options = Options()
    # A maintainer asked for it, which approves the code that they had before them at `at`.
    approves: bool = False
    # The reporter started it, on an issue that was already there.
    by_reporter: bool = False
    command: Comment | None = None
    # These three go into the work item.
    stated: SymptomStatement | None = None
    accepted: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()


def admit(context: PlanContext, request: RunRequest, report: Report) -> PlannedWork:
    """Return a `RunItem` with its plan, or a `WaitItem` that says why nothing may run."""
    issue, config, variables, digest = request.issue, context.config, request.options.variables, code_digest(report)
    state = context.state(issue, request.timeline)
    options, experiment = _comparable(request.options, state, digest, config)
    # The library's versions are compared on one torch, so their cells on another would not fit in.
    experiment = experiment or bool(options.torch and library_for(report, context.defaults))
    stated = request.stated or stated_symptoms.statement_on(state, digest)
    controls = stated_symptoms.controls(stated, None if experiment else state, digest)
    if "bisect" in options.requested and not options.bisect_range:
        controls = (*controls, *_bounds_so_far(state, digest))
    options = replace(options, symptom=stated.symptom if stated else None)
    planned = context.plan(report, context.defaults, options, controls)

    guarded = policy.needing_approval(planned.devices, issue, config)
    approved = bool(guarded) and _is_approved(context, request, report, state)
    with_variables = variables_digest(report, variables) if variables else ""
    # Variables need a maintainer to have typed them for this code, now or earlier.
    held = () if approved and (request.approves or with_variables in ("", state.approved_variables)) else guarded
    devices = tuple(device for device in planned.devices if device not in held)
    fields: dict[str, Any] = context.item_fields(issue, request.at) | {
        "stated": request.stated,
        "accepted": request.accepted,
    }
    if guarded and not approved:
        fields |= {"waiting": digest, "listing": listing_of(report, folded=bool(devices))}
    if held and not devices:
        notice = wording.unapproved(config.labels.run, variables, doubted=request.approves)
        return PlannedWork(WaitItem(**fields, notice=notice))
    spends = bool(devices) and request.by_reporter and not context.roles.is_maintainer(issue.user.login)
    if spends and not policy.within_quota(request.at, issue, request.timeline, state.spent, config):
        notice = wording.over_quota(config.commands.reporter_runs_per_day)
        return PlannedWork(WaitItem(**context.item_fields(issue, request.at), notice=notice))

    asked = (wording.asked(request.reason, request.command.html_url),) if request.command else ()
    item = RunItem(
        **fields,
        **plan_fields(planned, report),
        reason=request.reason,
        notes=(*asked, *request.notes, *wording.held(held, config.labels.run, variables)),
        command_id=request.command.id if request.command else 0,
        devices=devices,
        held=held,
        approved=digest if approved else "",
        approved_variables=with_variables if approved and not held else "",
        spends=spends,
        narrowed=experiment or bool(options.torch or options.library or options.devices or options.bisect_range),
        experiment=experiment,
    )
    return PlannedWork(item, planned)


def _bounds_so_far(state: State, digest: str) -> tuple[str, ...]:
    """Return the two versions between which an earlier bisection of this code had got."""
    is_current = state.current is not None and state.current.code == digest
    change = (
        Matrix().with_earlier(stored_cells.unpack(state.current.cells)).change if state.current and is_current else None
    )
    return (change.before.cell.target, change.after.cell.target) if change else ()


def _comparable(options: Options, state: State, digest: str, config: Config) -> tuple[Options, bool]:
    """Return the options with enough runs for a flaky bug, and whether their cells must stay out of the matrix."""
    current, least = state.current, 1
    if current and current.code == digest and "flaky" in current.causes:
        least = runs_for(current)
        options = replace(options, repeat=options.repeat or max(least, config.run.repeat))
    # With too few runs a flaky bug would pass for fixed, and with less time a slow script for a hang.
    is_cut_short = (options.repeat or least) < least or (options.timeout or config.run.timeout) < config.run.timeout
    return options, is_cut_short or bool(options.variables or options.python_version)


def _is_approved(context: PlanContext, request: RunRequest, report: Report, state: State) -> bool:
    """Return whether a maintainer has approved this code, now or earlier, or is its reporter."""
    if state.approved == code_digest(report) or (request.approves and _approves(context, request, report)):
        return True
    return context.roles.is_maintainer(request.issue.user.login)


def _approves(context: PlanContext, request: RunRequest, report: Report) -> bool:
    """Return whether the maintainer who makes this request wrote, or was shown, all that would run."""
    issue, timeline, at = request.issue, request.timeline, request.at
    if request.command and (command := find_command(request.command.body)) and command.code:
        from_reporter = code_parts(report) - code_parts(read(Thread(issue.title, command.code)))
        if not from_reporter:
            return True
        report = context.read(issue, timeline.without(request.command), at)
        # The maintainer's block can bring back a part of the issue that a later reply had replaced.
        if not from_reporter <= code_parts(report):
            return False
    posted = bot_comment.find(timeline.comments, context.config.bot_login, issue.number)
    return Approval(context.repository, issue, timeline, posted, at, request.command).covers(report)
