"""Turns a target into an environment, from the first source that has it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache as once
from functools import partial

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from reprobot_core.errors import Fault
from reprobot_core.plan import Target
from reprobot_core.pythons import minor_of, minors_for
from reprobot_core.settings import RunnerSettings
from reprobot_core.versions import is_version
from reprobot_core.vocabulary import Device
from reprobot_runner.cache.store import Cache, CacheFault
from reprobot_runner.environments import cuda
from reprobot_runner.environments.existing import open_existing
from reprobot_runner.environments.leases import Leases, NotCached
from reprobot_runner.environments.libraries import LibraryVersion
from reprobot_runner.environments.overlays import add_packages, pinned, requirements
from reprobot_runner.environments.sources import Recipe, name_of
from reprobot_runner.environments.verification import Verifier, as_environment
from reprobot_runner.errors import Unavailable
from reprobot_runner.installers import compatibility
from reprobot_runner.installers.installation import Installation, digest
from reprobot_runner.sandboxes import gpus
from reprobot_runner.sandboxes.choose import choose
from reprobot_runner.sandboxes.gpus import Gpu
from reprobot_runner.sandboxes.interface import Backend, Environment


class NoSuchTorch(Unavailable):
    """No source has this torch with the packages that must come with it."""


@contextmanager
def provide(
    target: Target,
    device: Device,
    settings: RunnerSettings,
    cache: Cache,
    packages: tuple[str, ...] = (),
    say: Callable[[str], None] = lambda _: None,
    backend: Backend | None = None,
    gpu_index: int | None = None,
    pins: tuple[str, ...] = (),
    library: LibraryVersion | None = None,
) -> Iterator[Environment]:
    """Yield the environment for `target`, safe from eviction until the block ends.

    New installations are verified in `backend`, or else in the sandbox that `settings` name. A CUDA build must fit the
    GPU at `gpu_index`, or else the first. Raises `Unavailable` if no source has it, and `Fault` if something broke.
    """
    wanted, preferred = requirements(packages), requirements(pins)
    if library:
        target = _with_allowed_python(target, library.check_release(target.name, cache))
    present = gpus.gpus() if device == "cuda" else ()
    gpu = gpus.gpu(present[0] if gpu_index is None else gpu_index) if present else None
    verifier = Verifier(once(lambda: backend or choose(settings, device, cache, say)), gpu)
    with ExitStack() as held:
        leases = Leases(cache, held, say, verifier)
        if target.python:
            installation = open_existing(target.python, {each.name for each in wanted}, leases)
            _check_device(installation, device, gpu)
            # Its owner has chosen its packages, so the report's versions do not replace them.
            add = partial(library.add_to, pins=()) if library else add_packages
            installation = add(installation, wanted, leases=leases)
        else:
            recipes = _recipes(target, device, settings, gpu)

            def first_with(needed: list[Requirement]) -> Installation:
                return _cached(recipes, needed, leases) or _built(target.name, recipes, needed, leases)

            # A version that does not fit is no reason to download the same torch from the next source.
            if library:
                base = first_with(requirements(library.comes_with_torch))
                installation = library.add_to(base, wanted, preferred, leases)
            else:
                as_reported = pinned(first_with([]), wanted, preferred, leases) if preferred else None
                installation = as_reported or first_with(wanted)
        environment = as_environment(installation, target.name)
        names = sorted({each.name for each in (*wanted, *preferred)} & installation.facts.distributions.keys())
        versions = tuple((name, installation.facts.distributions[name]) for name in names)
        yield replace(environment, build=replace(environment.build, packages=versions))


def _with_allowed_python(target: Target, allowed: SpecifierSet) -> Target:
    """Return the target with the nearest Python that the library allows, if it does not allow the target's own."""
    if target.python or not is_version(target.name):
        return target
    own = minor_of(target.python_version or compatibility.pythons(Version(target.name))[0])
    fitting = [minor for minor in minors_for(target.name) if f"3.{minor}.99" in allowed]
    if not fitting or f"3.{own}.99" in allowed:
        return target
    return replace(target, python_version=f"3.{min(fitting, key=lambda minor: abs(minor - own))}")


def _recipes(target: Target, device: Device, settings: RunnerSettings, gpu: Gpu | None) -> list[Recipe]:
    """Return the ways to build `target`, best first: each source with the requested Python, then with the usual one."""
    name = target.name
    try:
        version = None if name == "nightly" else Version(name)
    except InvalidVersion:
        raise Unavailable(f"{name!r} is not a torch version", "Name a release, such as 2.8.0, or nightly.") from None
    sources = settings.cuda_sources if device == "cuda" else settings.cpu_sources
    is_nightly = version is None or version.is_devrelease
    if version and gpu and not is_nightly:
        sources = (*sources, *cuda.substitutes(version, sources, gpu))
    recipes = [Recipe(version, device, source, gpu=gpu) for source in sources if source.nightly == is_nightly]
    if not recipes:
        kind = "nightly builds" if is_nightly else "releases"
        raise Unavailable(f"No source of {kind} is configured for {device}", "Add one to the config.")
    if compatibility.is_unusual_python(target.python_version, version):
        return [*(replace(recipe, python=target.python_version) for recipe in recipes), *recipes]
    return recipes


def _cached(recipes: list[Recipe], wanted: list[Requirement], leases: Leases) -> Installation | None:
    """Return the cached installation, or None. To keep the sources' order, it skips only one known to lack it."""
    for recipe in recipes:
        with leases.cache.existing(_lack_key(recipe, wanted)) as lack:
            if lack:
                continue
        try:
            with leases.attempt(may_build=False) as attempt:
                return _from(recipe, wanted, attempt)
        except (NotCached, Unavailable):
            return None
    return None


def _built(name: str, recipes: list[Recipe], wanted: list[Requirement], leases: Leases) -> Installation:
    faults: list[Fault] = []
    for recipe in recipes:
        try:
            with leases.attempt() as attempt:
                installation = _from(recipe, wanted, attempt)
        except CacheFault:
            raise
        except Unavailable as lack:
            faults.append(lack)
            with leases.cache.entry(_lack_key(recipe, wanted), lambda _: None):
                leases.say(f"{recipe.name}: {lack.cause}")
        except Fault as fault:
            faults.append(fault)
            leases.say(f"{recipe.name}: {fault.cause}")
        else:
            leases.cache.forget(_lack_key(recipe, wanted))
            return installation
    causes = "; ".join(dict.fromkeys(fault.cause.rstrip(".") for fault in faults))
    # A source that failed might have had this torch, so it cannot be called unavailable.
    if broken := [fault for fault in faults if not isinstance(fault, Unavailable)]:
        raise Fault(f"torch {name} could not be installed: {causes}", broken[0].remedy)
    remedies = [fault.remedy for fault in faults]
    remedy = cuda.REMEDY if cuda.REMEDY in remedies else remedies[-1]
    raise NoSuchTorch(f"torch {name} is not available: {causes}", remedy)


def _from(recipe: Recipe, wanted: list[Requirement], leases: Leases) -> Installation:
    recipe = recipe.pinned(wanted, leases)
    message = f"Installing {recipe.name} from {name_of(recipe.source)}"
    installation = Installation.of_prefix(
        leases.acquire(recipe.key, message, lambda folder: recipe.build(folder, leases))
    )
    _check_device(installation, recipe.device, recipe.gpu)
    return add_packages(replace(installation, source=recipe.source), wanted, leases)


def _check_device(installation: Installation, device: Device, gpu: Gpu | None) -> None:
    facts = installation.facts
    if device == "cuda" and not facts.cuda:
        raise Unavailable(f"torch {facts.torch} ({facts.source}) is not a CUDA build", "Use a CUDA build for cuda.")
    if gpu and (misfit := cuda.misfit(facts.cuda, gpu, facts.architectures)):
        raise Unavailable(f"torch {facts.torch} ({facts.source}, CUDA {facts.cuda}) {misfit}", cuda.REMEDY)


def _lack_key(recipe: Recipe, wanted: list[Requirement]) -> str:
    # What does not fit one GPU and driver may fit another that shares the cache.
    return f"lacks-{recipe.key}-{recipe.device}-{digest(wanted)}" + (f"-{recipe.gpu.kind}" if recipe.gpu else "")
