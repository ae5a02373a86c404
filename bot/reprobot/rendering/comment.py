"""Puts the comment together: the verdict in a sentence, the evidence in a small table, and the rest folded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reprobot.judging.merging import results_for
from reprobot.judging.reduction import smaller_script
from reprobot.judging.verdict import Verdict
from reprobot.rendering import folds, follow_ups
from reprobot.rendering.behaviours import asks_which, behaviours
from reprobot.rendering.commits import commits_between
from reprobot.rendering.findings import findings, reservations, shrunk
from reprobot.rendering.headline import headline
from reprobot.rendering.library import what_ran
from reprobot.rendering.looked_for import error_found, looked_for
from reprobot.rendering.markdown import fence, fold
from reprobot.rendering.matrix import matrix
from reprobot.rendering.measurements import evidence
from reprobot.rendering.request import request, unsupported
from reprobot_core.follow_ups import CommitRange
from reprobot_core.plan import Plan
from reprobot_core.results import Results

MOST_CHARACTERS = 65_536
# The characters that each fold may fill, tried in turn. With none, the folds are left to the artifact.
_FOLD_SIZES = (24_000, 8_000, 2_000, 0)


@dataclass(frozen=True)
class CommentExtras:
    """What the conversation adds. All of it is trusted Markdown."""

    # Paragraphs under the headline.
    notes: tuple[str, ...] = ()
    # Summary and body.
    folds: tuple[tuple[str, str], ...] = ()
    run_url: str = ""
    # Characters to leave free.
    reserve: int = 0
    # What GitHub says lies between the two nightlies at which the symptom comes or goes. Its titles are untrusted.
    commits: CommitRange | None = None
    # A last sentence for the small print.
    footnote: str = ""


def render(plan: Plan, results: Sequence[Results], verdict: Verdict, extras: CommentExtras = CommentExtras()) -> str:
    """Return the comment as Markdown; empty for an issue that is not a bug report."""
    if verdict.name == "not-applicable":
        return ""
    results = results_for(plan, results) if plan.cells else []
    top = list(_unfolded(plan, results, verdict, extras))
    for most in _FOLD_SIZES:
        folded = [*_folded(plan, results, verdict, most), *(fold(*pair) for pair in extras.folds)] if most else []
        comment = "\n\n".join([*top, *folded, _footer(verdict, extras, cut=most != _FOLD_SIZES[0])])
        # It is not documented whether GitHub counts characters or bytes.
        if len(comment.encode()) + extras.reserve <= MOST_CHARACTERS:
            break
    return comment


def _unfolded(plan: Plan, results: Sequence[Results], verdict: Verdict, extras: CommentExtras) -> Iterator[str]:
    if verdict.name == "needs-repro":
        yield from (request(verdict.missing), *extras.notes)
        return
    opening = unsupported(verdict.needs) if verdict.name == "unsupported" else headline(plan, verdict)
    place = follow_ups.place_of_the_fault(plan, results, verdict)
    yield " ".join([opening, *findings(plan, verdict), *place, *shrunk(plan, results, verdict)])
    yield from follow_ups.patch_answer(plan, results, verdict)
    yield from commits_between(verdict, extras.commits)
    yield from extras.notes
    if any(found.runs for found in verdict.cells) or verdict.pending:
        yield from (behaviours(verdict) if asks_which(verdict) else evidence(plan, verdict))
        yield looked_for(plan, verdict.matrix.claims[0]) + error_found(verdict.matrix)
        if doubts := " ".join(reservations(plan, results, verdict)):
            yield doubts
    yield from what_ran(plan, results, verdict)


def _folded(plan: Plan, results: Sequence[Results], verdict: Verdict, most: int) -> Iterator[str]:
    if verdict.name == "needs-repro" and plan.report.scripts:
        yield folds.script_fold("The script so far, to complete", plan.report.scripts[0], most)
    elif plan.cells:
        if reduction := smaller_script(plan, results, verdict):
            yield fold("Smaller script", fence(reduction.source, "python", most))
        yield from follow_ups.regression_test_fold(plan, results, verdict, most)
        yield from follow_ups.stack_fold(results, verdict)
        if asks_which(verdict):
            yield fold("Matrix", matrix(plan, verdict, 0))
        yield from folds.script_folds(plan, verdict, most)
    yield from folds.output_fold(verdict, most)
    if verdict.name != "needs-repro":
        yield from folds.environments_fold(plan, results, verdict)


def _footer(verdict: Verdict, extras: CommentExtras, cut: bool) -> str:
    again = "reply with the script" if verdict.name == "needs-repro" else "comment `/rerun`"
    sentences = [f"Edit the issue or {again} to run it again."]
    if verdict.behaviours and not asks_which(verdict):
        sentences.append("If I looked for the wrong thing, comment `/symptom error TEXT` or `/symptom output TEXT`.")
    if extras.run_url:
        sentences.append(f"[The run]({extras.run_url}){' has the rest as an artifact' * cut}.")
    elif cut:
        sentences.append("The run's artifact has the rest.")
    return f"<sub>{' '.join(filter(None, [*sentences, extras.footnote]))}</sub>"
