"""Carries out a slash command, or says why not."""

import re
from dataclasses import dataclass, replace

from reprobot.action.artifacts import PlannedWork
from reprobot.action.job import ActionsJob
from reprobot.action.plan.admission import RunRequest, admit
from reprobot.action.plan.context import PlanContext
from reprobot.action.plan.proposed_fix import diff_of
from reprobot.github.records import Comment, Event, Issue, Timeline
from reprobot.github.repository import Reaction
from reprobot.github.roles import Roles, RoleUnknown
from reprobot.issues import stated_symptoms, wording
from reprobot.issues.arguments import USAGE, UsageError, decision_of, options_of, pull_request_of
from reprobot.issues.commands import Command, find_command
from reprobot.issues.content import code_digest, meaning_digest
from reprobot.issues.policy import reply_to
from reprobot.issues.state import SymptomStatement
from reprobot.issues.work_items import TriageItem, WaitItem
from reprobot.rendering.markdown import code
from reprobot_core.errors import Fault
from reprobot_core.report import Report

_ERROR_LINE = re.compile(r"(?m)^[ >]{0,8}((?:\w{1,40}\.){0,6}\w{0,60}(?:Error|Exception|Warning|Unsupported): .+)")


def is_worth_answering(job: ActionsJob, roles: Roles, event: Event) -> bool:
    """Return whether an event is worth any more requests. A stranger's command costs a lookup and a reaction."""
    if not event.comment:
        return True
    by_reporter = event.comment.user.is_called(event.issue.user.login)
    command = find_command(event.comment.body) if event.action == "created" else None
    if command is None:
        return by_reporter
    try:
        if roles.is_maintainer(event.comment.user.login) or (by_reporter and command.name not in ("triage", "test")):
            return True
        job.say(f"Refused: the commenter may not use /{command.name} here.")
    except RoleUnknown as fault:
        job.annotate("warning", f"Refused, because {fault}")
    # No reply, so that nobody can make the bot talk. A near miss or `/help` may be meant for another bot.
    if command.acts:
        _react(job, event.comment, "-1")
    return False


def answer_command(context: PlanContext, event: Event, timeline: Timeline) -> PlannedWork | None:
    """Carry out or decline a command from a maintainer or the reporter."""
    if not event.comment or not (command := find_command(event.comment.body)):
        return None
    by_maintainer = context.roles.is_maintainer(event.comment.user.login)
    return _CommandHandler(context, event.issue, timeline, event.comment, command, by_maintainer).handle()


@dataclass(frozen=True)
class _CommandHandler:
    context: PlanContext
    issue: Issue
    timeline: Timeline
    comment: Comment
    command: Command
    by_maintainer: bool

    def handle(self) -> PlannedWork | None:
        command = self.command
        if command.typo:
            self._decline("confused", wording.did_you_mean(command.typo, command.name))
        elif command.name == "help":
            self._reply(wording.help_text(USAGE))
        else:
            try:
                return self._run() if command.runs else self._triage()
            except UsageError as mistake:
                self._decline("confused", f"{mistake} Usage: `{USAGE[command.name]}`")
        return None

    def _triage(self) -> PlannedWork:
        decision_of(self.command)
        fields = self.context.item_fields(self.issue, self.comment.created_at)
        return PlannedWork(TriageItem(**fields, command_id=self.comment.id))

    def _run(self) -> PlannedWork | None:
        context, at, command = self.context, self.comment.created_at, self.command
        options = options_of(command, context.config.commands)
        accepted = (self.comment.id,) if self.by_maintainer and command.code else ()
        report = context.read(self.issue, self.timeline, at, accepted)
        if report.status == "not-applicable":
            self._decline("confused", wording.NOT_A_BUG_REPORT)
            return None
        reason = code(" ".join((f"/{command.name}", *command.words)), 100)
        request = RunRequest(
            self.issue, self.timeline, at, reason, options, by_reporter=not self.by_maintainer, command=self.comment
        )
        if command.name != "symptom":
            request = replace(request, approves=self.by_maintainer, accepted=accepted, notes=self._unused_paste(report))
        elif stated := self._statement(report):
            request = replace(request, stated=stated)
        else:
            return None
        try:
            if command.name == "test":
                number = pull_request_of(command, context.repository.name)
                request = replace(request, options=replace(options, diff=diff_of(context.repository, number, at)))
            work = admit(context, request, report)
        except RoleUnknown:
            raise
        except Fault as fault:
            self._decline("confused", f"Not run: {code(str(fault), 300)}")
            return None
        if isinstance(work.item, WaitItem):
            self._decline("-1", work.item.notice)
            # The next approval needs the comment to show this code.
            return work if work.item.waiting else None
        _react(context.job, self.comment, "eyes")
        return work

    def _statement(self, report: Report) -> SymptomStatement | None:
        """Return what a `/symptom` states, or None after declining it."""
        state, digest = self.context.state(self.issue, self.timeline), code_digest(report)
        if report.status != "runnable":
            self._decline("confused", wording.NO_SCRIPT_FOR_SYMPTOM)
            return None
        symptom, target = stated_symptoms.symptom_of(self.command, state, digest)
        if not self.by_maintainer and stated_symptoms.is_final(stated_symptoms.statement_on(state, digest)):
            self._decline("-1", wording.SYMPTOM_IS_FINAL)
            return None
        return SymptomStatement(
            symptom=symptom,
            target=target,
            code=digest,
            by=self.comment.user.login,
            by_maintainer=self.by_maintainer,
            order=(self.comment.created_at, self.comment.id),
        )

    def _unused_paste(self, report: Report) -> tuple[str, ...]:
        """Return a note if something is pasted under the command and has no effect on the run.

        An error there may be a runner's or a second bug's, so it is never taken for the symptom unasked.
        """
        errors = _ERROR_LINE.findall(self.comment.body)
        if not errors and not self.command.code:
            return ()
        before = self.context.read(self.issue, self.timeline.without(self.comment), self.comment.created_at)
        if meaning_digest(before) != meaning_digest(report):
            return ()
        return (wording.unused_paste(errors[-1] if errors else ""),)

    def _decline(self, reaction: Reaction, text: str) -> None:
        self.context.job.say(f"Declined: {text}")
        _react(self.context.job, self.comment, reaction)
        self._reply(text)

    def _reply(self, text: str) -> None:
        author = self.context.config.bot_login
        reply = reply_to(self.comment, text, self.timeline.comments, author)
        if reply and not reply.replaces:
            self.context.repository.post(self.issue.number, reply.body, author)
        elif reply and reply.replaces and self.by_maintainer:
            self.context.repository.edit(reply.replaces.id, reply.body)


def _react(job: ActionsJob, comment: Comment, reaction: Reaction) -> None:
    try:
        job.repository.react(comment.id, reaction)
    except Fault as fault:
        job.annotate("warning", f"The command got no reaction. {fault}")
