"""Brings an issue's comment and labels up to date with one ticket. Doing so twice changes nothing."""

from dataclasses import replace

from reprobot.action.job import Job
from reprobot.conversation import comment, revision
from reprobot.conversation.comment import Page, Posted
from reprobot.conversation.evidence import Evidence
from reprobot.conversation.labelling import relabel
from reprobot.conversation.rulings import decision_labels, ruling_of
from reprobot.conversation.state import Ruling, State
from reprobot.conversation.ticket import Ticket
from reprobot.github.records import Timeline
from reprobot.github.repository import Gone, Repository
from reprobot.github.roles import Roles, RoleUnknown


def publish(job: Job, repository: Repository, ticket: Ticket, evidence: Evidence | None) -> tuple[str, Evidence | None]:
    """Returns the comment's URL, and the evidence with what earlier reports knew."""
    timeline = _open_timeline(repository, ticket)
    posted = comment.find(timeline.comments, ticket.bot_login, ticket.issue)
    page = revision.with_command(_page_of(posted, timeline, ticket), ticket)
    if evidence:
        evidence = revision.with_earlier_reports(evidence, page.state)
        page = revision.with_evidence(page, evidence)
    elif ticket.kind == "wait":
        page = revision.with_notice(page, ticket)
    state = page.state.model_copy(update={"ruling": _ruling(job, repository, ticket, timeline, page.state)})
    changes = relabel(state, timeline, ticket.labels, ticket.bot_login)
    state = state.model_copy(update={"labelled": tuple(dict.fromkeys((*state.labelled, *changes.add)))})
    url = _write(job, repository, ticket, posted, replace(page, state=state))
    # Left by a POST that GitHub failed, and carried out only after we had looked for it.
    for other in comment.find_all(timeline.comments, ticket.bot_login, ticket.issue):
        if other != posted and not other.displaced:
            repository.delete(other.comment.id)
    # With the comment gone there is no standing verdict, which is no reason to take its labels away.
    for label in changes.remove if page.result or page.state.notice else _outcomes_among(changes.remove, ticket):
        repository.remove_label(ticket.issue, label)
    if changes.add:
        repository.add_labels(ticket.issue, changes.add)
    _acknowledge(repository, ticket, evidence)
    return url, evidence


def _open_timeline(repository: Repository, ticket: Ticket) -> Timeline:
    timeline = repository.timeline(ticket.issue)
    if timeline.of_kind("transferred"):
        # The timeline does not say which way. This raises `Gone` unless the issue came here.
        repository.issue(ticket.issue)
    if timeline.locked:
        raise Gone(f"#{ticket.issue} has been locked", "The result is in the summary.")
    return timeline


def _page_of(posted: Posted | None, timeline: Timeline, ticket: Ticket) -> Page:
    """Return the comment's page. A state that may be forged keeps only the labels that the issue already has."""
    if not posted:
        return Page(State(issue=ticket.issue))
    state = posted.page.state
    if not posted.displaced or not state.standing:
        return posted.page
    latest = {change.label: change.event for change in timeline.of_kind("labeled", "unlabeled")}
    labels = tuple(label for label in state.standing.labels if latest.get(label) == "labeled")
    standing = state.standing.model_copy(update={"labels": labels})
    return replace(posted.page, state=state.model_copy(update={"standing": standing, "labelled": labels}))


def _ruling(job: Job, repository: Repository, ticket: Ticket, timeline: Timeline, state: State) -> Ruling:
    try:
        return ruling_of(timeline, ticket, state, Roles(repository).is_maintainer)
    except RoleUnknown as fault:
        if ticket.kind == "ruling":
            raise
        job.annotate("warning", f"The maintainer's outcome is left as it was, because {fault}")
        return state.ruling


def _write(job: Job, repository: Repository, ticket: Ticket, posted: Posted | None, page: Page) -> str:
    if posted and posted.page == page and not posted.displaced:
        job.say("The comment is up to date.")
        return posted.comment.html_url
    if posted:
        if edited := repository.edit(posted.comment.id, page.text):
            job.say(f"Edited {edited.html_url}")
            return edited.html_url
        job.annotate("warning", f"The comment on #{ticket.issue} has been deleted, so it is posted anew.")
    if not (page.result or page.state.notice or page.state.ruling.asked):
        job.say("There is no comment to write.")
        return ""
    created = repository.post(ticket.issue, page.text, ticket.bot_login)
    job.say(f"Posted {created.html_url}")
    if not created.user.is_called(ticket.bot_login):
        job.annotate(
            "error",
            f"The token acts as {created.user.login}, so reprobot will not find this comment again. "
            f'Put `bot-login: "{created.user.login}"` in the config.',
        )
    return created.html_url


def _outcomes_among(labels: tuple[str, ...], ticket: Ticket) -> list[str]:
    return [label for label in labels if label.casefold() in decision_labels(ticket.labels)]


def _acknowledge(repository: Repository, ticket: Ticket, evidence: Evidence | None) -> None:
    if not ticket.command_id or (evidence and evidence.running):
        return
    if evidence:
        repository.react(ticket.command_id, "confused" if evidence.verdict.name == "error" else "rocket")
    else:
        repository.react(ticket.command_id, "+1")
