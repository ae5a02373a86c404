"""Checks that this host can be a runner, by really doing what a job does."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from reprobot_core.errors import Fault
from reprobot_core.plan import Target
from reprobot_core.settings import RunnerSettings
from reprobot_core.vocabulary import Device
from reprobot_runner import priming
from reprobot_runner.cache import Cache
from reprobot_runner.environments import sources
from reprobot_runner.environments.environment import Unavailable
from reprobot_runner.environments.provide import provide
from reprobot_runner.sandboxes import gpus
from reprobot_runner.sandboxes.choose import choose
from reprobot_runner.sandboxes.interface import Backend, Spec

Status = Literal["ok", "warning", "fault"]
Say = Callable[[str], None]

_GB = 1 << 30
# Room for one environment and its download.
_LEAST_FREE_GB: dict[Device, int] = {"cpu": 3, "cuda": 8}
# A kernel setting, the value that keeps bubblewrap from working without root, and the mend.
_NAMESPACE_SWITCHES = (
    (
        "kernel.apparmor_restrict_unprivileged_userns",
        "1",
        "This is Ubuntu's AppArmor restriction. Give bwrap a profile with the rule `userns,` in /etc/apparmor.d, "
        "or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.",
    ),
    ("kernel.unprivileged_userns_clone", "0", "Run `sudo sysctl kernel.unprivileged_userns_clone=1`."),
    ("user.max_user_namespaces", "0", "Run `sudo sysctl user.max_user_namespaces=15000`."),
)
_LIMITS_REMEDY = "For hard limits use Docker, or delegate a cgroup to the runner (`Delegate=yes` in its systemd unit)."


@dataclass(frozen=True)
class Finding:
    subject: str
    # A `fault` keeps the host from running jobs.
    status: Status
    detail: str
    remedy: str = ""


def examine(
    settings: RunnerSettings, device: Device, targets: tuple[Target, ...], picks_versions: bool, say: Say
) -> Iterator[Finding]:
    """Of `targets`, each interpreter and one version are tried. With none, the first source's newest torch is."""
    cache = Cache(settings.cache_gb)
    basics = [check_disk(cache, device), check_gpu(device)]
    yield from basics
    backend = None
    try:
        backend = choose(settings, device, cache, say)
        yield Finding("sandbox", "ok", backend.name)
        yield from check_limits(backend, settings)
    except Fault as fault:
        yield _failed("sandbox", fault)
        if settings.sandbox != "docker":
            yield from check_namespaces(Path("/proc/sys"))
    if any(finding.status == "fault" for finding in basics):
        return
    versions = [target for target in targets if not target.python]
    if picks_versions or versions:
        findings, newest = check_sources(settings, device, cache)
        yield from findings
        versions = [target for target in versions if target.name != "latest"] + newest if newest else []
    if backend:
        interpreters = [target for target in targets if target.python]
        yield from _Trial(backend, settings, device, cache, say).of_all([*interpreters, *versions[:1]])


def check_disk(cache: Cache, device: Device) -> Finding:
    try:
        cache.forget("doctor")
        with cache.entry("doctor", lambda _: None):
            free = shutil.disk_usage(cache.root).free / _GB
    except Fault as fault:
        return _failed("disk", fault)
    used, cap = cache.size() / _GB, cache.limit / _GB
    detail = f"{cache.root} holds {used:.1f} of at most {cap:.0f} GB, and its disk has {free:.1f} GB free"
    elsewhere = "set REPROBOT_CACHE to a folder on a larger disk"
    if free < _LEAST_FREE_GB[device]:
        return Finding("disk", "fault", detail, f"Free {_LEAST_FREE_GB[device]} GB, or {elsewhere}.")
    if free + used < cap:
        return Finding("disk", "warning", detail, f"The disk will fill first: lower `torch.cache-gb`, or {elsewhere}.")
    return Finding("disk", "ok", detail)


def check_gpu(device: Device) -> Finding:
    if kinds := [gpus.gpu(index).kind for index in gpus.gpus()]:
        return Finding("GPU", "ok", ", ".join(kinds))
    if device == "cuda":
        return Finding("GPU", "fault", "none found", gpus.DRIVER_REMEDY)
    return Finding("GPU", "ok", "none found, so this host takes CPU jobs only")


def check_limits(backend: Backend, settings: RunnerSettings) -> list[Finding]:
    limits = settings.limits
    held = (
        f"time, {limits.memory_mb} MB of memory, {limits.processes} processes, {limits.disk_mb} MB of disk "
        f"and {limits.output_kb} KB of output for each run"
    )
    soft = [Finding("limits", "warning", caveat, _LIMITS_REMEDY) for caveat in backend.caveats()]
    return [Finding("limits", "ok", held), *soft]


def check_namespaces(switches: Path) -> Iterator[Finding]:
    for name, forbidding, remedy in _NAMESPACE_SWITCHES:
        switch = switches / name.replace(".", "/")
        if switch.exists() and switch.read_text().strip() == forbidding:
            yield Finding("sandbox", "fault", f"User namespaces are restricted: {name} is {forbidding}", remedy)


def check_sources(settings: RunnerSettings, device: Device, cache: Cache) -> tuple[list[Finding], list[Target]]:
    """Also the newest target of each that works. One dead source is only a warning, since the next takes over."""
    findings, newest = [], []
    for source in settings.cuda_sources if device == "cuda" else settings.cpu_sources:
        name = sources.name_of(source)
        try:
            newest.append(Target(sources.newest(source, cache)))
            findings.append(Finding("sources", "ok", f"{name} has torch {newest[-1].name}"))
        except Fault as fault:
            findings.append(Finding("sources", "warning", f"{name}: {fault.cause}", fault.remedy))
    if not newest:
        remedy = "Mend one, or list `torch.interpreters` in the config and turn `torch.pick-versions` off."
        findings.append(Finding("sources", "fault", f"no source for {device} works", remedy))
    return findings, newest


@dataclass(frozen=True)
class _Trial:
    backend: Backend
    settings: RunnerSettings
    device: Device
    cache: Cache
    say: Say

    def of_all(self, targets: list[Target]) -> Iterator[Finding]:
        lacking = 0
        for target in targets:
            try:
                yield from self._of(target)
            except Unavailable as lack:
                lacking += 1
                yield Finding("torch", "fault" if lacking == len(targets) else "warning", lack.cause, lack.remedy)
            except Fault as fault:
                yield _failed("torch", fault)

    def _of(self, target: Target) -> Iterator[Finding]:
        with provide(target, self.device, self.settings, self.cache, say=self.say) as environment:
            spec = Spec(environment, self.device, self.settings.limits, gpu=next(iter(gpus.gpus()), 0))
            build = environment.build
            self._prove(spec, compiles=False)
            yield Finding("torch", "ok", f"{build.version} ({build.source}) computes on {self.device} in the sandbox")
            try:
                self.say("Compiling a trivial function")
                self._prove(spec, compiles=True)
                yield Finding("compiler", "ok", f"{build.version} passes the compile check in the sandbox")
            except Fault as fault:
                yield _failed("compiler", fault)

    def _prove(self, spec: Spec, compiles: bool) -> None:
        # With an empty cache, since an earlier proof says nothing of the host today.
        with TemporaryDirectory() as root, priming.prove(self.backend, spec, Cache(root=Path(root)), compiles):
            pass


def _failed(subject: str, fault: Fault) -> Finding:
    return Finding(subject, "fault", fault.cause, fault.remedy)
