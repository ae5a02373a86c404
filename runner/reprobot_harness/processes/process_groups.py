"""Keeps a script's process group on the sandbox's loopback, and within the configured number of ranks."""

from __future__ import annotations

import functools
import inspect
import os
import re
import sys
import threading
from typing import Any

from reprobot_harness.processes.identity import ProcessEvents
from reprobot_harness.settings.hooks import after_import

LOOPBACK = "127.0.0.1"
_PATIENCE_SECONDS = 3
# Each of these has its own name for `init_process_group`.
_HOMES = ("torch.distributed", "torch.distributed.distributed_c10d", "torch.distributed.device_mesh")


def refuse_ranks(count: int, payload: dict[str, Any], events: ProcessEvents) -> None:
    """End this process if `count` ranks are too many. The cell is then skipped."""
    if count > payload["most_ranks"]:
        events({"inapplicable": f"it starts more ranks than `sandbox.ranks` allows, which is {payload['most_ranks']}"})
        os._exit(1)


def watch_process_groups(payload: dict[str, Any], events: ProcessEvents) -> None:
    after_import("torch", lambda torch: _wrap_init(torch.distributed, payload, events))


def _wrap_init(distributed: Any, payload: dict[str, Any], events: ProcessEvents) -> None:
    if not distributed.is_available():
        return
    original = distributed.init_process_group

    @functools.wraps(original)
    def init_process_group(*arguments: Any, **keywords: Any) -> Any:
        call = inspect.signature(original).bind(*arguments, **keywords)
        given = call.arguments
        giving_up = threading.Timer(_PATIENCE_SECONDS, _give_up, [events])
        # The fake backend plays any number of ranks in one process.
        if given.get("backend") != "fake":
            size, rank = _given(given, "world_size"), _given(given, "rank")
            refuse_ranks(size, payload, events)
            if rank >= 0:
                events.introduce("rank", rank)
            _stay_on_the_loopback(given)
            # With a timeout of its own, the script may be about just that wait.
            if size > 1 and "timeout" not in given and _is_alone():
                giving_up.start()
        try:
            return original(*call.args, **call.kwargs)
        finally:
            giving_up.cancel()

    for module in map(sys.modules.get, _HOMES):
        if getattr(module, "init_process_group", None) is original:
            module.init_process_group = init_process_group  # type: ignore[union-attr]


def _is_alone() -> bool:
    """Whether the sandbox holds only its supervisor and one Python thread, so that no other rank can ever come."""
    return sum(name.isdecimal() for name in os.listdir("/proc")) == 2 and threading.active_count() == 1


def _give_up(events: ProcessEvents) -> None:
    """End a wait that would pass for the reported hang. The cell is then skipped."""
    events({"inapplicable": "it waits for other ranks, and the report does not show how they are started"})
    os._exit(1)


def _given(arguments: dict[str, Any], name: str) -> int:
    """Return the rank or the world size, from the call or else from the environment; -1 if neither has it."""
    value, variable = arguments.get(name), os.environ.get(name.upper(), "")
    if isinstance(value, int) and value >= 0:
        return value
    return int(variable) if variable.isdecimal() else -1


def _stay_on_the_loopback(arguments: dict[str, Any]) -> None:
    """Replace the reporter's own host and network interface, which do not exist here."""
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    if "MASTER_ADDR" in os.environ:
        os.environ["MASTER_ADDR"] = LOOPBACK
    if isinstance(arguments.get("init_method"), str):
        arguments["init_method"] = re.sub(r"^tcp://[^/]+(?=:\d)", f"tcp://{LOOPBACK}", arguments["init_method"])
