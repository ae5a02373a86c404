"""Follows the memory that a script holds across the iterations of its own loops."""

from __future__ import annotations

import ast
import gc
import itertools
import re
from collections import Counter
from time import monotonic, process_time
from typing import Any, Callable, Iterable, Iterator

from reprobot_harness.instrumentation.driver_code import driver_functions, last_name
from reprobot_harness.measuring.memory import held_bytes, use_small_pages
from reprobot_harness.measuring.syntax import METER, calls_in, method_call
from reprobot_harness.settings.hooks import after_import

# When a loop has this many samples, every other one is dropped, and they are taken half as often.
_MOST_SAMPLES = 48
# A loop whose iterations are all alike goes on to this many, if it would end sooner.
_WANTED_ITERATIONS = 32
# While it still grows, it goes on for as long again, since a cache may yet fill: up to this many iterations for each
# that it had, and unless it has had this much processor time.
_MOST_STRETCH, _CHEAP_SECONDS = 16, 1.5
_STILL_GROWING = 32 << 10
# A loop is never ended early before this many iterations.
_FEWEST_ITERATIONS = 10
_MOST_TRACES_OF_A_LOOP = 4
# A loop that calls nothing else only prints the results.
_REPORTS = {"print", "", "range", "len", "enumerate", "zip", "sorted", "items", "format", "round", "str"}
_LOOKS_AT_MEMORY = re.compile(r"(?i)mem(?!ory_format|ber|map|o(?!ry))|rss|getrusage|vmsize")


class LoopMeter:
    def __init__(self, options: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> None:
        self.emit = emit
        self.most_seconds, self.most_growth = options["loop_seconds"], options["most_growth"]
        # The loops that are running, outermost first.
        self.running: list[_Loop] = []
        self._starts: Counter[int] = Counter()
        # The last loop to end, and the processor time at which it did.
        self.last: tuple[_Loop, float] | None = None
        use_small_pages()
        # Otherwise each collection would walk all of torch's own objects.
        after_import("torch", lambda torch: gc.freeze())

    def rewrite(self, tree: ast.Module, source: str) -> None:
        _LoopRewriter(tree).visit(tree)

    def loop(self, line: int, is_watched: bool) -> _Loop:
        self._starts[line] += 1
        return _Loop(self, line, is_watched, is_traced=self._starts[line] <= _MOST_TRACES_OF_A_LOOP)

    def finish(self) -> None:
        """Report the time after the last loop, as a trace without samples. The script's real work may lie there."""
        if self.last:
            rest = {"line": 0, "watched": False, "inside": [], "seconds": process_time() - self.last[1], "samples": []}
            self.emit({"memory_trace": rest})

    def released(self) -> None:
        """Report the last loop again with what is held now, since the script has just let go of something."""
        if self.last and not self.running:
            self.last[0].report(afterwards=held_bytes())


class _Loop:
    """One execution of a loop, from its first iteration to its last."""

    def __init__(self, meter: LoopMeter, line: int, is_watched: bool, is_traced: bool) -> None:
        self._meter, self._is_traced = meter, is_traced
        self.line, self._is_watched = line, is_watched
        self._samples: list[tuple[int, ...]] = []
        self.iterations, self._stride = 0, 1
        self._is_over_items = False
        self._began = monotonic()
        # Processor time, without what the samples take.
        self._seconds, self._since = 0.0, process_time()

    def __enter__(self) -> _Loop:
        self._meter.running.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        self._meter.running.remove(self)
        self._seconds += process_time() - self._since
        self._meter.last = self, process_time()
        self.report()

    def report(self, afterwards: tuple[int, ...] = ()) -> None:
        if self._samples:
            inside = [loop.line for loop in self._meter.running]
            facts = {"line": self.line, "watched": self._is_watched, "inside": inside, "samples": self._samples}
            after = (self.iterations, *afterwards) if afterwards else None
            facts.update(seconds=self._seconds, afterwards=after, over_items=self._is_over_items)
            self._meter.emit({"memory_trace": facts})

    def over(self, items: Iterable[Any], can_go_on: bool) -> Iterator[Any]:
        self._is_over_items = not isinstance(items, range)
        if can_go_on and isinstance(items, range) and len(items[:2]) > 1 and not self._meter.running[:-1]:
            further = itertools.count(items[-1] + items.step, items.step)
            items = itertools.chain(items, self._extended(further))
        for item in items:
            if not self.goes_on():
                return
            yield item

    def _extended(self, further: Iterator[int]) -> Iterator[int]:
        wanted = max(self.iterations, _WANTED_ITERATIONS)
        most = wanted * _MOST_STRETCH
        while self.iterations < wanted and monotonic() - self._began < 2 * self._meter.most_seconds:
            yield next(further)
        while self.iterations < most and self._seconds < _CHEAP_SECONDS and self._still_grows():
            yield from itertools.islice(further, self.iterations)

    def _still_grows(self) -> bool:
        """Whether the least that some memory holds still rises in the last quarter of the samples."""
        late = [sample[1:4] for sample in self._samples[-(len(self._samples) // 4) :]]
        halves = zip(zip(*late[: len(late) // 2]), zip(*late[len(late) // 2 :]))
        return any(min(after) - min(before) > _STILL_GROWING for before, after in halves)

    def goes_on(self) -> bool:
        """Take a sample if one is due. Return False once the loop has run or grown enough, as an endless one will."""
        done, self.iterations = self.iterations, self.iterations + 1
        if self._is_traced and done % self._stride == 0:
            self._seconds += process_time() - self._since
            self._samples.append((done, *held_bytes()))
            self._since = process_time()
            if len(self._samples) > _MOST_SAMPLES:
                self._samples, self._stride = self._samples[::2], self._stride * 2
        if done < _FEWEST_ITERATIONS or not self._samples:
            return True
        growth = max(last - first for first, last in zip(self._samples[1][1:], self._samples[-1][1:]))
        return bool(monotonic() - self._began < self._meter.most_seconds and growth < self._meter.most_growth)


class _LoopRewriter(ast.NodeTransformer):
    """Rewrites the loops of the driver code, which no compiler or tracer sees."""

    def __init__(self, tree: ast.Module) -> None:
        self._drivers = driver_functions(tree)
        functions = (node for node in tree.body if isinstance(node, ast.FunctionDef))
        self._probes: set[str] = set()
        self._probes = {function.name for function in functions if self._looks_at_memory(function)}

    def _looks_at_memory(self, node: ast.AST) -> bool:
        names = {last_name(part) for part in ast.walk(node)}
        return bool(names & self._probes) or any(map(_LOOKS_AT_MEMORY.search, names))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return self.generic_visit(node) if node in self._drivers else node

    def visit_AsyncFunctionDef(self, node: ast.AST) -> ast.AST:
        return node

    def visit_Delete(self, node: ast.stmt) -> list[ast.stmt]:
        return [node, ast.copy_location(ast.Expr(method_call(METER, "released")), node)]

    def visit_Expr(self, node: ast.Expr) -> ast.stmt | list[ast.stmt]:
        return self.visit_Delete(node) if last_name(node.value) == "clear" else node

    def visit_For(self, node: ast.For) -> ast.AST:
        if set(calls_in(node)) <= _REPORTS and "print" in calls_in(node):
            return node
        name, wrapper = self._wrapped(node)
        node.iter = method_call(name, "over", node.iter, ast.Constant(_only_counts(node)))
        return wrapper

    def visit_While(self, node: ast.While) -> ast.AST:
        name, wrapper = self._wrapped(node)
        node.test = ast.BoolOp(ast.And(), [node.test, method_call(name, "goes_on")])
        return wrapper

    def _wrapped(self, node: ast.For | ast.While) -> tuple[str, ast.With]:
        start = method_call(METER, "loop", ast.Constant(node.lineno), ast.Constant(self._looks_at_memory(node)))
        name = f"__loop_{node.lineno}__"
        self.generic_visit(node)
        return name, ast.copy_location(ast.With([ast.withitem(start, ast.Name(name, ast.Store()))], [node]), node)


def _only_counts(loop: ast.For) -> bool:
    """Whether the loop's variable is only printed or tested, so that it may run for longer."""
    if not isinstance(loop.target, ast.Name):
        return False
    pending: list[ast.AST] = list(loop.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and node.id == loop.target.id:
            return False
        if isinstance(node, ast.Call) and last_name(node) == "next":
            return False
        is_aside = isinstance(node, (ast.Compare, ast.JoinedStr)) or last_name(node) == "print"
        pending.extend(() if is_aside else ast.iter_child_nodes(node))
    return True
