"""Turns a request for a run into a ticket, under the config's policy and quota."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from reprobot.action.artifacts import PlannedWork
from reprobot.action.job import ActionsJob
from reprobot.action.plan.approval import Approval, reporter_wrote_since
from reprobot.config import Config
from reprobot.github.queries import unedited_since
from reprobot.github.records import Comment, Issue, Timeline
from reprobot.github.repository import Repository
from reprobot.github.roles import Roles
from reprobot.issues import bot_comment, policy, stated_symptoms, wording
from reprobot.issues.code_listing import listing_of
from reprobot.issues.commands import find_command
from reprobot.issues.content import code_digest, meaning_digest, thread_of, variables_digest
from reprobot.issues.state import State, SymptomStatement
from reprobot.issues.work_items import WorkItem
from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.planning.planner import plan
from reprobot.planning.releases import Release, known_releases
from reprobot.reading import read
from reprobot.thread import Thread
from reprobot_core.errors import Fault
from reprobot_core.formats import plan_hash
from reprobot_core.plan import Plan, Target
from reprobot_core.report import Report
from reprobot_core.versions import is_release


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
    # These three go into the ticket.
    stated: SymptomStatement | None = None
    accepted: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass
class PlanContext:
    job: ActionsJob
    repository: Repository
    roles: Roles
    config: Config
    dry_run: bool = False
    # `read`, `plan` and `ticket` are called in turn for an issue, and each leaves here what the next one needs:
    # the `/symptom` by the code's digest, and the report by the plan's hash.
    _stated: dict[str, SymptomStatement | None] = field(default_factory=dict)
    _planned: dict[str, Report] = field(default_factory=dict)

    @cached_property
    def releases(self) -> tuple[Release, ...]:
        settings = self.config.defaults().settings
        return known_releases((*settings.cpu_sources, *(settings.cuda_sources if self.config.runners.cuda else ())))

    def read(self, issue: Issue, timeline: Timeline, at: datetime, accepted: Collection[int] = ()) -> Report:
        """Read the issue without the comments posted after `at`, which have events of their own."""
        state = self.state(issue, timeline)
        earlier = (one for one in timeline.comments if one.created_at <= at)
        accepted = {*accepted, *(state.accepted if state else ())}
        report = read(thread_of(issue, earlier, self.roles.is_maintainer, accepted))
        self._stated[code_digest(report)] = stated_symptoms.statement_on(state, code_digest(report))
        return report

    def state(self, issue: Issue, timeline: Timeline) -> State | None:
        posted = bot_comment.find(timeline.comments, self.config.bot_login, issue.number)
        return posted.content.state if posted else None

    def plan(self, report: Report, defaults: Defaults, options: Options) -> Plan:
        """Plan a run of a report that has just been read, with the symptom that is stated on its issue."""
        return self._plan_stated(report, defaults, options, self._stated.get(code_digest(report)), None)

    def item(self, issue: Issue, at: datetime, **fields: Any) -> WorkItem:
        if report := self._planned.get(fields.get("plan", "")):
            listing = listing_of(report, folded=True) if fields.get("waiting") else ""
            fields = {"code": code_digest(report), "meaning": meaning_digest(report), "listing": listing, **fields}
        return WorkItem(
            issue=issue.number,
            reporter=issue.user.login,
            order=(at, self.job.run_id),
            bot_login=self.config.bot_login,
            labels=self.config.labels,
            run_url=self.job.run_url,
            dry_run=self.dry_run,
            **fields,
        )

    def grant(self, request: RunRequest, report: Report) -> PlannedWork:
        """Return a `run` ticket, or a `wait` ticket that says why not."""
        issue, at, options, digest = request.issue, request.at, request.options, code_digest(report)
        state = self.state(issue, request.timeline)
        stated = request.stated or stated_symptoms.statement_on(state, digest)
        planned = self._plan_stated(report, self.config.defaults(), options, stated, state)
        guarded = policy.needing_approval(planned.devices, issue, self.config)
        approved = bool(guarded) and self._is_code_approved(request, report, state)
        held = () if approved and self._are_variables_approved(request, report, state) else guarded
        devices = tuple(device for device in planned.devices if device not in held)
        waiting = digest if guarded and not approved else ""
        recorded = {"waiting": waiting, "stated": request.stated, "accepted": request.accepted}
        if held and not devices:
            why = wording.unapproved(self.config.labels.run, options.variables, doubted=request.approves)
            listing = listing_of(report, folded=False) if waiting else ""
            return PlannedWork(self.item(issue, at, kind="wait", reason=why, listing=listing, **recorded))
        spends = bool(devices) and request.by_reporter and not self.roles.is_maintainer(issue.user.login)
        if spends and not policy.within_quota(at, issue, request.timeline, state.spent if state else (), self.config):
            why = wording.over_quota(self.config.commands.reporter_runs_per_day)
            return PlannedWork(self.item(issue, at, kind="wait", reason=why))
        experiment = bool(options.variables or options.python_version)
        with_variables = variables_digest(report, options.variables) if options.variables else ""
        item = self.item(
            issue,
            at,
            kind="run",
            reason=request.reason,
            notes=request.notes,
            command_id=request.command.id if request.command else 0,
            command_url=request.command.html_url if request.command else "",
            plan=plan_hash(planned),
            devices=devices,
            held=held,
            variables=options.variables,
            approved=digest if approved else "",
            approved_variables=with_variables if approved and not held else "",
            spends=spends,
            narrowed=experiment or bool(options.torch or options.devices or options.bisect_range),
            experiment=experiment,
            **recorded,
        )
        return PlannedWork(item, planned)

    def stood_at(self, moment: datetime, issue: Issue, timeline: Timeline, report: Report) -> bool:
        """Return whether the issue has held just this code since before `moment`."""
        if reporter_wrote_since(moment, issue, timeline):
            return False
        # With no comment of ours to compare with, this is the only trace of a deleted reply.
        if not self.state(issue, timeline) and issue.updated_at >= moment:
            return False
        if code_digest(self.read(issue, timeline, moment)) != code_digest(report):
            return False
        try:
            return unedited_since(self.repository, issue, moment)
        except Fault as fault:
            self.job.annotate("warning", f"Cannot tell whether the issue has been edited. {fault}")
            return False

    def _plan(self, report: Report, defaults: Defaults, options: Options) -> Plan:
        names = (*options.torch, *(target.name for target in defaults.targets if not target.python))
        vague = any(name != "nightly" and name.count(".") != 2 for name in names)
        needed = report.status == "runnable" and (defaults.pick_versions or vague or options.bisect_range)
        request = f"{self.job.run_id}.{self.job.variable('GITHUB_RUN_ATTEMPT')}"
        planned = plan(report, defaults, replace(options, request=request), self.releases if needed else ())
        self._planned[plan_hash(planned)] = report
        return planned

    def _plan_stated(
        self, report: Report, defaults: Defaults, options: Options, stated: SymptomStatement | None, state: State | None
    ) -> Plan:
        """Plan a run that looks for the stated symptom, with the versions that its behaviours are compared with."""
        is_experiment = options.variables or options.python_version
        controls = stated_symptoms.controls(None if is_experiment else state, stated, code_digest(report))
        provisioned = tuple(name for name in controls if is_release(name) or name == "nightly")
        installed = (one for one in self.config.defaults().targets if one.python and one.name in controls)
        targets = tuple(dict.fromkeys((*defaults.targets, *installed, *map(Target, provisioned))))
        torch = tuple(dict.fromkeys((*options.torch, *provisioned))) if options.torch else ()
        options = replace(options, torch=torch, symptom=stated.symptom if stated else None)
        return self._plan(report, replace(defaults, targets=targets), options)

    def _is_code_approved(self, request: RunRequest, report: Report, state: State | None) -> bool:
        if state and state.approved == code_digest(report):
            return True
        if request.approves and self._approves(request, report):
            return True
        return self.roles.is_maintainer(request.issue.user.login)

    def _are_variables_approved(self, request: RunRequest, report: Report, state: State | None) -> bool:
        """Return whether a maintainer has typed these `env=` variables for this code, now or earlier."""
        variables = request.options.variables
        if not variables or request.approves:
            return True
        return bool(state and state.approved_variables == variables_digest(report, variables))

    def _approves(self, request: RunRequest, report: Report) -> bool:
        issue, timeline, at = request.issue, request.timeline, request.at
        if request.command and (command := find_command(request.command.body)) and command.code:
            if code_digest(read(Thread(issue.title, command.code))) == code_digest(report):
                return True
            # The maintainer's own code needs no approval, but the rest comes from the reporter.
            report = self.read(issue, timeline.without(request.command), at)
        posted = bot_comment.find(timeline.comments, self.config.bot_login, issue.number)
        return Approval(self.repository, issue, timeline, posted, at, request.command).covers(report)
