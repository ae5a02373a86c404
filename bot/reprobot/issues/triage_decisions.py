"""Reads maintainers' triage decisions from an issue's labels and `/triage` commands."""

from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import NamedTuple, get_args

from reprobot.config.labels import Decision, Labels
from reprobot.github.records import GHOST, Comment, Timeline, TimelineEvent
from reprobot.issues.arguments import DECISIONS, UsageError, decision_of, original_of
from reprobot.issues.commands import find_command
from reprobot.issues.maintainer_commands import IsMaintainer, by_maintainers
from reprobot.issues.state import State, TriageDecision
from reprobot.issues.work_items import WorkItem
from reprobot_core.vocabulary import VerdictName


class _DecisionEvent(NamedTuple):
    at: datetime
    decision: Decision
    by: str
    withdrawn: bool = False
    original: str = ""


def decision_labels(labels: Labels) -> dict[str, Decision]:
    """Return the decision for each outcome label, keyed in lower case as GitHub compares labels."""
    return {labels.of_decision(decision).casefold(): decision for decision in DECISIONS}


def verdict_labels(labels: Labels) -> set[str]:
    return {label.casefold() for verdict in get_args(VerdictName) for label in labels.of_finding(verdict)}


def outcome_labels(labels: Labels) -> set[str]:
    return {*decision_labels(labels), *verdict_labels(labels)}


def triage_decision_of(timeline: Timeline, item: WorkItem, state: State, is_maintainer: IsMaintainer) -> TriageDecision:
    labels, reporter, bot = item.labels, item.reporter, item.bot_login
    outcomes, decisions = outcome_labels(labels), decision_labels(labels)
    by_hand = [
        change
        for change in timeline.of_kind("labeled", "unlabeled")
        if change.label.casefold() in outcomes and _by_maintainer(change, reporter, bot, is_maintainer)
    ]
    acts = [
        _DecisionEvent(change.created_at, decision, change.actor.login, withdrawn=change.event == "unlabeled")
        for change in by_hand
        if (decision := decisions.get(change.label.casefold()))
    ]
    last = _in_force([*acts, *_last_command(timeline, state, is_maintainer)])
    latest = {change.label.casefold(): change for change in by_hand}
    if last:
        latest.pop(labels.of_decision(last.decision).casefold(), None)
    return TriageDecision(
        decision=last.decision if last else None,
        by=last.by if last else "",
        original=last.original if last else "",
        asked=reporter if last and last.decision == "needs-repro" and reporter != GHOST.login else "",
        added=tuple(one.label for key, one in latest.items() if one.event == "labeled" and key not in decisions),
        removed=tuple(
            one.label for key, one in latest.items() if one.event == "unlabeled" and not (last and key in decisions)
        ),
    )


def _by_maintainer(change: TimelineEvent, reporter: str, bot: str, is_maintainer: IsMaintainer) -> bool:
    """Return whether a maintainer changed a label. An issue form sets labels in the reporter's name."""
    if change.actor.is_bot or change.actor.is_called(bot):
        return False
    return not change.actor.is_called(reporter) or is_maintainer(reporter)


def _last_command(timeline: Timeline, state: State, is_maintainer: IsMaintainer) -> list[_DecisionEvent]:
    """Return the latest `/triage` by a maintainer, if any. A recorded outcome outlasts its maker's role and account."""
    acts: dict[Comment, _DecisionEvent] = {}
    accepted, known = set(state.accepted), state.triage
    for comment in timeline.comments:
        command, person = find_command(comment.body), comment.user
        if not command or command.name != "triage" or command.typo:
            continue
        with suppress(UsageError):
            decision = decision_of(command)
            recorded = decision == known.decision and (person.is_called(known.by) or person == GHOST)
            accepted |= {comment.id} if recorded else set()
            by = known.by if recorded else person.login
            acts[comment] = _DecisionEvent(comment.created_at, decision, by, original=original_of(command))
    return [acts[comment] for comment in islice(by_maintainers(list(acts), accepted, is_maintainer), 1)]


def _in_force(acts: list[_DecisionEvent]) -> _DecisionEvent | None:
    last = None
    for act in sorted(acts, key=lambda one: one.at):
        if not act.withdrawn:
            last = act
        elif last and last.decision == act.decision:
            last = None
    return last
