"""Holds what the jobs of one process share: the cache, the choice of sandbox, and the cores. No sandbox is shared."""

import threading
from collections.abc import Callable

from reprobot_core.settings import RunnerSettings
from reprobot_core.vocabulary import Device
from reprobot_runner.cache.store import Cache
from reprobot_runner.execution.turns import Turns
from reprobot_runner.sandboxes import cgroups
from reprobot_runner.sandboxes.choose import choose
from reprobot_runner.sandboxes.interface import Backend

# Each open sandbox holds an imported torch, some hundreds of megabytes.
MOST_WARM = 6


def parallelism(settings: RunnerSettings, most: int = MOST_WARM) -> int:
    """Return how many runs may go on at once: as the settings say, or else as the cores and the memory allow."""
    fitting = cgroups.memory_bytes() // (settings.limits.memory_mb << 20)
    return settings.parallel or max(1, min(cgroups.cores(), fitting, most))


class Machine:
    def __init__(self, settings: RunnerSettings, several_jobs: bool = False) -> None:
        self.cache = Cache(settings.cache_gb, checks_once=True)
        # Runs on the CPU, whichever job they belong to.
        self.runs = Turns(parallelism(settings))
        # Much of a job is one run after another, so it takes as many jobs as runs to keep the cores busy.
        self.jobs = Turns(self.runs.capacity if several_jobs else 1)
        self._settings = settings
        self._backends: dict[Device, Backend] = {}
        self._lock = threading.Lock()

    def backend(self, device: Device, say: Callable[[str], None]) -> Backend:
        with self._lock:
            if device not in self._backends:
                self._backends[device] = choose(self._settings, device, self.cache, say)
            return self._backends[device]
