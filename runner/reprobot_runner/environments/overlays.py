"""Adds other packages to an installation, in folders of their own, without changing torch or what it runs on."""

import json
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from reprobot_core.errors import Fault
from reprobot_core.settings import Source, parse_requirement
from reprobot_core.text import shorten
from reprobot_runner.cache.store import Cache, CacheFault
from reprobot_runner.environments.leases import Leases
from reprobot_runner.environments.verification import VerificationFailed, as_environment
from reprobot_runner.errors import Unavailable
from reprobot_runner.installers import compatibility, conda, wheels
from reprobot_runner.installers.installation import Facts, Installation, digest

# A release may claim to fit a torch that lacks one of its symbols. Then the one before it is tried.
_COMPANION_TRIES = 3


def requirements(packages: Sequence[str]) -> list[Requirement]:
    return [_parse(package) for package in sorted(set(packages))]


def add_packages(
    base: Installation, wanted: Sequence[Requirement], leases: Leases, unproved: Collection[str] = ()
) -> Installation:
    """Return `base` with the packages in `wanted`. Each must import, except those named in `unproved`."""
    source = base.source
    if source and source.kind == "conda-forge" and _unmet(wanted, base.facts):
        base = replace(_with_companions(base, wanted, source, leases), source=source)
    unmet = _unmet(wanted, base.facts)
    if not unmet:
        return base
    index = source.url if source and source.kind == "index" else ""
    overlay = leases.acquire(
        f"overlay-{base.key}-{digest(wanted)}",
        f"Installing {_listed(unmet)} for torch {base.facts.torch}",
        lambda folder: _build_overlay(folder, base, wanted, index, leases, unproved),
    )
    return overlaid(base, overlay)


def add_with_pins(
    base: Installation,
    wanted: Sequence[Requirement],
    pins: Sequence[Requirement],
    leases: Leases,
    unproved: Collection[str] = (),
) -> Installation:
    """Return `base` with the packages in `wanted`, at as many of the versions in `pins` as fit."""
    return pinned(base, wanted, pins, leases, unproved) or add_packages(base, wanted, leases, unproved)


def pinned(
    base: Installation,
    wanted: Sequence[Requirement],
    pins: Sequence[Requirement],
    leases: Leases,
    unproved: Collection[str] = (),
) -> Installation | None:
    """Like `add_with_pins`, but return None if no pin fits."""

    def attempt(chosen: Sequence[Requirement]) -> Installation | None:
        misfit = f"misfit-{base.key}-{digest([*wanted, *chosen])}"
        with leases.cache.existing(misfit) as known:
            if known:
                return None
        try:
            with leases.attempt() as trying:
                return add_packages(base, [*wanted, *chosen], trying, unproved)
        except CacheFault:
            raise
        except Unavailable:
            with leases.cache.entry(misfit, lambda _: None):
                return None
        except Fault:  # without a network, other versions may still be in the cache
            return None

    best = attempt(pins) if pins else None
    kept: list[Requirement] = []
    for pin in pins if best is None and len(pins) > 1 else ():
        if found := attempt([*kept, pin]):
            best, kept = found, [*kept, pin]
    return best


def make_bytecode(installation: Installation, names: Collection[str], folder: Path, leases: Leases) -> None:
    """Import these distributions once, for the bytecode in `folder`. It does not matter if they fail."""
    with suppress(VerificationFailed):
        leases.verifier.ask(as_environment(installation), "prove", sorted(names), folder)


def _parse(package: str) -> Requirement:
    try:
        return parse_requirement(package)
    except ValueError as error:
        raise Fault(f"{package!r} is not a package's name", f"It {error}.") from None


def _unmet(wanted: Sequence[Requirement], facts: Facts) -> list[Requirement]:
    def is_met(requirement: Requirement) -> bool:
        version = facts.distributions.get(requirement.name)
        fits = version is not None and requirement.specifier.contains(version, prereleases=True)
        return fits and not requirement.extras

    return [requirement for requirement in wanted if not is_met(requirement)]


def _listed(requirements: Sequence[Requirement]) -> str:
    return ", ".join(map(str, requirements))


def overlaid(base: Installation, overlay: Path) -> Installation:
    variables = dict(base.variables)
    variables["PYTHONPATH"] = ":".join(filter(None, [str(overlay), variables.get("PYTHONPATH")]))
    key = f"{base.key}-{digest(overlay)}"
    added = {str(canonicalize_name(one.name)): one.version for one in metadata.distributions(path=[str(overlay)])}
    return replace(
        base,
        facts=replace(base.facts, distributions=base.facts.distributions | added),
        key=key,
        folders=(*base.folders, overlay),
        variables=tuple(variables.items()),
        sites=(overlay, *base.sites),
        bare=base.bare or base,
    )


def _constraints(facts: Facts, may_change: Collection[str]) -> list[str]:
    """Return constraints that pin torch, numpy, all that torch requires, and the companions already there."""
    names = {"torch", "numpy", *compatibility.COMPANIONS}
    names |= {canonicalize_name(Requirement(line).name) for line in facts.torch_requires if "extra" not in line}
    versions = {"torch": facts.torch, **facts.distributions}
    pins = {name: f"=={versions[name]}" for name in sorted((names & versions.keys()) - set(may_change))}
    bounds = compatibility.companion_bounds(Version(facts.torch)) | pins
    needed = (line for line in compatibility.libraries(Version(facts.torch)) if _parse(line).name in may_change)
    return [*(name + bound for name, bound in bounds.items()), *needed]


def _build_overlay(
    folder: Path,
    base: Installation,
    wanted: Sequence[Requirement],
    index: str,
    leases: Leases,
    unproved: Collection[str],
) -> None:
    unmet = _unmet(wanted, base.facts)
    # torch works with many versions of these two, while the library under test or the reporter may want a certain one.
    may_change = {"numpy", "setuptools"} if unproved else {"numpy"} & {each.name for each in unmet}
    constraints = _constraints(base.facts, may_change)
    environment = as_environment(overlaid(base, folder))

    def imports(*names: str) -> bool:
        try:
            leases.verifier.ask(environment, "prove", sorted(names), folder)
        except VerificationFailed:
            return False
        return True

    try:
        for retries_left in reversed(range(_COMPANION_TRIES)):
            versions = wheels.lacking(base, [str(each) for each in wanted], constraints, index, leases.cache)
            # A resolver that cannot see the installed torch would bring another.
            if "torch" in versions:
                raise Unavailable("it would replace torch", "")
            wheels.install_apart(base, versions, folder, index, leases.cache)
            companions = sorted(compatibility.COMPANIONS & versions.keys())
            misfits = [name for name in companions if retries_left and not imports(name)]
            if not misfits:
                break
            constraints += [f"{name}!={versions[name]}" for name in misfits]
            shutil.rmtree(folder)
            folder.mkdir()
        names = {*companions, *(each.name for each in unmet)}
        optional = (names & set(unproved)) - set(companions)
        if not (optional and imports(*names)):
            leases.verifier.ask(environment, "prove", sorted(names - optional), folder)
    except (Unavailable, VerificationFailed) as lack:
        raise _no_binary(base, unmet, lack) from lack


def _with_companions(base: Installation, wanted: Sequence[Requirement], source: Source, leases: Leases) -> Installation:
    """Return `base` with conda-forge's companions, since PyPI's torchvision does not load beside its torch."""
    unmet = _unmet(wanted, base.facts)

    def resolve(folder: Path) -> None:
        (folder / "specs.json").write_text(json.dumps(_companions(base, unmet, leases.cache)))

    note = leases.acquire(f"resolved-{base.key}-{digest(wanted)}", f"Resolving {_listed(unmet)}", resolve)
    specs: dict[str, str] = json.loads((note / "specs.json").read_text())
    if not specs:
        return base

    def build(prefix: Path) -> None:
        try:
            lines = [f"{name} {versions}".strip() for name, versions in specs.items()]
            conda.extend(base.folders[0], prefix, lines, leases.cache, source.url or conda.CHANNEL)
            leases.verifier.verify_prefix(prefix, base.facts.source, specs)
        except (Unavailable, VerificationFailed) as lack:
            raise _no_binary(base, unmet, lack) from lack

    message = f"Installing {', '.join(specs)} for torch {base.facts.torch}"
    return Installation.of_prefix(leases.acquire(f"companions-{base.key}-{digest(specs)}", message, build))


def _companions(base: Installation, unmet: Sequence[Requirement], cache: Cache) -> dict[str, str]:
    """Return the companions that are asked for or that other packages require, each with the versions allowed."""
    named = {each.name: str(each.specifier) for each in unmet if each.name in compatibility.COMPANIONS}
    others = [str(each) for each in unmet if each.name not in named]
    try:
        required = wheels.lacking(base, others, [], "", cache) if others else {}
    except Unavailable as lack:
        raise _no_binary(base, unmet, lack) from lack
    bounds = compatibility.companion_bounds(Version(base.facts.torch))
    return {
        name: named.get(name) or bounds.get(name, "") for name in sorted(compatibility.COMPANIONS & {*named, *required})
    }


def _no_binary(base: Installation, unmet: Sequence[Requirement], lack: Fault) -> Unavailable:
    return Unavailable(
        f"no binary of {_listed(unmet)} fits torch {base.facts.torch} ({base.facts.source}): "
        f"{shorten(lack.cause, 240)}",
        "Add a source that has both, or use an interpreter that does.",
    )
