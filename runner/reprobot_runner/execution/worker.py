"""Holds one torch's environment and sandbox. Each is made on first use, and kept for the whole job."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.specifiers import SpecifierSet

from reprobot_core.errors import Fault
from reprobot_core.plan import Cell, Plan
from reprobot_core.results import Build
from reprobot_core.versions import is_version, order, public
from reprobot_core.vocabulary import Device
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments.libraries import LibraryVersion, Repositories, WrongTorch
from reprobot_runner.environments.models import with_models
from reprobot_runner.environments.overlays import requirements
from reprobot_runner.environments.provide import NoSuchTorch, provide
from reprobot_runner.environments.test_trees import provide_tree
from reprobot_runner.errors import Unavailable, as_fault
from reprobot_runner.execution import smoke_test
from reprobot_runner.execution.machine import Machine
from reprobot_runner.execution.tasks import gpus_needed
from reprobot_runner.installers.compatibility import COMPANIONS
from reprobot_runner.sandboxes.interface import Backend, Environment, Execution, Sandbox, Spec, Task


@dataclass(frozen=True)
class JobContext:
    """What all of a job's workers share."""

    plan: Plan
    device: Device
    backend: Backend
    machine: Machine
    say: Callable[[str], None]

    @property
    def cache(self) -> Cache:
        return self.machine.cache


class Worker:
    def __init__(
        self,
        context: JobContext,
        cell: Cell,
        repositories: Repositories,
        gpu: int,
        turn: AbstractContextManager[object],
    ) -> None:
        """Create a worker that holds the lock `turn` while a task runs. Workers on one GPU share that lock."""
        self.build: Build | None = None
        # The target that it installs. For a version of the library, another may take the place of the cell's.
        self.torch = cell.torch
        # What the results must add, if this torch had to take another sandbox than the job's.
        self.caveats: tuple[str, ...] = ()
        self._backend = context.backend
        self._context, self._cell, self._gpu, self._turn = context, cell, gpu, turn
        library, limits = context.plan.library, context.plan.settings.limits
        self._library = LibraryVersion(library, cell, repositories, limits) if library else None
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
        has_tests = any(script.test_command for script in scripts)
        environment = self._environment(has_tests)
        commit = self._library.commit if self._library and self._library.is_built else ""
        # What only the tests need is not worth naming.
        imported = {each.name for each in requirements(plan.packages)} | dict(plan.report.package_versions).keys()
        packages = tuple(pair for pair in environment.build.packages if pair[0] in imported)
        name, library = self._cell.environment, self._cell.library
        self.build = replace(environment.build, target=name, library=library, commit=commit, packages=packages)
        folder = self._test_tree(self.build.version) if has_tests else None
        compiles = any(script.compiles for script in scripts) or any(cell.compile == "inductor" for cell in plan.cells)
        # The smoke test is of torch, so one result and one compile cache serve it with any packages.
        bare = environment.bare or environment
        spec = Spec(bare, context.device, settings.limits, test_tree=folder, gpu=self._gpu, gpu_count=gpus_needed(plan))
        with self._turn:
            tested = smoke_test.run_or_fall_back(context.backend, spec, context.cache, compiles, settings, context.say)
            self._backend, spec = self._held.enter_context(tested)
        if self._backend is not context.backend:
            moved = f"Runs that could not use the GPU in {context.backend.name} ran in {self._backend.name}."
            self.caveats = (moved, *self._backend.caveats())
        models = with_models(environment, plan.report.models, settings.models_mb, context.cache, context.say)
        return replace(spec, environment=self._held.enter_context(models))

    def _environment(self, has_tests: bool) -> Environment:
        """Provide the cell's torch. Where the cell is about the library's version, the nearest that works will do."""
        context, plan = self._context, self._context.plan
        tests = (
            plan.library.test_packages if plan.library else tree.packages if (tree := plan.settings.test_tree) else ()
        )
        packages = (*plan.packages, *(tests if has_tests else ()))

        def on(torch: str) -> Environment:
            where = plan.target(torch), context.device, plan.settings, context.cache
            pins = _pins(plan, torch)
            provided = provide(*where, packages, context.say, context.backend, self._gpu, pins, self._library)
            return self._held.enter_context(provided)

        # Other cells are about one torch, and a commit must run on the same one as the versions around it.
        may_move = self._library is not None and not (self._cell.other_torch or self._cell.commit)
        failures: dict[str, Unavailable] = {}
        while self.torch and self.torch not in failures:
            try:
                return on(self.torch)
            except Unavailable as failure:
                failures[self.torch] = failure
                self.torch = self._next_torch(failure) if may_move else ""
        raise next(iter(failures.values()))

    def _next_torch(self, failure: Unavailable) -> str:
        """Return the torch to try after the library's version could not be had on the current one, or ""."""
        plan = self._context.plan
        if isinstance(failure, WrongTorch):
            return _nearest_allowed(plan, self.torch, failure.allowed)
        # A release may need a later Python than an old torch has. A failed build would only take as long again.
        if self._library and self._library.is_built and not isinstance(failure, NoSuchTorch):
            return ""
        return next((target.name for target in plan.targets if order(target.name) > order(self.torch)), "")

    def _test_tree(self, torch: str) -> Path | None:
        cache, tree = self._context.cache, self._context.plan.settings.test_tree
        if self._library:
            return self._held.enter_context(self._library.test_tree(cache))
        return self._held.enter_context(provide_tree(tree, torch, cache)) if tree else None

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


def _pins(plan: Plan, torch: str) -> tuple[str, ...]:
    """Return requirements for the versions that the report gives, where they have a chance on this torch."""
    theirs = plan.library.reported_torch if plan.library else plan.report.version
    # A companion is built for one series of torch, and it takes long to find out that it does not fit another.
    is_other = torch == "nightly" or (is_version(theirs) and order(theirs).release[:2] != order(torch).release[:2])
    reported = ((name, public(version)) for name, version in plan.report.package_versions)
    return tuple(
        f"{name}=={version}{'.*' * (version.count('.') < 2)}"
        for name, version in reported
        if not (is_other and name in COMPANIONS)
    )


def _nearest_allowed(plan: Plan, torch: str, allowed: SpecifierSet) -> str:
    """Return the allowed torch that is nearest to `torch`, or "". A planned one comes first, since it runs anyway."""
    planned = [target.name for target in plan.targets if is_version(target.name)]
    for names in (planned, plan.library.torch_releases if plan.library else ()):
        if fitting := sorted(allowed.filter(names), key=order):
            return next((name for name in fitting if order(name) > order(torch)), fitting[-1])
    return ""
