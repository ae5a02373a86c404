"""Brings an issue's comment and labels up to date with one work item. Doing so twice changes nothing."""

from dataclasses import replace

from reprobot.action.job import ActionsJob
from reprobot.action.report.duplicates import DuplicateLookup
from reprobot.github.records import Timeline
from reprobot.github.repository import Gone, Repository
from reprobot.github.roles import Roles, RoleUnknown
from reprobot.issues import bot_comment, comment_updates
from reprobot.issues.bot_comment import BotComment, PostedComment
from reprobot.issues.judged_run import JudgedRun
from reprobot.issues.labelling import relabel
from reprobot.issues.state import State
from reprobot.issues.triage_decisions import decision_labels, triage_decision_of
from reprobot.issues.work_items import RunItem, TriageItem, WaitItem, WorkItem


def publish(
    job: ActionsJob, item: WorkItem, run: JudgedRun | None, lookup: DuplicateLookup
) -> tuple[str, JudgedRun | None]:
    """Write the comment and the labels. Return the comment's URL, and the run joined with the earlier ones."""
    repository = job.repository
    timeline = _open_timeline(repository, item)
    posted = bot_comment.find(timeline.comments, item.bot_login, item.issue)
    content = comment_updates.with_command(_content_of(posted, timeline, item), item)
    if run:
        joined, slow = comment_updates.with_earlier_reports(run, content.state), lookup.slow
        content = comment_updates.with_result(content, joined, lookup)
        if lookup.slow > slow:
            # The comment may have changed meanwhile. This time the lookup has its answer at hand.
            return publish(job, item, run, lookup)
        run = joined
    elif isinstance(item, WaitItem):
        content = comment_updates.with_notice(content, item)
    state = content.state
    try:
        triage = triage_decision_of(timeline, item, state, Roles(repository).is_maintainer)
        state = state.model_copy(update={"triage": triage})
    except RoleUnknown as fault:
        if isinstance(item, TriageItem):
            raise
        job.annotate("warning", f"The maintainer's outcome is left as it was, because {fault}")
    add, remove = relabel(state, timeline, item.labels, item.bot_login)
    state = state.model_copy(update={"labelled": tuple(dict.fromkeys((*state.labelled, *add)))})
    url = _write(job, item, posted, replace(content, state=state))
    # A POST that GitHub failed may still have been carried out, after we had looked for it and posted again.
    for other in bot_comment.find_all(timeline.comments, item.bot_login, item.issue):
        if other != posted and not other.displaced:
            repository.delete(other.comment.id)
    for label in remove:
        # A deleted comment takes the verdict with it, which is no reason to remove the verdict's labels.
        if content.result or content.state.notice or label.casefold() in decision_labels(item.labels):
            repository.remove_label(item.issue, label)
    if add:
        repository.add_labels(item.issue, add)
    if isinstance(item, TriageItem) and item.command_id:
        repository.react(item.command_id, "+1")
    elif isinstance(item, RunItem) and item.command_id and run and not run.running:
        repository.react(item.command_id, "confused" if run.verdict.name == "error" else "rocket")
    return url, run


def _open_timeline(repository: Repository, item: WorkItem) -> Timeline:
    timeline = repository.timeline(item.issue)
    if timeline.of_kind("transferred"):
        # The timeline does not say which way. This raises `Gone` unless the issue came here.
        repository.issue(item.issue)
    if timeline.locked:
        raise Gone(f"#{item.issue} has been locked", "The result is in the summary.")
    return timeline


def _content_of(posted: PostedComment | None, timeline: Timeline, item: WorkItem) -> BotComment:
    """Return the comment's content. A state that may be forged keeps only the labels that the issue already has."""
    if not posted:
        return BotComment(State(issue=item.issue))
    state = posted.content.state
    if not posted.displaced or not state.current:
        return posted.content
    latest = {change.label: change.event for change in timeline.of_kind("labeled", "unlabeled")}
    labels = tuple(label for label in state.current.labels if latest.get(label) == "labeled")
    current = state.current.model_copy(update={"labels": labels})
    return replace(posted.content, state=state.model_copy(update={"current": current, "labelled": labels}))


def _write(job: ActionsJob, item: WorkItem, posted: PostedComment | None, content: BotComment) -> str:
    if posted and posted.content == content and not posted.displaced:
        job.say("The comment is up to date.")
        return posted.comment.html_url
    if posted:
        if edited := job.repository.edit(posted.comment.id, content.text):
            job.say(f"Edited {edited.html_url}")
            return edited.html_url
        job.annotate("warning", f"The comment on #{item.issue} has been deleted, so it is posted anew.")
    if not (content.result or content.state.notice or content.state.triage.asked):
        job.say("There is no comment to write.")
        return ""
    created = job.repository.post(item.issue, content.text, item.bot_login)
    job.say(f"Posted {created.html_url}")
    if not created.user.is_called(item.bot_login):
        job.annotate(
            "error",
            f"The token acts as {created.user.login}, so reprobot will not find this comment again. "
            f'Put `bot-login: "{created.user.login}"` in the config.',
        )
    return created.html_url
