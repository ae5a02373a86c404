"""Running a test's lines from inside the ranks of a task, which are started as those of a `torchrun` cell are."""

from dataclasses import dataclass, replace

import pytest

from reprobot_runner.sandboxes.interface import Sandbox

also_in_ranks = pytest.mark.parametrize("ranks", [1, 3], ids=["alone", "ranks"])

_LAUNCH = """
import os, sys, time
from reprobot_harness.processes.identity import ProcessEvents
from reprobot_harness.processes.torchrun import fork_ranks

reader, writer = os.pipe()
rank = fork_ranks(payload["ranks"], ProcessEvents(lambda event: None, os.getpid()))
sys.stdout = sys.__stdout__  # without the rank's mark on each line
if rank == payload["ranks"] - 1:
    os.write(writer, b"%10d" % os.getpid() * rank)
elif not payload.get("in_every_rank"):
    busy = int(os.read(reader, 10))
    while os.path.exists(f"/proc/{busy}"):
        time.sleep(0.02)
    os._exit(0)
os.close(reader)
os.close(writer)
exec(payload["lines"])
"""


@dataclass(frozen=True)
class Ranks:
    """A sandbox that runs each snippet in the last rank while the others wait for it, or else `in_every_rank`."""

    sandbox: Sandbox
    count: int

    def run(self, task):
        payload = {**task.payload, "source": _LAUNCH, "lines": task.payload["source"], "ranks": self.count}
        return self.sandbox.run(replace(task, payload=payload))


def with_ranks(sandbox, count):
    return Ranks(sandbox, count) if count > 1 else sandbox
