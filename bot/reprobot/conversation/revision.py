"""How a ticket changes the comment. Tickets arrive in any order, and some arrive twice."""

from dataclasses import replace

from reprobot.conversation import listing, stored_cells, symptoms, wording
from reprobot.conversation.comment import RESERVE, Page
from reprobot.conversation.evidence import Evidence, claim_of
from reprobot.conversation.policy import DAY
from reprobot.conversation.retests import control_of, is_gone
from reprobot.conversation.state import Entry, Notice, Shown, Standing, State
from reprobot.conversation.ticket import Ticket
from reprobot.rendering.comment import MOST_CHARACTERS

_HISTORY = 8
_MOST_REMEMBERED = 40
_MOST_ACCEPTED = 10
_CONCLUSIVE = ("reproduced", "regression", "fixed", "not-reproduced", "expected-numerics")


def with_command(page: Page, ticket: Ticket) -> Page:
    """Record what a command settled for later runs, whether or not its own result is shown."""
    state = page.state
    accepted = tuple(sorted({*state.accepted, *ticket.accepted}))[-_MOST_ACCEPTED:]
    return _with_state(page, accepted=accepted, stated=symptoms.prevailing(state, ticket))


def with_notice(page: Page, ticket: Ticket) -> Page:
    """Say why nothing ran. The result stays in place, so a run that is under way still gets to show its own."""
    state = page.state
    if any(newer and newer.order > ticket.order for newer in (state.shown, state.notice)):
        return page
    page = _with_state(page, notice=Notice(order=ticket.order, text=ticket.reason))
    if state.standing and state.standing.verdict == "needs-repro":
        # The request has been met.
        page = replace(_with_state(page, standing=None), result="")
    return _with_waiting(page, ticket, room=MOST_CHARACTERS - RESERVE - len(page.result.encode()))


def with_evidence(page: Page, evidence: Evidence) -> Page:
    ticket, shown = evidence.ticket, page.state.shown
    if shown and shown.ticket == ticket.name and not evidence.reported.issuperset(shown.reported):
        return page
    if ticket.unasked and _says_nothing(evidence):
        return page
    if ticket.kind == "retest":
        return _with_retest(page, evidence)
    page = _with_spending(page, ticket)
    if ticket.approved and ticket.approved == page.state.waiting:
        # Whoever asked for this code while its approved run was under way need wait no longer.
        page = _with_waiting(_with_state(page, approved=ticket.approved, notice=None), ticket)
    if _is_superseded(evidence, page.state):
        return page
    state = page.state
    if not state.notice or state.notice.order <= ticket.order:
        page = _with_waiting(_with_state(page, notice=None), ticket)
    page = _with_state(
        page,
        approved=ticket.approved or state.approved,
        approved_variables=ticket.approved_variables or state.approved_variables,
    )
    if state.standing and _outlasts(state.standing, evidence):
        differs = not evidence.running and evidence.verdict.name != state.standing.verdict
        return _showing(page, evidence, (wording.still_standing(state.standing),) if differs else ())
    return _showing(_with_state(page, standing=_standing(evidence)), evidence, ())


def with_earlier_reports(evidence: Evidence, state: State) -> Evidence:
    """Add what the comment knows: the earlier verdict with its cells, and which of this run's jobs have died."""
    ended = state.shown.ended if state.shown and state.shown.ticket == evidence.ticket.name else ()
    return replace(evidence, ended=evidence.ended | set(ended), standing=state.standing, earlier_choices=state.choices)


def _with_waiting(page: Page, ticket: Ticket, room: int = listing.MOST_BYTES) -> Page:
    """Show the ticket's code as the one that waits for approval, or none if nothing of it waits."""
    if ticket.waiting != page.state.waiting:
        page = replace(_with_state(page, waiting=ticket.waiting, waiting_since=None), listing="")
    if not ticket.waiting or page.listing:
        return page
    return replace(page, listing=listing.fitted(ticket.listing, ticket.run_url, room))


def _is_superseded(evidence: Evidence, state: State) -> bool:
    """Return whether the comment already shows something that this run must not replace."""
    ticket, shown, standing = evidence.ticket, state.shown, state.standing
    if evidence.plan.cells and evidence.plan.stated != symptoms.in_force(state, ticket.code):
        return True
    if not shown or shown.ticket == ticket.name:
        return False
    # A re-test, or another attempt at the same workflow run, takes a run's place without being later in order.
    if shown.order <= ticket.order and all(entry.ticket != ticket.name for entry in state.history):
        return False
    if ticket.stated and standing and standing.code == ticket.code and standing.meaning != evidence.meaning:
        # The later run was planned before this `/symptom` had been recorded.
        return False
    return shown.retest or not _adds_cells(evidence)


def _adds_cells(evidence: Evidence) -> bool:
    known = {found.cell for found in evidence.earlier}
    return bool(known) and any(found.runs and found.cell not in known for found in evidence.own_verdict.cells)


def _with_retest(page: Page, evidence: Evidence) -> Page:
    """Add a re-test's cells to the matrix. Unless the bug is gone, only the hidden state changes."""
    ticket, standing, own = evidence.ticket, page.state.standing, evidence.own_verdict
    if evidence.running or not standing or standing.ticket != ticket.retests:
        return page
    page, gone = _with_state(page, swept=ticket.order[0]), is_gone(standing, own)
    # If the control is clean too, the runner has changed, and these cells say nothing about torch.
    if evidence.earlier and (gone or own.name in ("reproduced", "regression")):
        standing = standing.model_copy(update={"cells": stored_cells.pack(evidence.verdict.cells)})
    if not gone:
        tested = tuple(dict.fromkeys((*standing.tested, *_tested(evidence))))[-_MOST_REMEMBERED:]
        return _with_state(page, standing=standing.model_copy(update={"tested": tested}))
    # The causes still say whose bug it was.
    labels = ticket.labels.of_verdict(replace(own, name="fixed", causes=standing.causes))
    fixed = standing.model_copy(update={"ticket": ticket.name, "verdict": "fixed", "labels": labels})
    return _showing(_with_state(page, standing=fixed), evidence, (wording.no_longer(own.newest, evidence.plan.repeat),))


def _showing(page: Page, evidence: Evidence, notes: tuple[str, ...]) -> Page:
    ticket, state = evidence.ticket, page.state
    name, retest = ticket.name, ticket.kind == "retest"
    entry = Entry(
        ticket=name, at=ticket.order[0], reason=ticket.reason, verdict=evidence.verdict.name, url=ticket.run_url
    )
    history = (*(one for one in state.history if one.ticket != name), entry)[-_HISTORY:]
    # Nobody is waiting for a re-test, so it does not displace a run that somebody started before it.
    order = ticket.order
    if state.shown:
        order = state.shown.order if retest else max(order, state.shown.order)
    ended = tuple(device for device in ticket.devices if device not in evidence.running)
    shown = Shown(ticket=name, order=order, ended=ended, reported=tuple(sorted(evidence.reported)), retest=retest)
    stated = state.stated if state.stated and state.stated.code == ticket.code else None
    if stated and stated.symptom:
        notes += (wording.stated_by(stated.by),)
    page = _with_state(page, shown=shown, history=history, stated=stated, choices=evidence.choices)
    return replace(page, result=evidence.text(notes, history, reserve=len(page.listing.encode())))


def _outlasts(standing: Standing, evidence: Evidence) -> bool:
    """Return whether the earlier verdict stays, because this run saw only part of the picture."""
    ticket = evidence.ticket
    # A release that reads reports differently gives the same report another meaning. One with no `code` is that old.
    same_report = standing.meaning == evidence.meaning or (ticket.narrowed and standing.code in ("", ticket.code))
    if standing.ticket == ticket.name or not same_report:
        return False
    finds_bug = evidence.verdict.name in ("reproduced", "regression")
    if standing.verdict not in _CONCLUSIVE:
        return bool(standing.cells) and (evidence.verdict.name == "error" or (ticket.experiment and not finds_bug))
    if ticket.narrowed and not evidence.earlier:
        # It may still show the bug where a full run did not.
        return standing.verdict != "not-reproduced" or not finds_bug
    return bool(evidence.running) or _says_nothing(evidence)


def _says_nothing(evidence: Evidence) -> bool:
    verdict = evidence.verdict
    return verdict.name == "error" or (verdict.name == "inconclusive" and bool(verdict.pending))


def _standing(evidence: Evidence) -> Standing:
    ticket, verdict = evidence.ticket, evidence.verdict
    matrix = verdict.matrix.with_earlier(evidence.earlier)
    return Standing(
        ticket=ticket.name,
        verdict=verdict.name,
        causes=verdict.causes,
        traits=evidence.traits,
        labels=() if _says_nothing(evidence) else ticket.labels.of_verdict(verdict, evidence.traits),
        meaning=evidence.meaning,
        code=ticket.code,
        control=control_of(verdict),
        tested=_tested(evidence)[-_MOST_REMEMBERED:],
        # With a rival claim, the outcomes are only one of two readings.
        cells="" if ticket.experiment or matrix.rival else stored_cells.pack(matrix.cells),
        claim=claim_of(verdict),
    )


def _tested(evidence: Evidence) -> tuple[str, ...]:
    """Return the targets that ran. One on which our machinery failed is tried again by the next sweep."""
    return tuple(one.cell.torch for one in evidence.verdict.matrix.history() if one.outcome != "error")


def _with_spending(page: Page, ticket: Ticket) -> Page:
    now = ticket.order[0]
    spent = {*page.state.spent, *([now] if ticket.spends else [])}
    return _with_state(page, spent=tuple(sorted(one for one in spent if now - one < DAY))[-_MOST_REMEMBERED:])


def _with_state(page: Page, **fields: object) -> Page:
    return replace(page, state=page.state.model_copy(update=fields))
