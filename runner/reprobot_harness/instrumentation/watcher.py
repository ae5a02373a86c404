"""Receives the calls that `instrument` put into a script, and turns them into events for the host."""

from __future__ import annotations

import contextlib
import math
import sys
from collections import Counter
from time import monotonic
from typing import Any, Callable, Hashable

from reprobot_harness.instrumentation.errors import describe
from reprobot_harness.instrumentation.locations import ScriptLines
from reprobot_harness.instrumentation.rewriting import CodeSite
from reprobot_harness.instrumentation.sides import UNDER_TEST, PrintedValue, pair_up, side_of, side_words
from reprobot_harness.instrumentation.values import Difference, Value, capture, compare, summarise

# Events of one sort from one place. A loop adds more only when something changes, such as the first NaN.
MOST_ALIKE = 4
MOST_SHOWN = 100
MOST_KEPT_ELEMENTS = 1 << 26


class Watcher:
    def __init__(self, script: str, emit: Callable[[dict[str, Any]], None]) -> None:
        self.sites: list[CodeSite] = []
        self.script = ScriptLines(script)
        self._emit = emit
        self._reached: set[int] = set()
        self._sent: Counter[Hashable] = Counter()
        self._widest_sent: dict[Hashable, float] = {}
        self._widest_unsent: dict[Hashable, dict[str, Any]] = {}
        self._left: dict[int, Any] = {}
        self._last_gap: tuple[CodeSite, list[Value], list[Value], float] | None = None
        self._shown: list[PrintedValue] = []
        self._kept = 0
        self._heading = self._label = ""
        self._printed_value = False
        self._began, self._last_round = monotonic(), 0.1

    def _send(self, sort: Hashable, event: dict[str, Any]) -> None:
        self._sent[sort] += 1
        if self._sent[sort] <= MOST_ALIKE:
            self._emit(event)

    def at(self, line: int) -> None:
        if line not in self._reached:
            self._reached.add(line)
            self._emit({"reached": line})

    def round(self) -> None:
        """Report, at growing intervals, how long after the start a finite loop began another iteration."""
        seconds = monotonic() - self._began
        if seconds > 1.1 * self._last_round:
            self._last_round = seconds
            self._emit({"looping_after": seconds})

    def stopped(self, line: int) -> None:
        """Report that the script exits on this line, before its end."""
        self._emit({"exited_at": line})

    def trying(self) -> None:
        self._sent["tries"] += 1

    def caught(self) -> None:
        error = sys.exc_info()[1]
        self._sent["catches"] += 1
        if error is not None:
            self.raised(error, caught=True)

    def raised(self, error: BaseException, caught: bool) -> None:
        described = describe(error, self.script.path)
        sort = (caught, type(error).__name__, tuple(described["lines"]), described["message"][:40])
        self._send(sort, {"raised": {**described, "caught": caught}})

    def printing(self, printer: Any) -> Any:
        """Start a new print call. If the previous one printed no value, keep its text as a heading."""
        if not self._printed_value and self._label.strip():
            self._heading = self._label
        self._label, self._printed_value = "", False
        return printer

    def shown(self, site: int, thing: Any) -> Any:
        if isinstance(thing, str):
            self._label = f"{self._label} {thing[:200]}"[-400:]
            return thing
        values = self._record(site, thing)
        if values:
            self._keep(PrintedValue(self.sites[site].line, self.sites[site].operands[0], self._current_label(), values))
        self._label, self._printed_value = "", True
        return thing

    def _current_label(self) -> str:
        return self._label if side_words(self._label) else f"{self._heading} {self._label}"

    def _keep(self, shown: PrintedValue) -> None:
        self._kept += sum(value.array.size for value in shown.values)
        if len(self._shown) < MOST_SHOWN and self._kept <= MOST_KEPT_ELEMENTS:
            self._shown.append(shown)
        else:
            self._sent["dropped"] += 1

    def tested(self, site: int, thing: Any) -> Any:
        self._record(site, thing)
        return thing

    def result(self, site: int, thing: Any) -> Any:
        return thing if self._shown else self.tested(site, thing)

    def _record(self, site: int, thing: Any, operand: int = 0) -> list[Value]:
        # An error in recording a value must not reach the script.
        with contextlib.suppress(Exception):
            values = capture(thing)
            for position, value in enumerate(values):
                summary = summarise(value)
                where = {"line": self.sites[site].line, "expression": self.sites[site].operands[operand].text}
                sort = (site, operand, position, summary.get("nan"), summary.get("inf"))
                self._send(sort, {"printed": {**where, **summary}})
            return values
        return []

    def check(self, site: int, checker: Any) -> Callable[..., Any]:
        def checked(*arguments: Any, **keywords: Any) -> Any:
            given = [*arguments, *(keywords[name] for name in ("actual", "expected") if name in keywords)]
            things = given[:2] if len(given) >= 2 else [getattr(checker, "__self__", None), *given]
            left, right = ([*(self._record(site, thing, side) for side, thing in enumerate(things)), []])[:2]
            try:
                answer = checker(*arguments, **keywords)
            except AssertionError:
                self._compared(self.sites[site], "checked", left, right, lambda difference: False)
                raise
            self._compared(self.sites[site], "checked", left, right, lambda difference: _passed(answer, difference))
            return answer

        return checked

    def left(self, site: int, thing: Any) -> Any:
        if self._worth_comparing(self.sites[site]):
            self._left[site] = thing
        return thing

    def _worth_comparing(self, site: CodeSite) -> bool:
        if site.kind == "threshold":
            return self._last_gap is not None
        if site.kind == "branch":
            first, second = map(side_of, site.operands)
            return bool((first ^ second) & UNDER_TEST and first and second) or (
                site.operands[0].origin.key == site.operands[1].origin.key and first != second
            )
        return True

    def right(self, site: int, thing: Any) -> Any:
        if site in self._left:
            with contextlib.suppress(Exception):
                self._pair(site, self._left.pop(site), thing)
        return thing

    def _pair(self, number: int, first: Any, second: Any) -> None:
        site = self.sites[number]
        if site.kind == "threshold":
            self._threshold(capture(first), capture(second))
            return
        left, right = self._record(number, first), self._record(number, second, 1)
        if site.kind != "subtract":
            self._compared(site, "checked", left, right, lambda difference: difference.equal)
        elif len(left) == len(right) == 1 and _is_gap(site, left[0], right[0]):
            self._last_gap = site, left, right, compare(left[0], right[0]).gap
            self._compared(site, "subtracted", left, right, lambda difference: difference.close)

    def _threshold(self, measured: list[Value], limit: list[Value]) -> None:
        """Record a test such as `gap < 1e-3` as a comparison of the two values that the script last subtracted."""
        if self._last_gap is not None and [value.array.size for value in measured + limit] == [1, 1]:
            site, left, right, gap = self._last_gap
            if math.isclose(measured[0].array.item(), gap, rel_tol=1e-2):
                within = gap <= limit[0].array.item()
                self._compared(site, "checked", left, right, lambda difference: within)

    def _compared(
        self, site: CodeSite, how: str, left: list[Value], right: list[Value], agrees: Callable[[Difference], bool]
    ) -> None:
        if not left or len(left) != len(right):
            return
        with contextlib.suppress(Exception):
            differences = [compare(one, other) for one, other in zip(left, right)]
            agree = all(map(agrees, differences))
            mismatch = next((found.mismatch for found in differences if found.mismatch != "none"), "none")
            telling = max(differences, key=lambda found: found.gap)
            gap = telling.gap
            first, second = (operand.text for operand in site.operands)
            facts = {"line": site.line, "left": first, "right": second, "how": how, "agree": agree, "gap": gap}
            facts.update(mismatch=mismatch, scale=telling.scale, dtype=telling.dtype)
            ours, theirs = (operand.origin for operand in site.operands)
            is_one_device = left[0].device == right[0].device
            facts["same_code"] = ours.key == theirs.key and ours.compiled != theirs.compiled and is_one_device
            self._send_comparison((site, how, agree, mismatch, gap > 0), facts)
            self.on_comparison(site, how, agree, left, right)

    def _send_comparison(self, sort: Hashable, facts: dict[str, Any]) -> None:
        """Send the first few of a sort, and each that doubles the gap. `finish` sends the widest of the rest."""
        self._sent[sort] += 1
        sent = self._widest_sent.get(sort, 0.0)
        if self._sent[sort] <= MOST_ALIKE or facts["gap"] > 2 * sent:
            self._widest_sent[sort] = max(sent, facts["gap"])
            self._emit({"comparison": facts})
        elif facts["gap"] > self._widest_unsent.get(sort, {"gap": 0.0})["gap"]:
            self._widest_unsent[sort] = facts

    def on_comparison(self, site: CodeSite, how: str, agree: bool, left: list[Value], right: list[Value]) -> None:
        """Receive the values of a comparison. Subclasses override this."""

    def finish(self) -> None:
        pairs, complete = pair_up(self._shown)
        # With a result left over, agreement among the rest must not pass for agreement of all.
        partial = not complete or self._sent["dropped"] > 0
        for first, second in pairs:
            if not partial or not all(compare(*both).close for both in zip(first.values, second.values)):
                site = CodeSite(second.line, "shown", (first.operand, second.operand))
                self._compared(site, "printed", first.values, second.values, lambda difference: difference.close)
        for sort, facts in self._widest_unsent.items():
            if facts["gap"] > self._widest_sent[sort]:
                self._emit({"comparison": facts})
        self._emit({"unraised": max(0, self._sent["tries"] - self._sent["catches"])})


def _passed(answer: Any, difference: Difference) -> bool:
    """Return whether a check passed, from its result: None, a truth value, or one for each element."""
    told = capture(answer)
    return bool(told[0].array.all()) if told else answer is None or difference.close


def _is_gap(site: CodeSite, left: Value, right: Value) -> bool:
    """Return whether a subtraction compares two results, unlike `x - x.mean()` and `end - start`."""
    sided = side_of(site.operands[0]) != side_of(site.operands[1])
    own_numbers = left.dtype in ("int", "float") and right.dtype in ("int", "float")
    from_tensors = all(".item()" in operand.text for operand in site.operands)
    return left.array.shape == right.array.shape and (sided or from_tensors or not own_numbers)
