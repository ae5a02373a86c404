"""Carries out a slash command, or says why not."""

from dataclasses import dataclass

from reprobot.action.artifacts import Errand
from reprobot.action.desk import Desk, Request
from reprobot.conversation import wording
from reprobot.conversation.arguments import USAGE, Mistyped, decision_of, options_of
from reprobot.conversation.commands import Command, find_command
from reprobot.conversation.replies import reply_to
from reprobot.github.records import Comment, Event, Issue, Timeline
from reprobot.github.repository import Reaction
from reprobot.rendering.markdown import code
from reprobot_core.errors import Fault


def obey(desk: Desk, event: Event, timeline: Timeline) -> Errand | None:
    if not event.comment or not (command := find_command(event.comment.body)):
        return None
    return _Exchange(desk, event.issue, timeline, event.comment, command).settle()


@dataclass(frozen=True)
class _Exchange:
    desk: Desk
    issue: Issue
    timeline: Timeline
    comment: Comment
    command: Command

    def settle(self) -> Errand | None:
        by_maintainer = self.desk.roles.is_maintainer(self.comment.user.login)
        if not by_maintainer and not (self.command.runs and self.comment.user.is_called(self.issue.user.login)):
            self._refuse_stranger()
            return None
        try:
            return self._run(by_maintainer) if self.command.runs else self._triage()
        except Mistyped as mistake:
            self._decline("confused", f"{mistake} Usage: `{USAGE[self.command.name]}`")
            return None

    def _triage(self) -> Errand:
        decision_of(self.command)
        return Errand(self.desk.ticket(self.issue, self.comment.created_at, kind="ruling", command_id=self.comment.id))

    def _run(self, by_maintainer: bool) -> Errand | None:
        at, options = self.comment.created_at, options_of(self.command, self.desk.config.commands)
        report = self.desk.read(self.issue, self.timeline, at)
        if report.status == "not-applicable":
            self._decline("confused", wording.NOT_A_BUG_REPORT)
            return None
        reason = code(" ".join((f"/{self.command.name}", *self.command.words)), 100)
        request = Request(
            self.issue, self.timeline, at, reason, options, by_maintainer, not by_maintainer, self.comment
        )
        try:
            errand = self.desk.grant(request, report)
        except Fault as fault:
            self._decline("confused", f"Not run: {code(str(fault), 300)}")
            return None
        if errand.ticket.kind == "wait":
            self._decline("-1", errand.ticket.reason)
            return None
        self._react("eyes")
        return errand

    def _refuse_stranger(self) -> None:
        """By a reaction alone, so that nobody can make the bot talk."""
        if failure := self.desk.roles.failures.get(self.comment.user.login):
            self.desk.job.annotate("warning", f"Refused, because the commenter's role is unknown. {failure}")
        else:
            self.desk.job.say(f"Refused: the commenter may not use /{self.command.name} here.")
        self._react("-1")

    def _decline(self, reaction: Reaction, text: str) -> None:
        self.desk.job.say(f"Declined: {text}")
        self._react(reaction)
        author = self.desk.config.bot_login
        if reply := reply_to(self.comment, text, self.timeline.comments, author):
            self.desk.repository.post(self.issue.number, reply, author)

    def _react(self, reaction: Reaction) -> None:
        try:
            self.desk.repository.react(self.comment.id, reaction)
        except Fault as fault:
            self.desk.job.annotate("warning", f"The command got no reaction. {fault}")
