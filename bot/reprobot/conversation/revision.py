"""How a ticket changes the comment. Tickets arrive in any order, and some arrive twice."""

from dataclasses import replace

from reprobot.conversation import wording
from reprobot.conversation.comment import Page
from reprobot.conversation.evidence import Evidence
from reprobot.conversation.policy import DAY
from reprobot.conversation.retests import control_of, is_gone
from reprobot.conversation.state import Entry, Notice, Shown, Standing, State
from reprobot.conversation.ticket import Ticket

_HISTORY = 8
_MOST_REMEMBERED = 40
_CONCLUSIVE = ("reproduced", "regression", "fixed", "not-reproduced", "expected-numerics")


def with_notice(page: Page, ticket: Ticket) -> Page:
    """A notice leaves the result in place, so a run that is under way still gets to show its own."""
    state = page.state
    if any(newer and newer.order > ticket.order for newer in (state.shown, state.notice)):
        return page
    state = _changed(state, notice=Notice(order=ticket.order, text=ticket.reason), waiting=ticket.waiting)
    if state.standing and state.standing.verdict == "needs-repro":
        # The request has been met.
        return Page(_changed(state, standing=None))
    return Page(state, page.result)


def with_evidence(page: Page, evidence: Evidence) -> Page:
    ticket, shown = evidence.ticket, page.state.shown
    if shown and shown.ticket == ticket.name and not evidence.reported.issuperset(shown.reported):
        return page
    if ticket.unasked and _says_nothing(evidence):
        return page
    if ticket.kind == "retest":
        return _with_retest(page, evidence)
    state = _with_spending(page.state, ticket)
    if ticket.approved and ticket.approved == state.waiting:
        # Whoever asked for this code while its approved run was under way need wait no longer.
        state = _changed(state, approved=ticket.approved, waiting="", notice=None)
    if _is_superseded(ticket, state):
        return Page(state, page.result)
    if state.notice and state.notice.order <= ticket.order:
        state = _changed(state, notice=None)
    waiting = state.waiting if state.notice else ticket.waiting
    state = _changed(state, approved=ticket.approved or state.approved, waiting=waiting)
    if state.standing and _outlasts(state.standing, evidence):
        differs = not evidence.running and evidence.verdict.name != state.standing.verdict
        return _showing(state, evidence, (wording.still_standing(state.standing),) if differs else ())
    return _showing(_changed(state, standing=_standing(evidence)), evidence, ())


def with_earlier_endings(evidence: Evidence, state: State) -> Evidence:
    """A job that died left no results, so only the report that followed it knows that it is over."""
    if state.shown and state.shown.ticket == evidence.ticket.name:
        return replace(evidence, ended=evidence.ended | set(state.shown.ended))
    return evidence


def _is_superseded(ticket: Ticket, state: State) -> bool:
    """A re-test, or another attempt at the same workflow run, takes a run's place without being later in order."""
    if not state.shown or state.shown.ticket == ticket.name:
        return False
    return state.shown.order > ticket.order or any(entry.ticket == ticket.name for entry in state.history)


def _with_retest(page: Page, evidence: Evidence) -> Page:
    """Unless the bug is gone, only the hidden state changes."""
    ticket, state, standing = evidence.ticket, page.state, page.state.standing
    if evidence.running or not standing or standing.ticket != ticket.retests:
        return page
    state = _changed(state, swept=ticket.order[0])
    if not is_gone(standing, evidence.verdict):
        tested = tuple(dict.fromkeys((*standing.tested, *_tested(evidence))))[-_MOST_REMEMBERED:]
        return Page(_changed(state, standing=standing.model_copy(update={"tested": tested})), page.result)
    # The causes still say whose bug it was.
    labels = ticket.labels.of_verdict(replace(evidence.verdict, name="fixed", causes=standing.causes))
    fixed = standing.model_copy(update={"ticket": ticket.name, "verdict": "fixed", "labels": labels})
    note = wording.no_longer(evidence.verdict.newest, evidence.plan.repeat)
    return _showing(_changed(state, standing=fixed), evidence, (note,))


def _showing(state: State, evidence: Evidence, notes: tuple[str, ...]) -> Page:
    ticket = evidence.ticket
    name = ticket.name
    entry = Entry(
        ticket=name, at=ticket.order[0], reason=ticket.reason, verdict=evidence.verdict.name, url=ticket.run_url
    )
    history = (*(one for one in state.history if one.ticket != name), entry)[-_HISTORY:]
    # Nobody is waiting for a re-test, so it does not displace a run that somebody started before it.
    order = state.shown.order if ticket.kind == "retest" and state.shown else ticket.order
    ended = tuple(device for device in ticket.devices if device not in evidence.running)
    shown = Shown(ticket=name, order=order, ended=ended, reported=tuple(sorted(evidence.reported)))
    return Page(_changed(state, shown=shown, history=history), evidence.text(notes, history))


def _outlasts(standing: Standing, evidence: Evidence) -> bool:
    """A run that saw only part of the picture does not replace a verdict on the same report."""
    ticket = evidence.ticket
    if standing.ticket == ticket.name or standing.meaning != ticket.meaning or standing.verdict not in _CONCLUSIVE:
        return False
    if ticket.narrowed:
        # It may still show the bug where a full run did not.
        return standing.verdict != "not-reproduced" or evidence.verdict.name not in ("reproduced", "regression")
    return bool(evidence.running) or _says_nothing(evidence)


def _says_nothing(evidence: Evidence) -> bool:
    verdict = evidence.verdict
    return verdict.name == "error" or (verdict.name == "inconclusive" and bool(verdict.pending))


def _standing(evidence: Evidence) -> Standing:
    ticket, verdict = evidence.ticket, evidence.verdict
    return Standing(
        ticket=ticket.name,
        verdict=verdict.name,
        causes=verdict.causes,
        labels=() if _says_nothing(evidence) else ticket.labels.of_verdict(verdict),
        meaning=ticket.meaning,
        control=control_of(verdict),
        tested=_tested(evidence)[-_MOST_REMEMBERED:],
    )


def _tested(evidence: Evidence) -> tuple[str, ...]:
    """A target on which our machinery failed is tried again by the next sweep."""
    return tuple(one.cell.torch for one in evidence.verdict.matrix.history() if one.outcome != "error")


def _with_spending(state: State, ticket: Ticket) -> State:
    now = ticket.order[0]
    spent = {*state.spent, *([now] if ticket.spends else [])}
    return _changed(state, spent=tuple(sorted(one for one in spent if now - one < DAY))[-_MOST_REMEMBERED:])


def _changed(state: State, **fields: object) -> State:
    return state.model_copy(update=fields)
