"""How a ticket changes the comment. Tickets arrive in any order, and some arrive twice."""

from dataclasses import replace

from reprobot.issues import code_listing, stated_symptoms, stored_cells, wording
from reprobot.issues.bot_comment import RESERVE, BotComment
from reprobot.issues.judged_run import JudgedRun, claim_of
from reprobot.issues.policy import DAY
from reprobot.issues.retests import control_of, is_gone
from reprobot.issues.state import CurrentVerdict, DisplayedRun, HistoryEntry, Notice, State
from reprobot.issues.work_items import WorkItem
from reprobot.rendering.comment import MOST_CHARACTERS

_HISTORY = 8
_MOST_REMEMBERED = 40
_MOST_ACCEPTED = 10
_CONCLUSIVE = ("reproduced", "regression", "fixed", "not-reproduced", "expected-numerics")


def with_command(content: BotComment, item: WorkItem) -> BotComment:
    """Record what a command settled for later runs, whether or not its own result is shown."""
    state = content.state
    accepted = tuple(sorted({*state.accepted, *item.accepted}))[-_MOST_ACCEPTED:]
    return _with_state(content, accepted=accepted, stated=stated_symptoms.prevailing(state, item))


def with_notice(content: BotComment, item: WorkItem) -> BotComment:
    """Say why nothing ran. The result stays in place, so a run that is under way still gets to show its own."""
    state = content.state
    if any(newer and newer.order > item.order for newer in (state.displayed, state.notice)):
        return content
    content = _with_state(content, notice=Notice(order=item.order, text=item.reason))
    if state.current and state.current.verdict == "needs-repro":
        # The request has been met.
        content = replace(_with_state(content, current=None), result="")
    return _with_waiting(content, item, room=MOST_CHARACTERS - RESERVE - len(content.result.encode()))


def with_result(content: BotComment, run: JudgedRun) -> BotComment:
    item, displayed = run.item, content.state.displayed
    if displayed and displayed.ticket == item.ticket and not run.reported.issuperset(displayed.reported):
        return content
    if item.unasked and _says_nothing(run):
        return content
    if item.kind == "retest":
        return _with_retest(content, run)
    content = _with_spending(content, item)
    if item.approved and item.approved == content.state.waiting:
        # Whoever asked for this code while its approved run was under way need wait no longer.
        content = _with_waiting(_with_state(content, approved=item.approved, notice=None), item)
    if _is_superseded(run, content.state):
        return content
    state = content.state
    if not state.notice or state.notice.order <= item.order:
        content = _with_waiting(_with_state(content, notice=None), item)
    content = _with_state(
        content,
        approved=item.approved or state.approved,
        approved_variables=item.approved_variables or state.approved_variables,
    )
    if state.current and _outlasts(state.current, run):
        differs = not run.running and run.verdict.name != state.current.verdict
        return _showing(content, run, (wording.still_standing(state.current),) if differs else ())
    return _showing(_with_state(content, current=_current_verdict(run)), run, ())


def with_earlier_reports(run: JudgedRun, state: State) -> JudgedRun:
    """Add what the comment knows: the earlier verdict with its cells, and which of this run's jobs have died."""
    ended = state.displayed.ended if state.displayed and state.displayed.ticket == run.item.ticket else ()
    return replace(run, ended=run.ended | set(ended), current=state.current, earlier_choices=state.choices)


def _with_waiting(content: BotComment, item: WorkItem, room: int = code_listing.MOST_BYTES) -> BotComment:
    """Show the ticket's code as the one that waits for approval, or none if nothing of it waits."""
    if item.waiting != content.state.waiting:
        content = replace(_with_state(content, waiting=item.waiting, waiting_since=None), listing="")
    if not item.waiting or content.listing:
        return content
    return replace(content, listing=code_listing.fitted(item.listing, item.run_url, room))


def _is_superseded(run: JudgedRun, state: State) -> bool:
    """Return whether the comment already shows something that this run must not replace."""
    item, displayed, current = run.item, state.displayed, state.current
    if run.plan.cells and run.plan.stated != stated_symptoms.in_force(state, item.code):
        return True
    if not displayed or displayed.ticket == item.ticket:
        return False
    # A re-test, or another attempt at the same workflow run, takes a run's place without being later in order.
    if displayed.order <= item.order and all(entry.ticket != item.ticket for entry in state.history):
        return False
    if item.stated and current and current.code == item.code and current.meaning != run.meaning:
        # The later run was planned before this `/symptom` had been recorded.
        return False
    return displayed.retest or not _adds_cells(run)


def _adds_cells(run: JudgedRun) -> bool:
    known = {found.cell for found in run.earlier}
    return bool(known) and any(found.runs and found.cell not in known for found in run.own_verdict.cells)


def _with_retest(content: BotComment, run: JudgedRun) -> BotComment:
    """Add a re-test's cells to the matrix. Unless the bug is gone, only the hidden state changes."""
    item, current, own = run.item, content.state.current, run.own_verdict
    if run.running or not current or current.ticket != item.retests:
        return content
    content, gone = _with_state(content, swept=item.order[0]), is_gone(current, own)
    # If the control is clean too, the runner has changed, and these cells say nothing about torch.
    if run.earlier and (gone or own.name in ("reproduced", "regression")):
        current = current.model_copy(update={"cells": stored_cells.pack(run.verdict.cells)})
    if not gone:
        tested = tuple(dict.fromkeys((*current.tested, *_tested(run))))[-_MOST_REMEMBERED:]
        return _with_state(content, current=current.model_copy(update={"tested": tested}))
    # The causes still say whose bug it was.
    labels = item.labels.of_verdict(replace(own, name="fixed", causes=current.causes))
    fixed = current.model_copy(update={"ticket": item.ticket, "verdict": "fixed", "labels": labels})
    return _showing(_with_state(content, current=fixed), run, (wording.no_longer(own.newest, run.plan.repeat),))


def _showing(content: BotComment, run: JudgedRun, notes: tuple[str, ...]) -> BotComment:
    item, state = run.item, content.state
    name, retest = item.ticket, item.kind == "retest"
    entry = HistoryEntry(ticket=name, at=item.order[0], reason=item.reason, verdict=run.verdict.name, url=item.run_url)
    history = (*(one for one in state.history if one.ticket != name), entry)[-_HISTORY:]
    # Nobody is waiting for a re-test, so it does not displace a run that somebody started before it.
    order = item.order
    if state.displayed:
        order = state.displayed.order if retest else max(order, state.displayed.order)
    ended = tuple(device for device in item.devices if device not in run.running)
    displayed = DisplayedRun(ticket=name, order=order, ended=ended, reported=tuple(sorted(run.reported)), retest=retest)
    stated = state.stated if state.stated and state.stated.code == item.code else None
    if stated and stated.symptom:
        notes += (wording.stated_by(stated.by),)
    content = _with_state(content, displayed=displayed, history=history, stated=stated, choices=run.choices)
    return replace(content, result=run.text(notes, history, reserve=len(content.listing.encode())))


def _outlasts(current: CurrentVerdict, run: JudgedRun) -> bool:
    """Return whether the earlier verdict stays, because this run saw only part of the picture."""
    item = run.item
    # A release that reads reports differently gives the same report another meaning. One with no `code` is that old.
    same_report = current.meaning == run.meaning or (item.narrowed and current.code in ("", item.code))
    if current.ticket == item.ticket or not same_report:
        return False
    finds_bug = run.verdict.name in ("reproduced", "regression")
    if current.verdict not in _CONCLUSIVE:
        return bool(current.cells) and (run.verdict.name == "error" or (item.experiment and not finds_bug))
    if item.narrowed and not run.earlier:
        # It may still show the bug where a full run did not.
        return current.verdict != "not-reproduced" or not finds_bug
    return bool(run.running) or _says_nothing(run)


def _says_nothing(run: JudgedRun) -> bool:
    verdict = run.verdict
    return verdict.name == "error" or (verdict.name == "inconclusive" and bool(verdict.pending))


def _current_verdict(run: JudgedRun) -> CurrentVerdict:
    item, verdict = run.item, run.verdict
    matrix = verdict.matrix.with_earlier(run.earlier)
    return CurrentVerdict(
        ticket=item.ticket,
        verdict=verdict.name,
        causes=verdict.causes,
        traits=run.traits,
        labels=() if _says_nothing(run) else item.labels.of_verdict(verdict, run.traits),
        meaning=run.meaning,
        code=item.code,
        control=control_of(verdict),
        tested=_tested(run)[-_MOST_REMEMBERED:],
        # With a rival claim, the outcomes are only one of two readings.
        cells="" if item.experiment or matrix.rival else stored_cells.pack(matrix.cells),
        claim=claim_of(verdict),
    )


def _tested(run: JudgedRun) -> tuple[str, ...]:
    """Return the targets that ran. One on which our machinery failed is tried again by the next sweep."""
    return tuple(one.cell.torch for one in run.verdict.matrix.history() if one.outcome != "error")


def _with_spending(content: BotComment, item: WorkItem) -> BotComment:
    now = item.order[0]
    spent = {*content.state.spent, *([now] if item.spends else [])}
    return _with_state(content, spent=tuple(sorted(one for one in spent if now - one < DAY))[-_MOST_REMEMBERED:])


def _with_state(content: BotComment, **fields: object) -> BotComment:
    return replace(content, state=content.state.model_copy(update=fields))
