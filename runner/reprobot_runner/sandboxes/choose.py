"""Picks the sandbox. There is always one or a `Fault`: nothing runs outside a sandbox."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from reprobot_core.errors import Fault
from reprobot_core.settings import RunnerSettings
from reprobot_core.vocabulary import Device
from reprobot_runner.cache.store import Cache
from reprobot_runner.errors import as_fault
from reprobot_runner.installers import conda
from reprobot_runner.sandboxes import bubblewrap
from reprobot_runner.sandboxes.interface import Backend

_FETCHED = "bubblewrap >=0.7"
_NONE_WORKS = "No sandbox works on this host."
# A fetched bubblewrap is needed for as long as this process lives, so the cache must not evict it.
_HELD = ExitStack()


def choose(settings: RunnerSettings, device: Device, cache: Cache, say: Callable[[str], None]) -> Backend:
    def docker() -> Backend:
        # The SDK takes a while to import, and many runners never need it.
        from reprobot_runner.sandboxes.docker import working

        return working(settings, device, say)

    def fetched() -> Backend:
        def build(prefix: Path) -> None:
            say("Fetching bubblewrap from conda-forge")
            conda.create(prefix, [_FETCHED], cache)

        return bubblewrap.working(_HELD.enter_context(cache.entry(_FETCHED, build)) / "bin/bwrap")

    def any_bubblewrap() -> Backend:
        return _first_working([_installed, fetched])

    if settings.sandbox == "bubblewrap":
        return any_bubblewrap()
    if _needs_docker(settings):
        return docker()
    # Only bubblewrap has been tested on a GPU, so there it is worth a download.
    return _first_working([any_bubblewrap, docker] if device == "cuda" else [_installed, docker, fetched], best_of=2)


def other_than(
    failed: Backend, settings: RunnerSettings, device: Device, cache: Cache, say: Callable[[str], None]
) -> Backend:
    """Return the other kind of sandbox. Raises `Fault` if the config rules it out, or it does not work."""
    if settings.sandbox != "auto" or _needs_docker(settings):
        raise Fault(f"The config allows only {failed.name}", "Set `sandbox.kind` to `auto`.")
    return choose(replace(settings, sandbox="bubblewrap" if failed.name == "docker" else "docker"), device, cache, say)


def _needs_docker(settings: RunnerSettings) -> bool:
    # To fall back from a stricter runtime would quietly weaken what the config asks for.
    return settings.sandbox == "docker" or bool(settings.docker_runtime or settings.docker_image)


def _first_working(candidates: list[Callable[[], Backend]], best_of: int = 1) -> Backend:
    """Return the first backend that works. Among the first `best_of`, prefer one that enforces every limit."""
    faults: list[Fault] = []
    usable: list[Backend] = []
    for place, candidate in enumerate(candidates):
        if usable and place >= best_of:
            break
        try:
            usable.append(candidate())
        except Exception as error:
            faults.append(as_fault(error))
        if usable and not usable[-1].caveats():
            return usable[-1]
    if usable:
        return usable[0]
    causes = " ".join(f"{fault.cause.rstrip('.')}." for fault in faults)
    remedies = " ".join(dict.fromkeys(fault.remedy for fault in faults))
    raise Fault(f"{_NONE_WORKS} {causes.replace(f'{_NONE_WORKS} ', '')}", remedies)


def _installed() -> Backend:
    program = shutil.which("bwrap")
    if program is None:
        raise Fault("bubblewrap is not installed", "`sudo apt-get install bubblewrap` installs it.")
    return bubblewrap.working(Path(program))
