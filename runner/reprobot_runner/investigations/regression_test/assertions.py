"""Rewrites a script so that it asserts what the clean run did. Each draft is a guess, which runs then check."""

import ast
import builtins
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from reprobot_core.observation import Printed, Raised, Run
from reprobot_core.predicate import messages
from reprobot_core.predicate.behaviour import output_of
from reprobot_core.predicate.tokens import tokenize
from reprobot_core.symptom import Symptom
from reprobot_runner.investigations.regression_test import edits

Draft = list[ast.stmt]


@dataclass(frozen=True)
class RunPair:
    source: str
    claim: Symptom
    bad: Run
    good: Run

    def tree(self) -> ast.Module:
        """Return a new syntax tree, which the caller may change."""
        return ast.parse(self.source)


def drafts(pair: RunPair) -> Iterator[Draft]:
    """Yield the bodies of tests that may tell the two runs apart, the most telling first."""
    for write in _WRITERS:
        try:
            if (tree := write(pair)) is not None:
                yield edits.without_exits(tree if write is _same_text else edits.without_prints(tree)).body
        except (SyntaxError, ValueError):  # what a run says of its own expressions may be cut short, or forged
            continue


def _refusal(pair: RunPair) -> ast.Module | None:
    """Assert the error that only the clean run raises."""
    error = _extra_error(pair.good, pair.bad)
    if error is None or error.own or messages.category(error) == "absent":
        return None
    # A script may catch an error on its way to the bug, such as while it probes for a feature.
    if (
        error.caught
        and pair.claim.kind != "missing-error"
        and error.lines not in [one.lines for one in pair.bad.raised]
    ):
        return None
    name = next((name for name in error.names if hasattr(builtins, name)), "Exception")
    return edits.expecting(pair.tree(), error, f"self.assertRaises({name})")


def _opposite(pair: RunPair) -> ast.Module | None:
    """Assert the opposite of a script that asserts the bug, and so fails once it is gone."""
    error = pair.good.uncaught
    return edits.negating(pair.tree(), error.lines[-1]) if error and error.own and pair.bad.finished else None


def _no_error(pair: RunPair) -> ast.Module | None:
    """Let the failure that only the reproducing run has end the test."""
    if pair.claim.kind not in ("exception", "signal", "hang", "text", "behaviour") or not pair.good.finished:
        return None
    error = _extra_error(pair.bad, pair.good)
    if error is None:
        return None if pair.bad.finished else pair.tree()
    return edits.without_handler(pair.tree(), error) if error.caught else pair.tree()


def _extra_error(run: Run, other: Run) -> Raised | None:
    known = [(error.lines, messages.class_of(error)) for error in other.raised]
    extra = (error for error in reversed(run.raised) if (error.lines, messages.class_of(error)) not in known)
    return next((error for error in extra if error.lines), None)


def _no_warning(pair: RunPair) -> ast.Module | None:
    if pair.claim.kind != "warning" or not pair.bad.warnings:
        return None
    warned = max(pair.bad.warnings, key=lambda one: messages.resemblance(pair.claim.message, one.message))
    opening = warned.message.strip().partition("\n")[0][:60]
    check = f"self.assertListEqual([one for one in caught if {opening!r} in str(one.message)], [])"
    header = "import warnings\nwith warnings.catch_warnings(record=True) as caught:\n warnings.simplefilter('always')"
    return edits.inside(pair.tree(), header, check)


def _one_graph(pair: RunPair) -> ast.Module | None:
    return edits.with_fullgraph(pair.tree()) if pair.claim.kind == "graph-break" else None


def _few_compilations(pair: RunPair) -> ast.Module | None:
    if not 0 < pair.good.compiled_frames < pair.bad.compiled_frames:
        return None
    tree, counters = pair.tree(), "torch._dynamo.utils.counters"
    check = f"self.assertLessEqual({counters}['frames']['total'], {pair.good.compiled_frames})"
    tree.body = [*ast.parse(f"torch._dynamo.reset()\n{counters}.clear()").body, *tree.body, *ast.parse(check).body]
    return tree if pair.claim.kind in ("recompile", "graph-break") else None


def _sides_agree(pair: RunPair) -> ast.Module | None:
    agreeing = {(one.line, one.left, one.right) for one in pair.good.comparisons if one.agree}
    for one in pair.bad.comparisons:
        if not one.agree and (one.line, one.left, one.right) in agreeing:
            return edits.asserting(pair.tree(), one.line, f"self.assertEqual({one.left}, {one.right})")
    return None


def _same_value(pair: RunPair) -> ast.Module | None:
    """Assert the first printed value that differs, if it is small enough to be known whole."""
    for bad, good in zip(pair.bad.printed, pair.good.printed, strict=False):
        if bad.expression == good.expression and (check := _check_of(bad, good)):
            return edits.asserting(pair.tree(), good.line, check)
    return None


def _check_of(bad: Printed, good: Printed) -> str:
    if good.nan or good.inf:
        return ""
    if bad.nan or bad.inf:
        return f"self.assertTrue(torch.as_tensor({good.expression}).isfinite().all())"
    dtype, _, sizes = good.layout.partition("[")
    shape = json.loads(f"[{sizes}")
    is_alike = bad.layout == good.layout and all(map(_is_close, bad.head, good.head))
    if is_alike or math.prod(shape) != len(good.head) or "complex" in dtype:
        return ""
    values = _nested([float(f"{one:.7g}") if "float" in dtype else int(one) for one in good.head], shape)
    expected = f"torch.tensor({values}, dtype=torch.{dtype})" if shape or dtype[-1].isdigit() else values
    return f"self.assertEqual({good.expression}, {expected})"


def _is_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-3, abs_tol=1e-5)


def _nested(values: list[float], shape: list[int]) -> Any:
    if not shape:
        return values[0]
    step = math.prod(shape[1:])
    return [_nested(values[at * step : (at + 1) * step], shape[1:]) for at in range(shape[0])]


def _same_text(pair: RunPair) -> ast.Module | None:
    """Assert a line that only the clean run prints, or else the absence of one that only the other prints."""
    header = "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as printed:\n pass"
    for check, run, other in (("assertIn", pair.good, pair.bad), ("assertNotIn", pair.bad, pair.good)):
        shared = {(), *map(tokenize, output_of(other).printed)}
        if line := next((line for line in output_of(run).printed if tokenize(line) not in shared), None):
            return edits.inside(pair.tree(), header, f"self.{check}({line!r}, printed.getvalue().splitlines())")
    return None


_WRITERS: tuple[Callable[[RunPair], ast.Module | None], ...] = (
    _refusal,
    _no_warning,
    _one_graph,
    _few_compilations,
    _sides_agree,
    _opposite,
    _no_error,
    _same_value,
    _same_text,
)
