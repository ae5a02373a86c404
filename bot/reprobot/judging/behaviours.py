"""Describes each way in which the main script behaved by the few lines in which it differs from the others."""

from collections.abc import Iterator

from reprobot.judging.verdict import LetteredBehaviour
from reprobot_core.matrix import Matrix
from reprobot_core.observation import Run
from reprobot_core.predicate.behaviour import behaviour_of, output_of
from reprobot_core.predicate.messages import gist
from reprobot_core.predicate.tokens import tokenize
from reprobot_core.text import shorten

MOST_LINES = 4
_LIMITS = {"timeout": "[hits the time limit]", "out-of-memory": "[hits the memory limit]"}


def lettered(matrix: Matrix) -> tuple[LetteredBehaviour, ...]:
    runs = {letter: run for letter, cells in matrix.behaviours.items() if (run := cells[-1].first_run)}
    by_diagnostics = matrix.differs_only_in_diagnostics
    lines = {letter: list(_lines(run, by_diagnostics and run.finished)) for letter, run in runs.items()}
    # Line n of one run is held against line n of the others, since a value may also move from one line to another.
    placed = [{(at, tokenize(line)) for at, line in enumerate(own)} for own in lines.values()]
    shared = set.intersection(*placed) if len(placed) > 1 else set()
    found = []
    for letter, run in runs.items():
        own = [line for at, line in enumerate(lines[letter]) if (at, tokenize(line)) not in shared]
        shown = own if len(own) <= MOST_LINES else [*own[: MOST_LINES - 1], own[-1]]
        versions = tuple(cell.version for cell in matrix.behaviours[letter])
        found.append(LetteredBehaviour(letter, matrix.key_of(run), versions, tuple(shorten(one, 160) for one in shown)))
    return tuple(found)


def _lines(run: Run, with_diagnostics: bool) -> Iterator[str]:
    """Yield what the run printed, and a line in brackets for each other thing that it did."""
    yield from (line for line in output_of(run).printed if tokenize(line))
    for line in behaviour_of(run).disagreements:
        yield f"[the values compared at line {line} differ]"
    if with_diagnostics:
        yield from (f"[{warned.category}: {warned.message}]" for warned in run.warnings)
        for event in run.compiler_events:
            times = f", {event.count} times" * (event.count > 1)
            yield f"[{event.kind.replace('-', ' ')} at line {event.line}{times}]"
    for error in run.raised:
        told = ": ".join(filter(None, (*error.names[:1], gist(error.message))))
        yield f"[{'catches' if error.caught else 'raises'} {told}]"
    if run.end != "exited":
        yield _LIMITS.get(run.end, f"[is killed by {run.signal}]")
