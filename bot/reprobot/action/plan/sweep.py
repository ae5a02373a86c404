"""Picks the open issues that a sweep runs: re-tests on new versions, and the unanswered backlog."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from reprobot.action.artifacts import PlannedWork
from reprobot.action.budget import Budget
from reprobot.action.plan.context import PlanContext, plan_fields
from reprobot.action.worklist.handover import Handover, posted_row, write_handover
from reprobot.config.labels import OWN_NAMES
from reprobot.github.graphql import fetch_issues, list_issues
from reprobot.github.records import Issue, Timeline
from reprobot.issues import policy, stated_symptoms, stored_cells, wording
from reprobot.issues.code_listing import listing_of
from reprobot.issues.content import code_digest
from reprobot.issues.retests import MOVING, due_targets, runs_for
from reprobot.issues.state import State
from reprobot.issues.work_items import RetestItem, RunItem
from reprobot.planning.library import library_for
from reprobot.planning.options import Options
from reprobot_core.errors import Fault
from reprobot_core.library import MAIN
from reprobot_core.plan import Target
from reprobot_core.report import Report, Script
from reprobot_core.vocabulary import Device

_NEVER = datetime.min.replace(tzinfo=UTC)
# How many of the newest issues every sweep reads before the older ones.
_ALWAYS_READ = 50
# Its multiples spread evenly between 0 and 1, over any number of days.
_GOLDEN_RATIO = (5**0.5 - 1) / 2

_LISTED_PART = "The sweep could list only the newest {} open issues. Run older ones by their numbers."
_READ_PART = "The sweep read {} of the answered issues. The next sweeps read the others."
_PICKED_PART = "The sweep stopped looking for issues to run. The next sweep starts at another place."


class _FetchedIssue(NamedTuple):
    issue: Issue
    timeline: Timeline
    state: State
    answered: bool


def sweep(context: PlanContext) -> list[PlannedWork]:
    """Return today's re-tests and backlog issues. The budgets fit a 30-minute job and the token's hourly limit."""
    if not context.config.sweep.issues:
        context.job.say("The sweep is switched off in the config.")
        return []
    listing = Budget(context.job, requests=400, minutes=12)
    listed = list(listing.limit(list_issues(context.repository, open_only=True), _LISTED_PART))
    wanted = [issue for issue in listed if not issue.locked and not issue.user.is_bot]
    commented = [issue.number for issue in wanted if issue.may_have_comment_by(context.config.bot_login)]
    reading = Budget(context.job, requests=150, minutes=4)
    answered, unread = [], set(commented)
    for one in reading.limit(_fetch(context, commented), _READ_PART):
        unread.discard(one.issue.number)
        answered += [one] if one.answered else []
    known = {one.issue.number for one in answered}
    has_backlog = context.config.sweep.backlog or context.dry_run
    unanswered = [issue.number for issue in wanted if issue.number not in known] if has_backlog else []
    # They take turns, so that nightly re-tests, which are always due, leave room for the backlog.
    turns = zip_longest(_retests(context, answered), _backlog(context, unanswered))
    picking = Budget(context.job, requests=200, minutes=4)
    picked = filter(None, picking.limit(chain.from_iterable(turns), _PICKED_PART))
    planned_work = list(islice(picked, context.config.sweep.issues))
    context.job.say(f"The sweep takes {len(planned_work)} of {len(listed)} open issues.")
    if not context.dry_run:
        handover = Handover(
            bot_login=context.config.bot_login,
            labels=context.config.labels,
            running=tuple(work.item.issue for work in planned_work),
            unread=tuple(sorted(unread, reverse=True)) if reading.ran_out else (),
            listed=len(listed),
            has_more=listing.ran_out,
        )
        _hand_over(context, handover, answered)
    return planned_work


def _hand_over(context: PlanContext, handover: Handover, answered: list[_FetchedIssue]) -> None:
    rows = (posted_row(one.issue, one.timeline.comments, handover.bot_login, handover.labels) for one in answered)
    context.job.output("worklist", write_handover(context.job.folder, handover, filter(None, rows)))


def _reading_order(numbers: list[int], today: date) -> list[int]:
    """Return the newest first, then the rest from a place that moves daily, so that a sweep cut short starves none."""
    newest, rest = numbers[:_ALWAYS_READ], numbers[_ALWAYS_READ:]
    start = int(len(rest) * (today.toordinal() * _GOLDEN_RATIO % 1))
    return newest + rest[start:] + rest[:start]


def _fetch(context: PlanContext, numbers: list[int]) -> Iterator[_FetchedIssue]:
    for issue, comments in fetch_issues(context.repository, _reading_order(numbers, context.job.now.date())):
        if issue.locked or issue.state != "open":
            continue
        timeline = Timeline(comments)
        try:
            yield _FetchedIssue(issue, timeline, context.state(issue, timeline), context.has_answered(issue, timeline))
        except Fault as fault:
            context.job.annotate("warning", str(fault))


def _retests(context: PlanContext, answered: list[_FetchedIssue]) -> Iterator[PlannedWork | None]:
    """Yield a re-test, or None, for each issue that is due, starting with the one that was swept longest ago."""
    answered = [one for one in answered if not one.state.notice]
    candidates = _candidates(context) if answered else {}
    for one in sorted(answered, key=lambda one: one.state.swept or _NEVER):
        try:
            if _library_torch(one.state):
                if versions := due_targets(one.state, _library_candidates(context)):
                    yield _retest(context, one, (), versions)
            elif due := tuple(candidates[name] for name in due_targets(one.state, list(candidates))):
                yield _retest(context, one, due)
        except Fault as fault:
            context.job.annotate("warning", f"#{one.issue.number} cannot be re-tested. {fault}")
            yield None


def _candidates(context: PlanContext) -> dict[str, Target]:
    """Return the configured targets, the latest release and nightly, under the planner's names for them."""
    defaults = context.config.defaults()
    extra = ("latest",) * defaults.pick_versions + ("nightly",) * context.config.sweep.nightly
    named = replace(defaults, targets=(*defaults.targets, *map(Target, extra)), pick_versions=False)
    planned = context.plan(Report("runnable", (Script("import torch"),)), named, Options())
    return {target.name: target for target in planned.targets}


def _library_torch(state: State) -> str:
    """Return the torch on which the library's versions were compared, or "" if the verdict runs along torch's."""
    cells = stored_cells.unpack(state.current.cells) if state.current else ()
    return next((found.cell.torch for found in cells if found.cell.library and not found.cell.other_torch), "")


def _library_candidates(context: PlanContext) -> list[str]:
    latest = [release.version for release in context.library_releases[-1:]]
    return [*latest, MAIN] if context.config.library and context.config.sweep.main else latest


def _retest(
    context: PlanContext, fetched: _FetchedIssue, due: tuple[Target, ...], library_versions: tuple[str, ...] = ()
) -> PlannedWork | None:
    issue, state, current, defaults = fetched.issue, fetched.state, fetched.state.current, context.defaults
    report = context.read(issue, fetched.timeline, context.job.now)
    if not current or report.status != "runnable":
        return None
    devices, digest = (report.scripts[0].device,), code_digest(report)
    if state.approved != digest and _held(context, issue, devices):
        return None
    # No release shows that the script can still fail, so a clean run of other code would pass for a fix.
    if current.control in MOVING and current.code not in ("", digest):
        return None
    torch = _library_torch(state) or current.control
    control = next((one for one in defaults.targets if one.name == torch), Target(torch))
    # A re-test keeps to the versions that the verdict ran along, even if the config has gained a library since.
    library = defaults.library if library_versions else None
    named = replace(defaults, targets=tuple(dict.fromkeys((control, *due))), pick_versions=False, library=library)
    stated, repeat = stated_symptoms.statement_on(state, digest), max(runs_for(current), defaults.repeat)
    options = Options(devices=devices, repeat=repeat, investigate=False, symptom=stated.symptom if stated else None)
    if library_versions:
        if library_for(report, named) is None:
            return None
        options = replace(options, library=(current.control, *library_versions))
    # The reporter's nightly is long gone, so a clean release does not contradict it.
    report = replace(report, version="") if report.version == "nightly" else report
    planned = context.plan(report, named, options, stated_symptoms.controls(stated, None, digest))
    fields = context.item_fields(issue, context.job.now) | plan_fields(planned, report)
    item = RetestItem(**fields, devices=planned.devices, reason="a re-test", retests=current.ticket)
    return PlannedWork(item, planned) if planned.cells else None


def _backlog(context: PlanContext, numbers: list[int]) -> Iterator[PlannedWork | None]:
    """Yield a first run, or None, for each of these issues. A fault on one issue does not cost the others theirs."""
    for fetched in _fetch(context, numbers):
        try:
            yield _first_run(context, fetched)
        except Fault as fault:
            context.job.annotate("warning", f"#{fetched.issue.number} is left for a later sweep. {fault}")
            yield None


def _first_run(context: PlanContext, fetched: _FetchedIssue) -> PlannedWork | None:
    """Return the run for an issue of the backlog. Code that may not run gets no comment, since nobody has asked."""
    issue = fetched.issue
    # The bot's label without its comment means that a maintainer has deleted the comment.
    if fetched.answered or OWN_NAMES.intersection(issue.labels):
        return None
    report = context.read(issue, fetched.timeline, context.job.now)
    if report.status == "not-applicable":
        return None
    planned = context.plan(report, context.defaults, Options())
    held = _held(context, issue, planned.devices)
    devices = tuple(device for device in planned.devices if device not in held)
    if held and (not devices or report.scripts[0].device in held):
        return None
    fields = context.item_fields(issue, issue.updated_at) | plan_fields(planned, report)
    if held:
        fields |= {"waiting": code_digest(report), "listing": listing_of(report, folded=True)}
    notes = tuple(wording.held(held, context.config.labels.run, ()))
    item = RunItem(**fields, reason="the backlog", notes=notes, devices=devices, held=held, unasked=True)
    return PlannedWork(item, planned)


def _held(context: PlanContext, issue: Issue, devices: tuple[Device, ...]) -> tuple[Device, ...]:
    """Return the devices on which this issue's code needs a maintainer's approval."""
    guarded = policy.needing_approval(devices, issue, context.config)
    # The association cannot rule a maintainer out: an organisation's private members show as CONTRIBUTOR or NONE.
    return () if guarded and context.roles.is_maintainer(issue.user.login) else guarded
