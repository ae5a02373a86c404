"""Runs one cell: applies its settings, runs the script or the tests, and reports what happened."""

from __future__ import annotations

import os
from typing import Any, Callable

from reprobot_harness.instrumentation.compiler_events import record_compiler_events
from reprobot_harness.instrumentation.conditions import ConditionsReporter
from reprobot_harness.instrumentation.shown_warnings import record_warnings
from reprobot_harness.instrumentation.watcher import Watcher
from reprobot_harness.measuring import Meter, start_meter
from reprobot_harness.processes.children import FollowedCell, follow_children
from reprobot_harness.processes.identity import ProcessEvents
from reprobot_harness.processes.process_groups import refuse_ranks, watch_process_groups
from reprobot_harness.processes.torchrun import fork_ranks
from reprobot_harness.running.idle_exit import exit_when_idle
from reprobot_harness.running.script import load_in_spawned_child, run_script
from reprobot_harness.running.test_command import run_tests
from reprobot_harness.settings import force
from reprobot_harness.settings.seeds import seed_of_child
from reprobot_harness.supervisor import stacks, task


def main(payload: dict[str, Any], emit: Callable[[dict[str, Any]], None]) -> int:
    events = ProcessEvents(emit, os.getpid())
    if payload["torchrun_ranks"] > 1:
        refuse_ranks(payload["torchrun_ranks"], payload, events)
        rank = fork_ranks(payload["torchrun_ranks"], events)
        payload = {**payload, "seed": seed_of_child(payload["seed"], rank)}
    cell, meter = _set_up(payload, events)
    try:
        if payload["test_command"]:
            code = run_tests(payload["test_command"], payload["test_tree"], cell.watcher, events)
        else:
            code = run_script(payload, cell.watcher, meter)
    finally:
        cell.finish()
    exit_when_idle(code, events)
    return code


def resume(payload: dict[str, Any], first_pid: int, channel: Any, stack_file: Any) -> None:
    """Set the cell up again in a child that `multiprocessing` has spawned. The last two hold inherited descriptors."""
    os.dup2(stack_file.detach(), stacks.DESCRIPTOR)
    stacks.dump_on_signals()
    cell, meter = _set_up(payload, ProcessEvents(task.emitter(channel.detach()), first_pid))
    load_in_spawned_child(payload, cell.watcher, meter)


def _set_up(payload: dict[str, Any], events: ProcessEvents) -> tuple[FollowedCell, Meter | None]:
    conditions = ConditionsReporter(payload["device"], events)
    force(payload, conditions.note_backend, lambda why: events({"inapplicable": why}))
    meter = start_meter(payload["measure"], events) if payload["measure"] else None
    conditions.start()

    def finish() -> None:
        if meter:
            meter.finish()
        conditions.finish()

    cell = FollowedCell(payload, events, Watcher(payload["name"], events), finish)
    if not meter:
        record_warnings(cell.watcher.script, events)
        record_compiler_events(cell.watcher.script, events)
    watch_process_groups(payload, events)
    follow_children(cell)
    return cell, meter
