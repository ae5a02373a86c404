"""The bot's own sentences on an issue. None of them holds a stranger's text unquoted."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from reprobot.issues.state import CurrentVerdict, HistoryEntry, TriageDecision
from reprobot.rendering import names
from reprobot.rendering.markdown import code, listed
from reprobot_core.vocabulary import Device

_DECISIONS = {
    "bug": "this is a bug",
    "expected": "this is expected behaviour",
    "duplicate": "this is a duplicate",
    "wontfix": "this will not be fixed",
    "needs-repro": "this needs a reproduction",
    "fixed": "this is fixed",
}
_COMMANDS = {
    "rerun": "runs the report again.",
    "bisect": "searches the releases for the change.",
    "minimize": "shrinks the script.",
    "test": "tells whether a pull request fixes the bug. Only for maintainers.",
    "symptom": "says what the bug is, by a behaviour's letter or by the text to look for.",
    "triage": "records a maintainer's outcome.",
}

Variables = Sequence[tuple[str, str]]

NOT_A_BUG_REPORT = "This does not read as a report of a bug at run time, so there is nothing to run."
NO_SCRIPT_FOR_SYMPTOM = "There is no script that can run here yet, so there is nothing to check a symptom against."
SYMPTOM_IS_FINAL = (
    "A maintainer has stated the symptom, and only a maintainer can change it while the script is the same."
)


def triage_note(triage: TriageDecision) -> str:
    sentences = []
    if triage.decision:
        outcome = _DECISIONS[triage.decision] + (f" of {triage.original}" if triage.original else "")
        sentences.append(f"**Maintainer's outcome: {outcome}** ({code(triage.by)}).")
    if triage.asked:
        sentences.append(
            f"@{triage.asked}, could you reply with a short, complete script in a code block, what it prints, and your "
            "torch version?"
        )
    if triage.added:
        sentences.append(f"A maintainer set {_listed(triage.added)}.")
    if triage.removed:
        sentences.append(f"A maintainer removed {_listed(triage.removed)}.")
    return f"> {' '.join(sentences)}" if sentences else ""


def unapproved(run_label: str, variables: Variables, *, doubted: bool) -> str:
    what = "the latest script with these variables" if variables else "the latest script"
    why = (
        " It had not been shown here before the approval, or something was edited or deleted just after the approval,"
        " so please look at it under *What would run*."
    )
    return (
        f"**Waiting for a maintainer's approval** to run {what}.{why * doubted} {_how_to_approve(run_label, variables)}"
    )


def held(devices: Sequence[Device], run_label: str, variables: Variables) -> Iterator[str]:
    if devices:
        waiting = listed([device.upper() for device in devices])
        yield f"{waiting} runs need a maintainer's approval. {_how_to_approve(run_label, variables)}"


def did_you_mean(typo: str, name: str) -> str:
    return f"{code(f'/{typo}')} is not a command. Did you mean `/{name}`? Post it as a new comment."


def help_text(usage: Mapping[str, str]) -> str:
    lines = (f"- `{usage[name]}` {does}" for name, does in _COMMANDS.items())
    return "\n".join(["Maintainers and the reporter can start a line of a new comment with one of these:", "", *lines])


def unused_paste(error: str) -> str:
    remedy = code(f"/symptom error {error[:200]}", 250) if error else "`/symptom error TEXT` or `/symptom output TEXT`"
    return f"The text pasted with the command is no new script and was not used. If it shows the bug, comment {remedy}."


def stated_by(login: str) -> str:
    return f"The symptom is the one that {code(login)} stated; `/symptom reset` withdraws it."


def over_quota(runs: int) -> str:
    return f"**Not run:** a reporter may start {runs} runs a day on an issue. A maintainer can `/rerun` it at any time."


def still_standing(current: CurrentVerdict) -> str:
    return f"The earlier verdict, **{current.verdict}**, and its labels stand."


def no_longer(version: str, runs: int) -> str:
    return f"A re-test found that this **no longer reproduces on {names.version(version)}**, in {runs} runs."


def asked(reason: str, url: str) -> str:
    return f"This answers [{reason}]({url})."


def history(entries: Sequence[HistoryEntry]) -> tuple[str, str]:
    lines = (
        f"- {entry.at:%Y-%m-%d %H:%M} UTC, {entry.reason}: **{entry.verdict}**"
        + (f" ([run]({entry.url}))" if entry.url else "")
        for entry in reversed(entries)
    )
    return "History", "\n".join(lines)


def _how_to_approve(run_label: str, variables: Variables) -> str:
    if variables:
        command = " ".join(["/rerun", *(f"env={name}={value}" for name, value in variables)])
        return f"A maintainer can comment {code(command, 1000)}."
    return f"A maintainer can comment `/rerun`, or add the label {code(run_label)} (remove it first if it is there)."


def _listed(labels: Iterable[str]) -> str:
    return listed([code(label) for label in labels])
