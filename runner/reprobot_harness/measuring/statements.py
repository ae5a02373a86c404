"""Corrects and warms up what a script times, and times its statements too, in case it prints no times."""

from __future__ import annotations

import ast
import os
import re
import statistics
from typing import Any, Callable, Iterator

from reprobot_harness.instrumentation.driver_code import driver_functions, last_name
from reprobot_harness.measuring.clock import Clock
from reprobot_harness.measuring.kernels import pack_kernels, unpack_kernels
from reprobot_harness.measuring.syntax import ONLY_ONCE, calls_in, repeated
from reprobot_harness.measuring.warm_up import WarmUp, add_warm_ups

# After its first execution, which warms it up, a statement is repeated for about this long.
_REPEAT_SECONDS, _MOST_REPEATS = 0.05, 200
_MOST_LABEL = 120
_HAS_A_CLOCK = re.compile(r"perf_counter|timeit|time\.time|monotonic|process_time|Timer|elapsed_time|datetime")
# These run for a set time, however fast the code is.
_RUNS_FOR_A_SET_TIME = re.compile(r"autorange|do_bench")
# In a script that times itself, a statement with no other calls only takes or prints the times.
_KEEPS_TIME = {"print", "format", "round", "time", "perf_counter", "monotonic", "default_timer", "timer", "now"}
# Calls that make inputs or models, or change a setting. A report is seldom about them.
_PREPARES = re.compile(
    r"print|len|range|rand\w*|(?:zeros|ones|empty|full)(?:_like)?|arange|linspace|eye|tensor|manual_seed\w*|seed|set_\w+"
    r"|compile|script|eval|train|to|cuda|cpu|float|double|half|bfloat16|requires_grad_|device|synchronize|[A-Z]\w*"
)


class StatementMeter:
    def __init__(self, options: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> None:
        self._emit, self._warms_up = emit, options["warms_up"]
        self._clock = Clock(counts_compiling=options["cold"], counts_waiting=options["counts_waiting"])
        self._labels: list[str] = []
        self._clock.replace_the_scripts_clocks(os.path.abspath(options["script"]))
        self._primed = unpack_kernels(options)
        self._warm_up = WarmUp(self._clock, options.get("learnt", {}).get("needless_warm_ups", ()))
        self.warm_ups = self._warm_up.executions
        if self._warms_up:
            self._warm_up.cover_timeit()

    def rewrite(self, tree: ast.Module, source: str) -> None:
        if _RUNS_FOR_A_SET_TIME.search(source):
            return
        # A repetition would count in the times that the script takes itself.
        may_repeat = self._warms_up and not _HAS_A_CLOCK.search(source)
        places = [(body, at) for body, at in _steps(tree.body, _entry_points(tree)) if calls_in(body[at])]
        if _HAS_A_CLOCK.search(source):
            places = [(body, at) for body, at in places if not _keeps_time(body[at])]
        working = [(body, at) for body, at in places if not all(map(_PREPARES.fullmatch, calls_in(body[at])))]
        steps = [(body, body[at]) for body, at in working or places]
        if self._warms_up:
            add_warm_ups(tree)
        for body, step in steps:
            text = " ".join((ast.get_source_segment(source, step) or "").split())
            self._labels.append(f"line {step.lineno}: {text}"[:_MOST_LABEL])
            loop = repeated("executions", [step], len(self._labels) - 1, may_repeat and _can_repeat(step))
            body[body.index(step)] = ast.copy_location(loop, step)

    def executions(self, statement: int, repeats: bool) -> Iterator[None]:
        """Yield once for each execution of the statement, and report the median time of those after the first."""
        times: list[float] = []
        while not times or (repeats and len(times) <= _MOST_REPEATS and sum(times[1:]) < _REPEAT_SECONDS):
            began = self._clock.now()
            yield
            times.append(self._clock.now() - began)
        self._emit(
            {"statement_time": {"label": self._labels[statement], "value": statistics.median(times[1:] or times)}}
        )

    def finish(self) -> None:
        """Report what will save the cell's next run some work."""
        if self._warms_up:
            needless = sorted(self._warm_up.needless)
            self._emit({"learnt": {"kernels": pack_kernels(self._primed), "needless_warm_ups": needless}})


def _entry_points(tree: ast.Module) -> dict[str, ast.FunctionDef]:
    """Return the functions such as `main`, which take no arguments and are called in one place."""
    called = calls_in(tree)
    return {one.name: one for one in driver_functions(tree) if not one.args.args and called.count(one.name) == 1}


def _steps(body: list[ast.stmt], entries: dict[str, ast.FunctionDef]) -> Iterator[tuple[list[ast.stmt], int]]:
    """Yield the place of each statement that runs once, in order. A loop counts as one."""
    for at, statement in enumerate(body):
        is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
        if is_call and last_name(statement.value) in entries:  # type: ignore[attr-defined]
            yield from _steps(entries.pop(last_name(statement.value)).body, entries)  # type: ignore[attr-defined]
        elif isinstance(statement, (ast.If, ast.With, ast.Try)):
            yield from _steps(statement.body, entries)
            yield from _steps(getattr(statement, "orelse", []), entries)
        elif isinstance(statement, (ast.Expr, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.For, ast.While)):
            yield body, at


def _keeps_time(statement: ast.stmt) -> bool:
    calls = set(calls_in(statement)) - {""}
    return bool(calls) and calls <= _KEEPS_TIME


def _can_repeat(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.For):
        return last_name(statement.iter) == "range"
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    written = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    feeds_itself = any(name.id in written for name in names if isinstance(name.ctx, ast.Load))
    return not (isinstance(statement, ast.While) or feeds_itself or any(map(ONLY_ONCE.fullmatch, calls_in(statement))))
