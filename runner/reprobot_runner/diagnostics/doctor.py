"""Checks that this host can be a runner, by really doing what a job does."""

import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from packaging.version import Version

from reprobot_core.errors import Fault
from reprobot_core.plan import Target
from reprobot_core.settings import RunnerSettings
from reprobot_core.vocabulary import Device
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments import cuda, sources
from reprobot_runner.environments.provide import provide
from reprobot_runner.errors import Unavailable
from reprobot_runner.execution import smoke_test
from reprobot_runner.sandboxes import gpus
from reprobot_runner.sandboxes.choose import choose
from reprobot_runner.sandboxes.gpus import Gpu
from reprobot_runner.sandboxes.interface import Backend, Spec

Status = Literal["ok", "warning", "fault"]
Say = Callable[[str], None]

_GB = 1 << 30
# Room for one environment and its download.
_LEAST_FREE_GB: dict[Device, int] = {"cpu": 3, "cuda": 8}
_APPARMOR_PROFILE = Path(__file__).parents[1] / "sandboxes/bwrap.apparmor"
_INSTALLED_PROFILE = "/etc/apparmor.d/reprobot-bwrap"
_SYSCTL_REMEDY = "Run `echo {}={} | sudo tee -a /etc/sysctl.d/99-reprobot.conf && sudo sysctl --system`."
# Each kernel setting, the value that keeps bubblewrap from working without root, and a fix that outlasts a reboot.
_NAMESPACE_SWITCHES = (
    (
        "kernel.apparmor_restrict_unprivileged_userns",
        "1",
        "This is Ubuntu's AppArmor restriction. Install bubblewrap with apt-get, and exempt it: "
        f"`sudo install -m 644 {shlex.quote(str(_APPARMOR_PROFILE))} {_INSTALLED_PROFILE} "
        f"&& sudo apparmor_parser -r {_INSTALLED_PROFILE}`.",
    ),
    ("kernel.unprivileged_userns_clone", "0", _SYSCTL_REMEDY.format("kernel.unprivileged_userns_clone", 1)),
    ("user.max_user_namespaces", "0", _SYSCTL_REMEDY.format("user.max_user_namespaces", 15000)),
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
    settings: RunnerSettings,
    device: Device,
    targets: tuple[Target, ...],
    picks_versions: bool,
    list_releases: Callable[[], Sequence[str]],
    say: Say,
) -> Iterator[Finding]:
    """Yield a finding for each check. It tries each interpreter in `targets`, and one torch version."""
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
        if device == "cuda":
            releases, gpu = list_releases(), gpus.gpu(gpus.gpus()[0])
            yield from check_versions(releases, settings, gpu)
            versions = versions and _fitting([*versions, *map(Target, reversed(releases))], settings, gpu)
    if backend:
        interpreters = [target for target in targets if target.python]
        yield from _TorchCheck(backend, settings, device, cache, say).of_all([*interpreters, *versions[:1]])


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
    if described := [_describe(gpus.gpu(index)) for index in gpus.gpus()]:
        return Finding("GPU", "ok", "; ".join(described))
    if device == "cuda":
        return Finding("GPU", "fault", "none found", gpus.DRIVER_REMEDY)
    return Finding("GPU", "ok", "none found, so this host takes CPU jobs only")


def _describe(gpu: Gpu) -> str:
    return f"{gpu.kind} (compute capability {gpu.capability or 'unknown'}, CUDA up to {gpu.driver_cuda or 'unknown'})"


def check_versions(releases: Sequence[str], settings: RunnerSettings, gpu: Gpu) -> list[Finding]:
    """Say which of `releases`, oldest first, have a build for this GPU and its driver. Warn if the newest has none."""
    spans: dict[bool, list[str]] = {True: [], False: []}
    for fits, group in groupby(releases, lambda release: cuda.can_run(Version(release), settings.cuda_sources, gpu)):
        first, *later = group
        spans[fits].append(f"{first} to {later[-1]}" if later else first)
    fitting, others = (", ".join(spans[fits]) for fits in (True, False))
    findings = [Finding("versions", "ok", f"this host can run torch {fitting}")] if fitting else []
    # Only the newest release earns a warning, since every GPU is too new for some old ones.
    if releases and not cuda.can_run(Version(releases[-1]), settings.cuda_sources, gpu):
        detail = f"no build of torch {others} fits this GPU and driver, so their cells are skipped"
        remedy = "A newer driver, or a source with builds for this GPU, adds versions."
        findings.append(Finding("versions", "warning" if fitting else "fault", detail, remedy))
    return findings


def _fitting(targets: list[Target], settings: RunnerSettings, gpu: Gpu) -> list[Target]:
    sources = settings.cuda_sources
    return [each for each in targets if each.name == "nightly" or cuda.can_run(Version(each.name), sources, gpu)]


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
    """Return a finding for each source, and the newest target of each that works. One dead source is only a warning."""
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
class _TorchCheck:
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
        with provide(target, self.device, self.settings, self.cache, (), self.say, self.backend) as environment:
            spec = Spec(environment, self.device, self.settings.limits, gpu=next(iter(gpus.gpus()), 0))
            build = environment.build
            used = self._prove(spec, compiles=False)
            yield Finding("torch", "ok", f"{build.version} ({build.source}) computes on {self.device} in {used.name}")
            try:
                self.say("Compiling a trivial function")
                used = self._prove(spec, compiles=True)
                yield Finding("compiler", "ok", f"{build.version} passes the compile check in {used.name}")
            except Fault as fault:
                yield _failed("compiler", fault)

    def _prove(self, spec: Spec, compiles: bool) -> Backend:
        # With an empty cache, since an earlier pass says nothing of the host today.
        with TemporaryDirectory() as root:
            cache = Cache(root=Path(root))
            with smoke_test.run_or_fall_back(self.backend, spec, cache, compiles, self.settings, self.say) as (used, _):
                return used


def _failed(subject: str, fault: Fault) -> Finding:
    return Finding(subject, "fault", fault.cause, fault.remedy)
