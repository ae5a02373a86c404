"""Carries out a slash command, or says why not."""

import re
from dataclasses import dataclass, replace

from reprobot.action.artifacts import Errand
from reprobot.action.desk import Desk, Request
from reprobot.action.job import Job
from reprobot.conversation import symptoms, wording
from reprobot.conversation.arguments import USAGE, Mistyped, decision_of, options_of
from reprobot.conversation.commands import Command, find_command
from reprobot.conversation.content import code_digest, meaning_digest
from reprobot.conversation.replies import reply_to
from reprobot.conversation.state import Stated
from reprobot.github.records import Comment, Event, Issue, Timeline
from reprobot.github.repository import Reaction, Repository
from reprobot.github.roles import Roles, RoleUnknown
from reprobot.rendering.markdown import code
from reprobot_core.errors import Fault
from reprobot_core.report import Report

_ERROR_LINE = re.compile(r"(?m)^[ >]{0,8}((?:\w{1,40}\.){0,6}\w{0,60}(?:Error|Exception|Warning|Unsupported): .+)")


def admit(job: Job, repository: Repository, roles: Roles, event: Event) -> bool:
    """Return whether an event is worth any more requests. A stranger's command costs a lookup and a reaction."""
    if not event.comment:
        return True
    by_reporter = event.comment.user.is_called(event.issue.user.login)
    command = find_command(event.comment.body) if event.action == "created" else None
    if command is None:
        return by_reporter
    try:
        if roles.is_maintainer(event.comment.user.login) or (by_reporter and command.name != "triage"):
            return True
        job.say(f"Refused: the commenter may not use /{command.name} here.")
    except RoleUnknown as fault:
        job.annotate("warning", f"Refused, because {fault}")
    # No reply, so that nobody can make the bot talk. A near miss or `/help` may be meant for another bot.
    if command.acts:
        _react(job, repository, event.comment, "-1")
    return False


def obey(desk: Desk, event: Event, timeline: Timeline) -> Errand | None:
    """Answer a command that has been admitted."""
    if not event.comment or not (command := find_command(event.comment.body)):
        return None
    by_maintainer = desk.roles.is_maintainer(event.comment.user.login)
    return _Exchange(desk, event.issue, timeline, event.comment, command, by_maintainer).settle()


@dataclass(frozen=True)
class _Exchange:
    desk: Desk
    issue: Issue
    timeline: Timeline
    comment: Comment
    command: Command
    by_maintainer: bool

    def settle(self) -> Errand | None:
        command = self.command
        if command.typo:
            self._decline("confused", wording.did_you_mean(command.typo, command.name))
        elif command.name == "help":
            self._reply(wording.help_text(USAGE))
        else:
            try:
                return self._run() if command.runs else self._triage()
            except Mistyped as mistake:
                self._decline("confused", f"{mistake} Usage: `{USAGE[command.name]}`")
        return None

    def _triage(self) -> Errand:
        decision_of(self.command)
        at, key = self.comment.created_at, self.comment.id
        return Errand(self.desk.ticket(self.issue, at, kind="ruling", command_id=key, accepted=(key,)))

    def _run(self) -> Errand | None:
        desk, at, command = self.desk, self.comment.created_at, self.command
        options = options_of(command, desk.config.commands)
        accepted = (self.comment.id,) if self.by_maintainer and command.code else ()
        report = desk.read(self.issue, self.timeline, at, accepted)
        if report.status == "not-applicable":
            self._decline("confused", wording.NOT_A_BUG_REPORT)
            return None
        reason = code(" ".join((f"/{command.name}", *command.words)), 100)
        request = Request(
            self.issue, self.timeline, at, reason, options, by_reporter=not self.by_maintainer, command=self.comment
        )
        if command.name != "symptom":
            request = replace(request, approves=self.by_maintainer, accepted=accepted, notes=self._unused_paste(report))
        elif stated := self._statement(report):
            request = replace(request, stated=stated)
        else:
            return None
        try:
            errand = desk.grant(request, report)
        except RoleUnknown:
            raise
        except Fault as fault:
            self._decline("confused", f"Not run: {code(str(fault), 300)}")
            return None
        if errand.ticket.kind == "wait":
            self._decline("-1", errand.ticket.reason)
            # The next approval needs the comment to show this code.
            return errand if errand.ticket.waiting else None
        _react(desk.job, desk.repository, self.comment, "eyes")
        return errand

    def _statement(self, report: Report) -> Stated | None:
        """Return what a `/symptom` states, or None after declining it."""
        state, digest = self.desk.state(self.issue, self.timeline), code_digest(report)
        if report.status != "runnable":
            self._decline("confused", wording.NO_SCRIPT_FOR_SYMPTOM)
            return None
        symptom, target = symptoms.symptom_of(self.command, state, digest)
        if not self.by_maintainer and symptoms.is_final(symptoms.statement_on(state, digest)):
            self._decline("-1", wording.SYMPTOM_IS_FINAL)
            return None
        return Stated(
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
        before = self.desk.read(self.issue, self.timeline.without(self.comment), self.comment.created_at)
        if meaning_digest(before) != meaning_digest(report):
            return ()
        return (wording.unused_paste(errors[-1] if errors else ""),)

    def _decline(self, reaction: Reaction, text: str) -> None:
        self.desk.job.say(f"Declined: {text}")
        _react(self.desk.job, self.desk.repository, self.comment, reaction)
        self._reply(text)

    def _reply(self, text: str) -> None:
        author = self.desk.config.bot_login
        reply = reply_to(self.comment, text, self.timeline.comments, author)
        if reply and not reply.replaces:
            self.desk.repository.post(self.issue.number, reply.body, author)
        elif reply and reply.replaces and self.by_maintainer:
            self.desk.repository.edit(reply.replaces.id, reply.body)


def _react(job: Job, repository: Repository, comment: Comment, reaction: Reaction) -> None:
    try:
        repository.react(comment.id, reaction)
    except Fault as fault:
        job.annotate("warning", f"The command got no reaction. {fault}")
