"""Tells which reports are likely one bug: their runs share a signature, and no version tells them apart."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from reprobot.judging import signatures
from reprobot.judging.follow_ups import confirmed_step, error_of, stacks_of
from reprobot.judging.operators import Calls, is_everyday, operator_name
from reprobot.judging.signatures import Signature, quoted, signature
from reprobot.judging.verdict import Verdict
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.matrix import LADDER
from reprobot_core.plan import Plan
from reprobot_core.predicate.messages import gist
from reprobot_core.results import Results
from reprobot_core.text import quote
from reprobot_core.versions import is_version, order

# Each one stands in the comment, and takes a search.
MOST_SIGNATURES = 6
MOST_VERSIONS = 30

Name = TypeVar("Name", bound=Hashable)


@dataclass(frozen=True)
class Fingerprint:
    # The most telling comes first. Torch rewords its errors, so each version may give another.
    signatures: tuple[Signature, ...]
    # The versions on which the report's script shows the symptom, and those on which it is clean. Oldest first.
    shows_on: tuple[str, ...] = ()
    clean_on: tuple[str, ...] = ()
    # Whose versions they are: torch's, or those of the library under test.
    subject: str = "torch"


def fingerprint_of(
    plan: Plan, results: Sequence[Results], verdict: Verdict, known: Sequence[Signature] = ()
) -> Fingerprint | None:
    """Return the fingerprint of a reproduced bug. None if there is no bug, or nothing particular about its runs.

    `known` holds the signatures of earlier runs, if the verdict has their cells.
    """
    # It may be unclear whether a bug has been fixed, and still clear that the reported one was seen.
    was_seen = (
        verdict.name == "inconclusive" and not verdict.matrix.rival and any(one.exact for one in verdict.matrix.showing)
    )
    if verdict.name not in ("reproduced", "regression", "fixed") and not was_seen:
        return None
    by_key: dict[str, Signature] = {}
    for found in (*_signatures(plan, results, verdict), *known):
        by_key.setdefault(found.key, found)
    kept = tuple(by_key.values())[:MOST_SIGNATURES]
    return Fingerprint(kept, *_versions(verdict), verdict.subject) if kept else None


def _versions(verdict: Verdict) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the versions that show the symptom, and the clean ones. A name such as `main` is not one version."""
    cells = [found for found in verdict.matrix.history() if is_version(found.version)][-MOST_VERSIONS:]
    shows_on = tuple(dict.fromkeys(found.version for found in cells if found.outcome == "reproduced"))
    clean = (found.version for found in cells if found.outcome == "clean" and found.version not in shows_on)
    return shows_on, tuple(dict.fromkeys(clean))


def why_same_bug(one: Fingerprint, other: Fingerprint) -> str:
    """Return a plain sentence that says why two reports are likely one bug, or "" if they are not."""
    keys = {found.key for found in other.signatures}
    shared = next((found for found in one.signatures if found.key in keys), None)
    if shared is None or one.subject != other.subject:
        return ""
    if set(one.shows_on) & set(other.clean_on) or set(one.clean_on) & set(other.shows_on):
        return ""
    both = sorted(set(one.shows_on) & set(other.shows_on), key=order)
    if not both:
        return f"Both {shared.text}, though no version was seen to show both."
    versions = f"{both[0]} to {both[-1]}" if len(both) > 2 else " and ".join(both)
    return f"Both {shared.text}, on {one.subject} {versions}."


def find_duplicates(fingerprints: Mapping[Name, Fingerprint]) -> dict[Name, dict[Name, str]]:
    """Return, for each report that has likely duplicates, their names and the reasons, in the mapping's order."""
    sharing: defaultdict[str, list[Name]] = defaultdict(list)
    for name, fingerprint in fingerprints.items():
        for found in fingerprint.signatures:
            sharing[found.key].append(name)
    position = {name: index for index, name in enumerate(fingerprints)}
    duplicates = {}
    for name, fingerprint in fingerprints.items():
        others = {other for found in fingerprint.signatures for other in sharing[found.key]} - {name}
        reasons = {other: why_same_bug(fingerprint, fingerprints[other]) for other in others}
        duplicates[name] = {one: reasons[one] for one in sorted(others, key=position.__getitem__) if reasons[one]}
    return {name: found for name, found in duplicates.items() if found}


def _signatures(plan: Plan, results: Sequence[Results], verdict: Verdict) -> Iterator[Signature]:
    showing = [found for found in reversed(verdict.matrix.showing) if found.run]
    if not showing:
        return
    script, claim = plan.report.scripts[0], verdict.matrix.claims[0]
    calls = Calls(script.source, {"torch", *script.imports})
    works_elsewhere = any(found.outcome == "clean" for found in verdict.cells if found.cell.script == 0)
    crashed, _, native = stacks_of(results, verdict)
    if crashed and crashed.run and crashed.run.end == "signalled":
        yield from signatures.of_native_stack(crashed.run.signal, native)
    if (culprit := confirmed_step(plan, results, verdict)) and not is_everyday(operator_name(culprit[0].name)):
        step, effect = culprit[0], "values" if _has_wrong_values(showing[0], verdict) else "failure"
        name = step.name if step.kind == "pass" else operator_name(step.name)
        yield signature(f"need the compiler's {step.kind} {quoted(step.name)}", step.kind, name, effect)
    for found in showing:
        run, error = found.run, error_of(found, verdict)
        assert run is not None
        if error:
            yield from signatures.of_error(error, calls, works_elsewhere)
        elif claim.kind in ("signal", "hang"):
            yield from signatures.of_stop(run, calls)
        elif claim.kind == "warning" and works_elsewhere:
            yield from signatures.of_warning(claim, run, calls)
        elif claim.kind == "graph-break" and found.shown:
            yield from signatures.of_graph_break(_reported_break(found), calls)
    if _has_wrong_values(showing[0], verdict):
        yield from _of_wrong_values(calls, verdict)


def _has_wrong_values(found: JudgedCell, verdict: Verdict) -> bool:
    error = error_of(found, verdict)
    return error.own if error else verdict.matrix.claims[0].kind in ("output", "non-finite")


def _reported_break(found: JudgedCell) -> str:
    """Return the whole reason of the graph break whose first line the cell's own reason quotes."""
    run = found.run
    reasons = [event.reason for event in run.compiler_events] + [error.message for error in run.raised] if run else []
    return next((reason for reason in reasons if quote(gist(reason), 120) in found.reason), "")


def _of_wrong_values(calls: Calls, verdict: Verdict) -> Iterator[Signature]:
    """Yield the operator at fault, where the float64 check names it or the script calls no other of note."""
    measured = verdict.numerics.wrong if verdict.numerics else None
    operator = measured.name if measured else calls.only()
    if not is_everyday(name := operator_name(operator)):
        # An operator has room for many bugs, but seldom for two with the same causes and the same kind of input.
        causes = sorted(set(verdict.causes) & {*LADDER.values(), "torchscript"})
        device = verdict.matrix.showing[0].cell.device
        yield signature(f"get wrong values from {quoted(operator)}", name, device, *causes, *calls.setting())
