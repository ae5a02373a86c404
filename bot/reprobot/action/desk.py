"""Turns a request for a run into a ticket, under the config's policy and quota."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from reprobot.action.artifacts import Errand
from reprobot.action.job import Job
from reprobot.config import Config
from reprobot.conversation import comment, policy, wording
from reprobot.conversation.content import code_digest, meaning_digest, thread_of
from reprobot.conversation.state import State
from reprobot.conversation.ticket import Ticket
from reprobot.github.queries import unedited_since
from reprobot.github.records import Comment, Issue, Timeline
from reprobot.github.repository import Repository
from reprobot.github.roles import Roles
from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.planning.planner import plan
from reprobot.planning.releases import Release, known_releases
from reprobot.reading import read
from reprobot_core.errors import Fault
from reprobot_core.formats import plan_hash
from reprobot_core.plan import Plan
from reprobot_core.report import Report


@dataclass(frozen=True)
class Request:
    issue: Issue
    timeline: Timeline
    at: datetime
    # Markdown, such as "an edit".
    reason: str
    options: Options = Options()
    # A maintainer vouches for the issue as it stood at `at`.
    approves: bool = False
    # The reporter started it, on an issue that was already there.
    by_reporter: bool = False
    command: Comment | None = None


@dataclass
class Desk:
    job: Job
    repository: Repository
    config: Config
    dry_run: bool = False

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.repository)

    @cached_property
    def releases(self) -> tuple[Release, ...]:
        settings = self.config.defaults().settings
        return known_releases((*settings.cpu_sources, *(settings.cuda_sources if self.config.runners.cuda else ())))

    def read(self, issue: Issue, timeline: Timeline, at: datetime) -> Report:
        """What was posted after `at` is another event's business, and no approval at `at` covers it."""
        earlier = (one for one in timeline.comments if one.created_at <= at)
        return read(thread_of(issue, earlier, self.roles.is_maintainer))

    def state(self, issue: Issue, timeline: Timeline) -> State | None:
        posted = comment.find(timeline.comments, self.config.bot_login, issue.number)
        return posted.page.state if posted else None

    def plan(self, report: Report, defaults: Defaults, options: Options) -> Plan:
        names = (*options.torch, *(target.name for target in defaults.targets if not target.python))
        vague = any(name != "nightly" and name.count(".") != 2 for name in names)
        needed = report.status == "runnable" and (defaults.pick_versions or vague or options.bisect_range)
        request = f"{self.job.run_id}.{self.job.variable('GITHUB_RUN_ATTEMPT')}"
        return plan(report, defaults, replace(options, request=request), self.releases if needed else ())

    def ticket(self, issue: Issue, at: datetime, **fields: Any) -> Ticket:
        return Ticket(
            issue=issue.number,
            reporter=issue.user.login,
            order=(at, self.job.run_id),
            bot_login=self.config.bot_login,
            labels=self.config.labels,
            run_url=self.job.run_url,
            dry_run=self.dry_run,
            **fields,
        )

    def grant(self, request: Request, report: Report) -> Errand:
        """A `run` ticket, or a `wait` ticket that says why not."""
        issue, at, options = request.issue, request.at, request.options
        planned = self.plan(report, self.config.defaults(), options)
        state = self.state(issue, request.timeline)
        guarded = policy.needing_approval(planned.devices, issue, self.config)
        vouched = request.approves and self._replies_stand(request)
        approved = vouched or (bool(guarded) and self._is_approved(request, report, state))
        held = () if approved else guarded
        devices = tuple(device for device in planned.devices if device not in held)
        waiting = code_digest(report) if held else ""
        if held and not devices:
            reason = wording.unapproved(self.config.labels.run, overtaken=request.approves)
            return Errand(self.ticket(issue, at, kind="wait", reason=reason, waiting=waiting))
        spends = bool(devices) and request.by_reporter and not self.roles.is_maintainer(issue.user.login)
        if spends and not policy.within_quota(at, issue, request.timeline, state.spent if state else (), self.config):
            reason = wording.over_quota(self.config.commands.reporter_runs_per_day)
            return Errand(self.ticket(issue, at, kind="wait", reason=reason))
        ticket = self.ticket(
            issue,
            at,
            kind="run",
            reason=request.reason,
            command_id=request.command.id if request.command else 0,
            command_url=request.command.html_url if request.command else "",
            plan=plan_hash(planned),
            devices=devices,
            held=held,
            meaning=meaning_digest(report),
            approved=code_digest(report) if approved else "",
            waiting=waiting,
            spends=spends,
            narrowed=bool(options.torch or options.devices or options.bisect_range),
        )
        return Errand(ticket, planned)

    def stood_at(self, moment: datetime, issue: Issue, timeline: Timeline, report: Report) -> bool:
        """The issue held just this code at `moment`."""
        if policy.reply_edited_since(moment, issue, timeline) or policy.renamed_since(moment, timeline):
            return False
        if code_digest(self.read(issue, timeline, moment)) != code_digest(report):
            return False
        try:
            return unedited_since(self.repository, issue, moment)
        except Fault as fault:
            self.job.annotate("warning", f"Cannot tell whether an approval still holds. {fault}")
            return False

    def _replies_stand(self, request: Request) -> bool:
        """An event holds the issue's body but not its replies, and one that is taken away uncovers an older script."""
        issue = request.issue
        if policy.reply_edited_since(request.at, issue, request.timeline):
            return False
        if not policy.lacks_comments(request.at, issue, request.timeline):
            return True
        # GitHub may count a comment that it does not show, such as a spammer's. Then the issue is as it was.
        current = self.repository.issue(issue.number)
        return current.comment_count == issue.comment_count and current.updated_at <= max(request.at, issue.updated_at)

    def _is_approved(self, request: Request, report: Report, state: State | None) -> bool:
        issue, timeline = request.issue, request.timeline
        if (state and state.approved == code_digest(report)) or self.roles.is_maintainer(issue.user.login):
            return True
        # The timeline does not show a deleted reply, so it serves only for an earlier approval whose comment is gone.
        if state or request.approves:
            return False
        moment = policy.last_approval(timeline, self.config, self.roles.is_maintainer)
        return moment is not None and self.stood_at(moment, issue, timeline, report)
