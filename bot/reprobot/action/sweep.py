"""Picks the open issues that a sweep runs: re-tests on what is new, and the backlog."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice, zip_longest
from typing import NamedTuple

from reprobot.action.artifacts import Errand
from reprobot.action.desk import Desk
from reprobot.config.labels import OWN_NAMES
from reprobot.conversation import policy
from reprobot.conversation.content import code_digest, meaning_digest
from reprobot.conversation.retests import due_targets, runs_for
from reprobot.conversation.state import State
from reprobot.github.queries import survey
from reprobot.github.records import Issue, Timeline
from reprobot.planning.options import Options
from reprobot_core.errors import Fault
from reprobot_core.formats import plan_hash
from reprobot_core.plan import Target
from reprobot_core.report import Report, Script
from reprobot_core.vocabulary import Device

_NEVER = datetime.min.replace(tzinfo=UTC)


class _Surveyed(NamedTuple):
    issue: Issue
    timeline: Timeline
    state: State | None


def sweep(desk: Desk) -> list[Errand]:
    surveyed = list(_open_issues(desk)) if desk.config.sweep.issues else []
    backlog = _backlog(desk, surveyed) if desk.config.sweep.backlog or desk.dry_run else iter(())
    # In turns, so that nightly re-tests, which are always due, leave room for the backlog.
    turns = (errand for pair in zip_longest(_retests(desk, surveyed), backlog) for errand in pair if errand)
    errands = list(islice(turns, desk.config.sweep.issues))
    desk.job.say(f"The sweep takes {len(errands)} of {len(surveyed)} open issues.")
    return errands


def _open_issues(desk: Desk) -> Iterator[_Surveyed]:
    for issue, comments in survey(desk.repository, open_only=True):
        if issue.locked or issue.user.is_bot:
            continue
        timeline = Timeline(comments)
        try:
            yield _Surveyed(issue, timeline, desk.state(issue, timeline))
        except Fault as fault:
            desk.job.annotate("warning", str(fault))


def _retests(desk: Desk, surveyed: list[_Surveyed]) -> Iterator[Errand]:
    """The longest neglected first."""
    answered = [(one, one.state) for one in surveyed if one.state and not one.state.notice]
    candidates = _candidates(desk) if answered else {}
    for one, state in sorted(answered, key=lambda pair: pair[1].swept or _NEVER):
        due = tuple(candidates[name] for name in due_targets(state, list(candidates)))
        try:
            if due and (errand := _retest(desk, one, state, due)):
                yield errand
        except Fault as fault:
            desk.job.annotate("warning", f"#{one.issue.number} cannot be re-tested. {fault}")


def _candidates(desk: Desk) -> dict[str, Target]:
    """The configured targets, the latest release and nightly, under the names that the planner gives them."""
    defaults = desk.config.defaults()
    extra = ("latest",) * defaults.pick_versions + ("nightly",) * desk.config.sweep.nightly
    named = replace(defaults, targets=(*defaults.targets, *map(Target, extra)), pick_versions=False)
    planned = desk.plan(Report("runnable", (Script("import torch"),)), named, Options())
    return {target.name: target for target in planned.targets}


def _retest(desk: Desk, surveyed: _Surveyed, state: State, due: tuple[Target, ...]) -> Errand | None:
    issue, standing, defaults = surveyed.issue, state.standing, desk.config.defaults()
    report = desk.read(issue, surveyed.timeline, desk.job.now)
    if not standing or report.status != "runnable":
        return None
    devices = (report.scripts[0].device,)
    if state.approved != code_digest(report) and _held(desk, issue, devices):
        return None
    control = next((one for one in defaults.targets if one.name == standing.control), Target(standing.control))
    named = replace(defaults, targets=tuple(dict.fromkeys((control, *due))), pick_versions=False)
    options = Options(devices=devices, repeat=max(runs_for(standing), defaults.repeat), investigate=False)
    # The reporter's nightly is long gone, so a clean release does not contradict it.
    planned = desk.plan(replace(report, version="") if report.version == "nightly" else report, named, options)
    ticket = desk.ticket(
        issue,
        desk.job.now,
        kind="retest",
        reason="a re-test",
        plan=plan_hash(planned),
        devices=planned.devices,
        retests=standing.ticket,
    )
    return Errand(ticket, planned) if planned.cells else None


def _backlog(desk: Desk, surveyed: list[_Surveyed]) -> Iterator[Errand]:
    """An old issue whose code may not run is passed over in silence: nobody has asked for it."""
    for issue, timeline, _ in (one for one in surveyed if not one.state):
        if OWN_NAMES.intersection(issue.labels):
            # It has been answered, and a maintainer has deleted the comment.
            continue
        report = desk.read(issue, timeline, desk.job.now)
        if report.status == "not-applicable":
            continue
        planned = desk.plan(report, desk.config.defaults(), Options())
        held = _held(desk, issue, planned.devices)
        devices = tuple(device for device in planned.devices if device not in held)
        if not held or (devices and report.scripts[0].device not in held):
            ticket = desk.ticket(
                issue,
                issue.updated_at,
                kind="run",
                reason="the backlog",
                plan=plan_hash(planned),
                devices=devices,
                held=held,
                waiting=code_digest(report) if held else "",
                meaning=meaning_digest(report),
                unasked=True,
            )
            yield Errand(ticket, planned)


def _held(desk: Desk, issue: Issue, devices: tuple[Device, ...]) -> tuple[Device, ...]:
    """A lookup for every reporter would not fit the hour's requests, so only likely maintainers get one."""
    guarded = policy.needing_approval(devices, issue, desk.config)
    if guarded and issue.author_association in policy.INSIDERS and desk.roles.is_maintainer(issue.user.login):
        return ()
    return guarded
