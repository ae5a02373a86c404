"""What the bot says in its own voice. Nothing here takes a stranger's text unquoted."""

from collections.abc import Iterable, Sequence

from reprobot.conversation.state import Entry, Ruling, Standing
from reprobot.rendering import names
from reprobot.rendering.markdown import code, listed
from reprobot_core.vocabulary import Device

_DECISIONS = {
    "bug": "this is a bug",
    "expected": "this is expected behaviour",
    "duplicate": "this is a duplicate",
    "wontfix": "this will not be fixed",
    "needs-repro": "this needs a reproduction",
}

NOT_A_BUG_REPORT = "This does not read as a report of a bug at run time, so there is nothing to run."


def ruling_note(ruling: Ruling) -> str:
    sentences = []
    if ruling.decision:
        sentences.append(f"**Maintainer's outcome: {_DECISIONS[ruling.decision]}** ({code(ruling.by)}).")
    if ruling.added:
        sentences.append(f"A maintainer set {_listed(ruling.added)}.")
    if ruling.removed:
        sentences.append(f"A maintainer removed {_listed(ruling.removed)}.")
    return f"> {' '.join(sentences)}" if sentences else ""


def unapproved(run_label: str, *, overtaken: bool) -> str:
    why = " A comment was edited or deleted just after the approval, so look at the script again." if overtaken else ""
    return f"**Waiting for a maintainer's approval** to run the latest script.{why} {_how_to_approve(run_label)}"


def held(devices: Sequence[Device], run_label: str) -> str:
    waiting = listed([device.upper() for device in devices])
    return f"{waiting} runs need a maintainer's approval. {_how_to_approve(run_label)}"


def over_quota(runs: int) -> str:
    return f"**Not run:** a reporter may start {runs} runs a day on an issue. A maintainer can `/rerun` it at any time."


def still_standing(standing: Standing) -> str:
    return f"The earlier verdict, **{standing.verdict}**, and its labels stand."


def no_longer(version: str, runs: int) -> str:
    return f"A re-test found that this **no longer reproduces on {names.version(version)}**, in {runs} runs."


def asked(reason: str, url: str) -> str:
    return f"This answers [{reason}]({url})."


def history(entries: Sequence[Entry]) -> tuple[str, str]:
    lines = (
        f"- {entry.at:%Y-%m-%d %H:%M} UTC, {entry.reason}: **{entry.verdict}**"
        + (f" ([run]({entry.url}))" if entry.url else "")
        for entry in reversed(entries)
    )
    return "History", "\n".join(lines)


def _how_to_approve(run_label: str) -> str:
    return f"A maintainer can comment `/rerun`, or add the label {code(run_label)} afresh."


def _listed(labels: Iterable[str]) -> str:
    return listed([code(label) for label in labels])
