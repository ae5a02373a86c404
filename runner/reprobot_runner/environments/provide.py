"""Turns a target into an environment, from the first source that has it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from reprobot_core.errors import Fault
from reprobot_core.plan import Target
from reprobot_core.settings import RunnerSettings
from reprobot_core.vocabulary import Device
from reprobot_runner.cache import Cache, CacheFault
from reprobot_runner.environments import pairing
from reprobot_runner.environments.environment import Environment, Unavailable
from reprobot_runner.environments.existing import open_existing
from reprobot_runner.environments.installation import Installation, digest
from reprobot_runner.environments.overlays import add_packages, requirements
from reprobot_runner.environments.sources import Recipe, name_of
from reprobot_runner.environments.stock import NotCached, Stock


@contextmanager
def provide(
    target: Target,
    device: Device,
    settings: RunnerSettings,
    cache: Cache,
    packages: tuple[str, ...] = (),
    say: Callable[[str], None] = lambda _: None,
) -> Iterator[Environment]:
    """Held against eviction until the block ends. `Unavailable` if no source has it, `Fault` if something broke."""
    wanted = requirements(packages)
    with ExitStack() as held:
        stock = Stock(cache, held, say)
        if target.python:
            installation = open_existing(target.python, {each.name for each in wanted}, stock)
            _check_device(installation, device)
            installation = add_packages(installation, wanted, None, stock)
        else:
            recipes = _recipes(target, device, settings)
            installation = _cached(recipes, wanted, stock) or _built(target.name, recipes, wanted, stock)
        yield installation.named(target.name)


def _recipes(target: Target, device: Device, settings: RunnerSettings) -> list[Recipe]:
    """The ways to build `target`, best first: each source with the Python it asks for, then with the usual one."""
    name = target.name
    try:
        version = None if name == "nightly" else Version(name)
    except InvalidVersion:
        raise Unavailable(f"{name!r} is not a torch version", "Name a release, such as 2.8.0, or nightly.") from None
    sources = settings.cuda_sources if device == "cuda" else settings.cpu_sources
    recipes = [Recipe(version, device, source) for source in sources if source.nightly == (version is None)]
    if not recipes:
        kind = "releases" if version else "nightly builds"
        raise Unavailable(f"No source of {kind} is configured for {device}", "Add one to the config.")
    if pairing.is_unusual_python(target.python_version, version):
        return [*(replace(recipe, python=target.python_version) for recipe in recipes), *recipes]
    return recipes


def _cached(recipes: list[Recipe], wanted: list[Requirement], stock: Stock) -> Installation | None:
    """Without the network. A source is passed over only if it is known to lack this, so that their order holds."""
    for recipe in recipes:
        with stock.cache.existing(_lack_key(recipe, wanted)) as lack:
            if lack:
                continue
        try:
            with stock.attempt(may_build=False) as attempt:
                return _from(recipe, wanted, attempt)
        except (NotCached, Unavailable):
            return None
    return None


def _built(name: str, recipes: list[Recipe], wanted: list[Requirement], stock: Stock) -> Installation:
    faults: list[Fault] = []
    for recipe in recipes:
        try:
            with stock.attempt() as attempt:
                installation = _from(recipe, wanted, attempt)
        except CacheFault:
            raise
        except Unavailable as lack:
            faults.append(lack)
            with stock.cache.entry(_lack_key(recipe, wanted), lambda _: None):
                stock.say(f"{recipe.name}: {lack.cause}")
        except Fault as fault:
            faults.append(fault)
            stock.say(f"{recipe.name}: {fault.cause}")
        else:
            stock.cache.forget(_lack_key(recipe, wanted))
            return installation
    causes = "; ".join(dict.fromkeys(fault.cause.rstrip(".") for fault in faults))
    # A source that broke might have had it.
    if broken := [fault for fault in faults if not isinstance(fault, Unavailable)]:
        raise Fault(f"torch {name} could not be installed: {causes}", broken[0].remedy)
    raise Unavailable(f"torch {name} is not available: {causes}", faults[-1].remedy)


def _from(recipe: Recipe, wanted: list[Requirement], stock: Stock) -> Installation:
    news = f"Installing {recipe.name} from {name_of(recipe.source)}"
    prefix = stock.take(recipe.key, news, lambda folder: recipe.build(folder, stock.cache))
    installation = Installation.of_prefix(prefix)
    _check_device(installation, recipe.device)
    return add_packages(installation, wanted, recipe.source, stock)


def _check_device(installation: Installation, device: Device) -> None:
    facts = installation.facts
    if device == "cuda" and not facts.cuda:
        raise Unavailable(f"torch {facts.torch} ({facts.source}) is not a CUDA build", "Use a CUDA build for cuda.")


def _lack_key(recipe: Recipe, wanted: list[Requirement]) -> str:
    return f"lacks-{recipe.key}-{recipe.device}-{digest(wanted)}"
