"""Runs a test command in the test tree, and counts its tests, since a command that selects none also exits quietly."""

from __future__ import annotations

import os
import unittest
from typing import Any, Callable

from reprobot_harness.instrumentation.watcher import Watcher
from reprobot_harness.running.script import become_main, to_exit_code


class _Tally:
    """Counts test results, as a pytest plugin or through unittest."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self.counts = {"passed": 0, "failed": 0, "broken": 0, "skipped": 0}

    def count(self, result: str, error: BaseException | None = None) -> None:
        self.counts[result] += 1
        if error is not None:
            self._watcher.raised(error, caught=True)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.skipped:
            self.count("skipped")
        elif report.when == "call":
            self.count("passed" if report.passed else "failed")
        elif report.failed:
            self.count("broken")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.count("broken")

    def pytest_exception_interact(self, call: Any) -> None:
        self._watcher.raised(call.excinfo.value, caught=True)


def run_tests(command: list[str], tree: str, watcher: Watcher, emit: Callable[[dict[str, Any]], None]) -> int:
    # The tree is read-only, and tests expect to write into the folder that they start in.
    for name in os.listdir(tree):
        if name != "torch" and not os.path.lexists(name):
            os.symlink(os.path.join(tree, name), name)
    tally = _Tally(watcher)
    run = _run_pytest if command[0] == "pytest" else _run_file
    try:
        return to_exit_code(lambda: run(command[1:], tally), watcher)
    finally:
        emit({"tests": tally.counts})


def _run_pytest(arguments: list[str], tally: _Tally) -> int:
    import pytest

    return int(pytest.main(["-p", "no:cacheprovider", *arguments], plugins=[tally]))


def _run_file(arguments: list[str], tally: _Tally) -> int:
    _count_unittest_results(tally)
    path = os.path.realpath(arguments[0])
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, become_main(path, arguments[1:]))
    return 0


def _count_unittest_results(tally: _Tally) -> None:
    def counting(method: str, result: str) -> None:
        original = getattr(unittest.TestResult, method)

        def add(self: Any, test: Any, *details: Any) -> None:
            failure = details[-1] if result == "failed" else None
            if result != "failed":
                tally.count(result)
            elif failure is not None:  # a subtest that passes comes with None
                # unittest stands in for a test that it cannot load or set up with an object of its own.
                tally.count("broken" if type(test).__module__.startswith("unittest.") else "failed", failure[1])
            original(self, test, *details)

        setattr(unittest.TestResult, method, add)

    counting("addSuccess", "passed")
    for method in ("addFailure", "addError", "addSubTest"):
        counting(method, "failed")
    for method in ("addSkip", "addExpectedFailure"):
        counting(method, "skipped")
