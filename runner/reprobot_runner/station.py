"""One torch on one device: its environment and its sandbox, each made on first use and kept for the whole job."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

from reprobot_core.errors import Fault
from reprobot_core.plan import Plan, Target
from reprobot_core.results import Build
from reprobot_core.vocabulary import Device
from reprobot_runner.cache import Cache
from reprobot_runner.environments.provide import provide
from reprobot_runner.environments.trees import provide_tree
from reprobot_runner.faults import as_fault
from reprobot_runner.priming import prove_or_fall_back
from reprobot_runner.sandboxes.interface import Backend, Execution, Sandbox, Spec, Task


@dataclass(frozen=True)
class Site:
    """What all of a job's stations share."""

    plan: Plan
    device: Device
    backend: Backend
    cache: Cache
    say: Callable[[str], None]


class Station:
    def __init__(self, site: Site, target: Target, gpu: int, turn: AbstractContextManager[object]) -> None:
        """`turn` is held while a task runs: stations that share a GPU share it."""
        self.build: Build | None = None
        # What the results must add, if this torch had to take another sandbox than the job's.
        self.caveats: tuple[str, ...] = ()
        self._backend = site.backend
        self._site, self._target, self._gpu, self._turn = site, target, gpu, turn
        self._lock = threading.RLock()
        self._held, self._opened = ExitStack(), ExitStack()
        self._spec: Spec | None = None
        self._fault: Fault | None = None
        self._sandbox: Sandbox | None = None

    def prepare(self) -> Spec:
        """Raises the same `Fault` each time if the environment cannot be had."""
        with self._lock:
            if self._fault is not None:
                raise self._fault
            if self._spec is None:
                try:
                    self._spec = self._provision()
                except Exception as error:
                    self._fault = as_fault(error)
                    raise self._fault from None
            return self._spec

    def _provision(self) -> Spec:
        site, plan = self._site, self._site.plan
        scripts, settings = plan.report.scripts, plan.settings
        tree = settings.test_tree if any(script.test_command for script in scripts) else None
        packages = (*plan.packages, *(tree.packages if tree else ()))
        environment = self._held.enter_context(
            provide(self._target, site.device, settings, site.cache, packages, site.say, site.backend, self._gpu)
        )
        self.build = environment.build
        folder = self._held.enter_context(provide_tree(tree, self.build.version, site.cache)) if tree else None
        compiles = any(script.compiles for script in scripts) or any(cell.compile == "inductor" for cell in plan.cells)
        spec = Spec(environment, site.device, settings.limits, test_tree=folder, gpu=self._gpu)
        with self._turn:
            proof = prove_or_fall_back(site.backend, spec, site.cache, compiles, settings, site.say)
            self._backend, spec = self._held.enter_context(proof)
        if self._backend is not site.backend:
            moved = f"Runs that could not use the GPU in {site.backend.name} ran in {self._backend.name}."
            self.caveats = (moved, *self._backend.caveats())
        return spec

    def execute(self, task: Task) -> Execution:
        with self._lock:
            if self._sandbox is None:
                spec = self.prepare()
                self._sandbox = self._opened.enter_context(self._backend.open(spec))
            with self._turn:
                return self._sandbox.run(task)

    def rest(self) -> None:
        """Free the sandbox's memory. The next task opens a new one."""
        with self._lock:
            self._sandbox = None
            self._opened.close()

    def close(self) -> None:
        with self._lock, self._held:
            self.rest()
