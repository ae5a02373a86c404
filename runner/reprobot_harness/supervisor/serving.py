"""Serves the host, one JSON object to a line: a set-up, then `ready`, a task, its result, and so on."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from reprobot_harness.supervisor import hardening, preloading, run_task
from reprobot_harness.supervisor.scratch import Scratch


class Host:
    """The pipes to the host, moved off the standard descriptors so that nothing else can print into them."""

    def __init__(self) -> None:
        self.requests = os.fdopen(os.dup(0), "rb")
        self.replies = os.fdopen(os.dup(1), "wb")
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        os.dup2(2, 1)

    def receive(self) -> dict[str, Any]:
        line = self.requests.readline()
        if not line.endswith(b"\n"):
            os._exit(0)
        request: dict[str, Any] = json.loads(line)
        return request

    def send(self, reply: dict[str, Any]) -> None:
        self.replies.write(json.dumps(reply).encode() + b"\n")
        self.replies.flush()

    def close(self) -> None:
        self.requests.close()
        self.replies.close()


def serve() -> None:
    # Clearing up kills every other process in sight, which must never happen outside a sandbox.
    if os.getpid() != 1 or os.getuid() == 0:
        sys.exit("The supervisor runs only as the unprivileged first process of a sandbox.")
    host = Host()
    setup = host.receive()
    hardening.harden(setup)
    scratch = Scratch(setup)
    preloading.preload(setup["preload"], setup["device"], scratch)
    inheritable_state = hardening.inheritable_state()
    while True:
        host.send({"kind": "ready"})
        request = host.receive()
        scratch.add(request["files"])
        host.send(run_task.run(request, setup, host.requests.fileno(), host.close))
        # What cannot be undone costs a new sandbox: the host starts one when this one has gone.
        if hardening.inheritable_state() != inheritable_state:
            os._exit(0)
        scratch.reset()
