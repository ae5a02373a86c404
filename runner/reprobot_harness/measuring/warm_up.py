"""Runs the code that a script times before the script starts its clock, so that no first call's cost is in the time."""

from __future__ import annotations

import ast
import copy
import functools
import io
import re
import timeit
from collections import Counter
from contextlib import redirect_stdout
from typing import Any, Iterable, Iterator

from reprobot_harness.instrumentation.driver_code import driver_functions, last_name
from reprobot_harness.measuring.clock import Clock
from reprobot_harness.measuring.syntax import ONLY_ONCE, calls_in, repeated

_READS_THE_CLOCK = re.compile(r"(?:time|perf_counter|monotonic)(?:_ns)?|(?:default_)?timer")
# The second time, these find their result in a cache or their input changed.
_DOES_OTHER_WORK = re.compile(r"script|trace|export|coalesce|\w*[a-z0-9]_")
_LEAVES = (ast.Return, ast.Yield, ast.YieldFrom, ast.Await, ast.Break, ast.Continue, ast.Delete, ast.Global)
# A function that times its argument is warmed up on each of its first calls.
_MOST_STARTS = 8
# TorchScript optimises on the third call. Code that takes longer than `_QUICK` runs twice, or than `_SLOW` once.
_EXECUTIONS, _QUICK, _SLOW = 3, 0.02, 3.0
_MOST_SECONDS = 5.0


class WarmUp:
    def __init__(self, clock: Clock, needless: Iterable[str]) -> None:
        self._clock = clock
        # The starts at which an earlier run found that a warm-up takes long and changes nothing.
        self.needless = set(needless)
        self._starts: Counter[str] = Counter()
        self._spent = 0.0

    def executions(self, place: str) -> Iterator[None]:
        """Yield once for each execution that is to warm up the code at this place. The clock stands still meanwhile."""
        self._starts[place] += 1
        start = f"{place}, {self._starts[place]}"
        if self._starts[place] > _MOST_STARTS or self._spent > _MOST_SECONDS or start in self.needless:
            return
        times: list[float] = []
        with self._clock.stopped(), redirect_stdout(io.StringIO()):
            while len(times) < _EXECUTIONS and (not times or times[-1] < (_SLOW if len(times) == 1 else _QUICK)):
                began = self._clock.now()
                yield
                times.append(self._clock.now() - began)
        self._spent += sum(times)
        if times[-1] > max(_QUICK, 0.7 * times[0]):
            self.needless.add(start)

    def cover_timeit(self) -> None:
        run = timeit.Timer.timeit
        warm: set[timeit.Timer] = set()

        @functools.wraps(run)
        def warmed_up(timer: timeit.Timer, number: int = 1_000_000) -> Any:
            # What is to run only once may not be able to run twice.
            if number > 1 and timer not in warm:
                warm.add(timer)
                for _ in self.executions("timeit"):
                    run(timer, 1)
            return run(timer, number)

        timeit.Timer.timeit = warmed_up  # type: ignore[assignment,method-assign]


def add_warm_ups(tree: ast.Module) -> None:
    """Put a copy of the timed statements before each `start = time.perf_counter()` of the driver code."""
    subtractions = (node for node in ast.walk(tree) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub))
    starts = {node.right.id for node in subtractions if isinstance(node.right, ast.Name)}
    for body in list(_bodies(tree.body, driver_functions(tree))):
        for at, statement in reversed(list(enumerate(body))):
            is_start = isinstance(statement, ast.Assign) and last_name(statement.targets[0]) in starts
            if is_start and _reads_the_clock(statement) and _can_run_early(timed := _timed(body[at + 1 :])):
                steps = [_first_iteration(copy.deepcopy(step)) for step in timed]
                body.insert(at, ast.copy_location(repeated("warm_ups", steps, f"line {statement.lineno}"), statement))


def _bodies(body: list[ast.stmt], drivers: set[ast.FunctionDef]) -> Iterator[list[ast.stmt]]:
    yield body
    for statement in body:
        if statement in drivers or isinstance(statement, (ast.If, ast.With, ast.Try, ast.For, ast.While)):
            yield from _bodies(statement.body, drivers)
            yield from _bodies(getattr(statement, "orelse", []), drivers)


def _reads_the_clock(statement: ast.stmt) -> bool:
    return any(map(_READS_THE_CLOCK.fullmatch, calls_in(statement)))


def _timed(following: list[ast.stmt]) -> list[ast.stmt]:
    """Return the statements up to the next reading of the clock; none if there is no such reading."""
    return following[: next((at for at, step in enumerate(following) if _reads_the_clock(step)), 0)]


def _can_run_early(timed: list[ast.stmt]) -> bool:
    """Whether running these once more leaves the same work for the time that counts."""
    read: set[str] = set()
    written: set[str] = set()
    for step in timed:
        parts = list(ast.walk(step))
        names = [part for part in parts if isinstance(part, ast.Name)]
        if any(isinstance(part, _LEAVES) for part in parts):
            return False
        if isinstance(step, ast.With) and _can_run_early(step.body):
            continue
        if _is_counted(step) and [name.id for name in names].count(last_name(step.target)) == 1:  # type: ignore[attr-defined]
            continue  # its iterations are all alike, so one more does no harm
        read |= {name.id for name in names if isinstance(name.ctx, ast.Load)} - written
        written |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
        is_spent = any(ONLY_ONCE.fullmatch(name) or _DOES_OTHER_WORK.fullmatch(name) for name in calls_in(step))
        if is_spent or read & written or not isinstance(step, (ast.Expr, ast.Assign)):
            return False
    return bool(timed)


def _is_counted(step: ast.stmt) -> bool:
    return isinstance(step, ast.For) and isinstance(step.target, ast.Name) and last_name(step.iter) == "range"


def _first_iteration(step: ast.stmt) -> ast.stmt:
    if isinstance(step, ast.For):
        step.body.append(ast.Break())
    elif isinstance(step, ast.With):
        step.body = list(map(_first_iteration, step.body))
    return step
