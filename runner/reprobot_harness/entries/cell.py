"""Runs one cell: applies its settings, runs the script or the tests, and reports what happened."""

from __future__ import annotations

from typing import Any, Callable

from reprobot_harness.instrumentation.compiler_events import record_compiler_events
from reprobot_harness.instrumentation.conditions import ConditionsReporter
from reprobot_harness.instrumentation.shown_warnings import record_warnings
from reprobot_harness.instrumentation.watcher import Watcher
from reprobot_harness.running.idle_exit import exit_when_idle
from reprobot_harness.running.script import run_script
from reprobot_harness.running.test_command import run_tests
from reprobot_harness.settings import force


def main(payload: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> int:
    conditions = ConditionsReporter(payload["device"], emit)
    force(payload, conditions.note_backend, lambda why: emit({"inapplicable": why}))
    conditions.start()
    watcher = Watcher(payload["name"], emit)
    record_warnings(watcher.script, emit)
    record_compiler_events(watcher.script, emit)
    try:
        if payload["test_command"]:
            code = run_tests(payload["test_command"], payload["test_tree"], watcher, emit)
        else:
            code = run_script(payload, watcher)
    finally:
        conditions.finish()
    exit_when_idle(code, emit)
    return code
