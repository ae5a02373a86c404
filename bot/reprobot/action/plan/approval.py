"""Decides whether a maintainer's command, label or manual run approves the code that would run now."""

from dataclasses import dataclass
from datetime import datetime

from reprobot.github.graphql import unedited_since
from reprobot.github.records import Comment, Issue, Timeline
from reprobot.github.repository import Repository
from reprobot.issues.bot_comment import PostedComment
from reprobot.issues.content import code_digest
from reprobot_core.report import Report


@dataclass(frozen=True)
class Approval:
    """A maintainer's approval at `at`. GitHub stamps whole seconds, so anything in that second counts as later."""

    repository: Repository
    # The issue is as the event carried it, and the timeline is as it is now.
    issue: Issue
    timeline: Timeline
    posted: PostedComment | None
    at: datetime
    command: Comment | None = None

    def covers(self, report: Report) -> bool:
        """Return whether the maintainer could see exactly this code when they approved."""
        if not self.posted or self.posted.comment.created_at >= self.at:
            return self._thread_is_unchanged()
        state, digest = self.posted.content.state, code_digest(report)
        if state.approved == digest:
            return True
        if state.waiting_since:
            return state.waiting == digest and state.waiting_since < self.at
        # Nothing waits, but the comment may show this code as the script that ran on another device.
        return bool(state.current and state.current.code == digest and self.posted.comment.updated_at < self.at)

    def _thread_is_unchanged(self) -> bool:
        """Return whether the thread still reads as it did just before the approval."""
        timeline = self.timeline.without(self.command) if self.command else self.timeline
        if reporter_wrote_since(self.at, self.issue, timeline) or self._may_have_lost_comment(timeline.comments):
            return False
        return unedited_since(self.repository, self.issue, self.at)

    def _may_have_lost_comment(self, others: tuple[Comment, ...]) -> bool:
        """Return whether a comment may have been deleted since the event, which could uncover an older script."""
        earlier = sum(one.created_at < self.at for one in others) + bool(self.command)
        if earlier >= self.issue.comment_count:
            return False
        if any(one.created_at >= self.at for one in others):
            return True
        # GitHub may count a comment that it does not show, such as a spammer's. Then the issue is as it was.
        current = self.repository.issue(self.issue.number)
        latest = max(self.at, self.issue.updated_at)
        return current.comment_count != self.issue.comment_count or current.updated_at > latest


def reporter_wrote_since(moment: datetime, issue: Issue, timeline: Timeline) -> bool:
    """Return whether the title has changed since `moment`, or a reply that existed by then was written or edited."""
    replies = (comment for comment in timeline.comments if comment.user.is_called(issue.user.login))
    renamed = any(one.created_at >= moment for one in timeline.of_kind("renamed"))
    return renamed or any(reply.created_at <= moment <= reply.updated_at for reply in replies)
