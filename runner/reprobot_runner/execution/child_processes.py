"""Joins what a script's processes did into one run, whose ending is that of the process that failed first."""

import re
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from reprobot_core.observation import Raised, Run

# What a launcher raises because a rank failed.
_WRAPPERS = {"ProcessRaisedException", "ProcessExitedException"}
# What a rank raises because another has gone.
_LOST_PEER = re.compile(
    r"(?i)connection (?:closed|reset|was likely closed)|closed by (?:remote )?peer|broken pipe|failed to recv"
    r"|remote process exited|Read error \["
)
_IN_A_WORKER = re.compile(r"Caught \w+ in DataLoader worker process (\d{1,4})")
_MARKED = re.compile(r"\[rank(\d{1,4})\]: ")


@dataclass(frozen=True)
class ChildName:
    role: Literal["rank", "worker", "process"]
    number: int

    def __str__(self) -> str:
        return f"{'DataLoader ' * (self.role == 'worker')}{self.role} {self.number}"


@dataclass(frozen=True)
class ChildRun:
    name: ChildName
    # What this process alone did.
    run: Run
    # The signal that it crashed with; 0 if it did not.
    crash: int = 0


def joined(main: Run, children: Sequence[ChildRun]) -> Run:
    """`children` are in the order in which they failed, with those that did not fail last."""
    main = replace(main, raised=tuple(map(_with_its_worker, main.raised)))
    if not children:
        return main
    ordered = sorted(children, key=lambda child: (child.name.role, child.name.number))
    runs = [main, *(_labelled(child) for child in ordered)]
    ranks = [child.run for child in children if child.name.role == "rank"]
    run = replace(
        main,
        output=_by_rank(main.output),
        reached=tuple(dict.fromkeys(line for one in runs for line in one.reached)),
        raised=_distinct([*(error for one in runs[1:] for error in one.raised if error.caught), *main.raised]),
        unraised=sum(one.unraised for one in runs),
        printed=tuple(value for one in runs for value in one.printed),
        comparisons=tuple(found for one in runs for found in one.comparisons),
        warnings=tuple({(w.category, w.message, w.line): w for one in runs[::-1] for w in one.warnings}.values()),
        compiler_events=tuple(dict.fromkeys(event for one in runs for event in one.compiler_events)),
        compiled_frames=sum(one.compiled_frames for one in runs),
        conditions=replace(
            max((one.conditions for one in runs), key=lambda had: (had.used_cuda, bool(had.threads))),
            backends=tuple(dict.fromkeys(name for one in runs for name in one.conditions.backends)),
        ),
        inapplicable=next(filter(None, (one.inapplicable for one in runs)), ""),
        complete=main.complete and all(rank.complete for rank in ranks),
    )
    return run if run.end == "out-of-memory" else _with_first_failure(run, children)


def _with_its_worker(error: Raised) -> Raised:
    worker = _IN_A_WORKER.match(error.message)
    return replace(error, process=str(ChildName("worker", int(worker[1])))) if worker else error


def _labelled(child: ChildRun) -> Run:
    run, name = child.run, str(child.name)
    return replace(
        run,
        raised=tuple(replace(error, process=name) for error in run.raised),
        comparisons=tuple(replace(found, process=name) for found in run.comparisons),
        warnings=tuple(replace(warned, process=name) for warned in run.warnings),
    )


def _distinct(errors: Sequence[Raised]) -> tuple[Raised, ...]:
    """Return the errors without those that an earlier process raised just the same."""
    first: dict[Raised, str] = {}
    return tuple(one for one in errors if first.setdefault(replace(one, process=""), one.process) == one.process)


def _by_rank(output: str) -> str:
    """Put the ranks' lines together, rank by rank, since the order in which they came is chance."""
    lines = output.splitlines()
    ranks = [int(mark[1]) if (mark := _MARKED.match(line)) else None for line in lines]
    start = next((at for at, rank in enumerate(ranks) if rank is not None), None)
    if start is None:
        return output
    rest = sorted(zip(ranks[start:], lines[start:], strict=True), key=lambda pair: (pair[0] is None, pair[0] or 0))
    return "\n".join([*lines[:start], *(line for _, line in rest), ""])


def _with_first_failure(run: Run, children: Sequence[ChildRun]) -> Run:
    wrapper = next((error for error in run.raised if _WRAPPERS & set(error.names)), None)
    others = tuple(error for error in run.raised if not _WRAPPERS & set(error.names))
    failed = [(child, error) for child in children if (error := _labelled(child).uncaught)]
    causes = [pair for pair in failed if not _LOST_PEER.search(pair[1].message)]
    # A DataLoader raises an error when it loses a worker that it still needs.
    crashed = [child for child in children if child.crash and (child.name.role != "worker" or run.raised)]
    if crashed and not causes:
        run = replace(_stopped_in(run, crashed[0]), raised=others)
        return replace(run, end="signalled", signal=signal.Signals(crashed[0].crash).name)
    if failed:
        # A script that catches the launcher's error has caught the rank's.
        errors = [replace(error, caught=bool(wrapper and wrapper.caught)) for _, error in causes or failed]
        caught, uncaught = ([error for error in others if error.caught is kind] for kind in (True, False))
        run = replace(run, raised=_distinct([*caught, *errors, *uncaught]), process=errors[0].process)
        # Ranks that wait for the one that failed are no hang.
        is_waited_for = run.end == "timeout" and (causes or failed)[0][0].name.role == "rank"
        return replace(run, end="exited" if is_waited_for else run.end, complete=True, stopped_at=0)
    if run.end == "timeout":
        stuck = [child for child in children if not child.run.complete and child.name.role == "rank"]
        stuck.sort(key=lambda child: child.name.number)
        names = " and ".join(str(child.name) for child in stuck[:4])
        return replace(_stopped_in(run, stuck[0]), process=names) if stuck else run
    if wrapper and (status := re.search(r"terminated with exit code (\d{1,3})", wrapper.message)):
        return replace(run, raised=others, exit_code=int(status[1]))
    return run


def _stopped_in(run: Run, child: ChildRun) -> Run:
    """The last line that a run reached is taken as the place where it stopped, so the child's goes last."""
    last = child.run.reached[-1:]
    reached = (*(line for line in run.reached if line not in last), *last)
    return replace(run, reached=reached, stopped_at=child.run.stopped_at, process=str(child.name), complete=False)
