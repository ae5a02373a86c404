"""Chooses the labels to add and remove. The bot leaves alone a label that somebody else changed last."""

from reprobot.config.labels import OWN_NAMES, Labels
from reprobot.github.records import Timeline
from reprobot.issues.state import State
from reprobot.issues.triage_decisions import decision_labels, verdict_labels


def relabel(state: State, timeline: Timeline, labels: Labels, bot: str) -> tuple[list[str], list[str]]:
    """Return the labels to add, and the labels to remove."""
    latest = {change.label.casefold(): change for change in timeline.of_kind("labeled", "unlabeled")}
    present = {key for key, change in latest.items() if change.event == "labeled"}
    theirs = {key for key, change in latest.items() if not change.actor.is_called(bot)}
    wanted = {label.casefold(): label for label in _of_verdict(state, labels) if label.casefold() not in theirs}
    # Other workflows label under the same account, so the timeline alone does not make a label ours.
    ours = {*map(str.casefold, state.labelled), *OWN_NAMES}
    if state.triage.decision:
        ours |= decision_labels(labels).keys()
        # A maintainer asked for this one, even if it was once removed.
        decided = labels.of_decision(state.triage.decision)
        wanted[decided.casefold()] = decided
    add = [label for key, label in wanted.items() if key not in present]
    return add, [latest[key].label for key in sorted((present & ours) - theirs - wanted.keys())]


def _of_verdict(state: State, labels: Labels) -> list[str]:
    """Return the current verdict's labels, without those that would contradict a maintainer."""
    overruled: set[str] = set()
    if state.triage.added:
        overruled |= verdict_labels(labels)
    if state.triage.decision:
        overruled |= {*decision_labels(labels), *map(str.casefold, labels.of_finding("needs-repro"))}
    return [label for label in (state.current.labels if state.current else ()) if label.casefold() not in overruled]
