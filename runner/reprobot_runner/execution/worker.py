"""Holds one torch's environment and sandbox. Each is made on first use, and kept for the whole job."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

from reprobot_core.errors import Fault
from reprobot_core.plan import Plan, Target
from reprobot_core.results import Build
from reprobot_core.vocabulary import Device
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments.provide import provide
from reprobot_runner.environments.test_trees import provide_tree
from reprobot_runner.errors import as_fault
from reprobot_runner.execution import smoke_test
from reprobot_runner.execution.tasks import gpus_needed
from reprobot_runner.sandboxes.interface import Backend, Execution, Sandbox, Spec, Task


@dataclass(frozen=True)
class JobContext:
    """What all of a job's workers share."""

    plan: Plan
    device: Device
    backend: Backend
    cache: Cache
    say: Callable[[str], None]


class Worker:
    def __init__(self, context: JobContext, target: Target, gpu: int, turn: AbstractContextManager[object]) -> None:
        """Create a worker that holds the lock `turn` while a task runs. Workers on one GPU share that lock."""
        self.build: Build | None = None
        # What the results must add, if this torch had to take another sandbox than the job's.
        self.caveats: tuple[str, ...] = ()
        self._backend = context.backend
        self._context, self._target, self._gpu, self._turn = context, target, gpu, turn
        self._lock = threading.RLock()
        self._held, self._opened = ExitStack(), ExitStack()
        self._spec: Spec | None = None
        self._fault: Fault | None = None
        self._sandbox: Sandbox | None = None

    def prepare(self) -> Spec:
        """Build the environment once, and return its sandbox's spec. A failure is raised again at each call."""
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
        context, plan = self._context, self._context.plan
        scripts, settings = plan.report.scripts, plan.settings
        tree = settings.test_tree if any(script.test_command for script in scripts) else None
        packages = (*plan.packages, *(tree.packages if tree else ()))
        environment = self._held.enter_context(
            provide(
                self._target, context.device, settings, context.cache, packages, context.say, context.backend, self._gpu
            )
        )
        self.build = environment.build
        folder = self._held.enter_context(provide_tree(tree, self.build.version, context.cache)) if tree else None
        compiles = any(script.compiles for script in scripts) or any(cell.compile == "inductor" for cell in plan.cells)
        spec = Spec(
            environment, context.device, settings.limits, test_tree=folder, gpu=self._gpu, gpu_count=gpus_needed(plan)
        )
        with self._turn:
            tested = smoke_test.run_or_fall_back(context.backend, spec, context.cache, compiles, settings, context.say)
            self._backend, spec = self._held.enter_context(tested)
        if self._backend is not context.backend:
            moved = f"Runs that could not use the GPU in {context.backend.name} ran in {self._backend.name}."
            self.caveats = (moved, *self._backend.caveats())
        return spec

    def execute(self, task: Task) -> Execution:
        with self._lock:
            if self._sandbox is None:
                spec = self.prepare()
                self._sandbox = self._opened.enter_context(self._backend.open(spec))
            with self._turn:
                return self._sandbox.run(task)

    def close_sandbox(self) -> None:
        """Free the sandbox's memory. The next task opens a new one."""
        with self._lock:
            self._sandbox = None
            self._opened.close()

    def close(self) -> None:
        with self._lock, self._held:
            self.close_sandbox()
