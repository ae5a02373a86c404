"""Chooses the torch versions."""

import re
from datetime import date, timedelta

from packaging.version import InvalidVersion, Version

from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.planning.pythons import PythonChoice
from reprobot.planning.releases import Release
from reprobot_core.errors import Fault
from reprobot_core.plan import Target
from reprobot_core.report import Report
from reprobot_core.versions import is_dated_nightly, is_release, is_version, order, public

MOST_GOOD_VERSIONS = 2
# About a year's worth, for when the index gives no dates.
MINORS_IN_A_YEAR = 4


def choose_targets(
    report: Report, defaults: Defaults, options: Options, releases: tuple[Release, ...], python: PythonChoice
) -> tuple[Target, ...]:
    """Return the environments to test, oldest first, each once and with its Python."""
    if options.torch or options.pythons:
        interpreters = {target.name: target for target in defaults.targets if target.python}
        targets = [interpreters.get(name) or Target(resolve(name, releases)) for name in options.torch]
        targets += [Target(f"python{index}", path) for index, path in enumerate(options.pythons, 1)]
    else:
        picked = _picked(report, defaults, releases, python) if defaults.pick_versions else []
        picked += [name for name in defaults.nightlies if name == public(report.version)]
        names = [*picked, *(resolve(name, releases) for name in options.bisect_range or ())]
        targets = [target if target.python else Target(resolve(target.name, releases)) for target in defaults.targets]
        targets += [Target(name) for name in names]
    if not targets:
        raise Fault("No torch version is left to test", "Name one with --torch, or list some in the config.")
    unique = {target.name: python.applied_to(target) for target in reversed(targets)}
    return tuple(sorted(unique.values(), key=lambda target: (order(target.name), target.name)))


def resolve(name: str, releases: tuple[Release, ...]) -> str:
    """Return the release that a person means by a name: "2.9" is the last of 2.9.x."""
    name = name.strip().removeprefix("v")
    if name == "nightly" or ((is_release(name) or is_dated_nightly(name)) and name == public(name)):
        return name
    if name == "latest" and releases:
        return releases[-1].version
    if re.fullmatch(r"\d{1,3}\.\d{1,3}", name):
        patches = [release.version for release in releases if release.version.startswith(f"{name}.")]
        return patches[-1] if patches else f"{name}.0"
    raise Fault(f"{name!r} is not a torch version", "Write it as 2.9, 2.9.1, 2.10.0.dev20251001, latest or nightly.")


def nearest(version: str, releases: tuple[Release, ...]) -> Release | None:
    """Return the release itself, else the one that a nightly or source build led up to, else the last."""
    try:
        wanted = Version(public(version))
    except InvalidVersion:
        return releases[-1] if releases and version == "nightly" else None
    series = [release for release in releases if Version(release.version).release[:2] == wanted.release[:2]]
    if series and len(wanted.release) < 3:
        return series[-1]
    later = [release for release in series or releases if Version(release.version) >= wanted]
    return next(iter(later or reversed(series or releases)), None)


def _picked(report: Report, defaults: Defaults, releases: tuple[Release, ...], python: PythonChoice) -> list[str]:
    """Return the releases nearest to the reporter's build, the latest, and older ones to compare them with."""
    if not releases:
        return [public(report.version)] if is_release(report.version) else []
    near = near_the_report(report, releases)
    good = [found for version in report.good_versions[:MOST_GOOD_VERSIONS] if (found := nearest(version, releases))]
    parsing = tuple(release for release in releases if python.can_parse_on(release.version))
    others = [found for found in good if found != near[0]] or a_year_before(near[0], parsing)
    names = [release.version for release in (*near, releases[-1], *others)]
    sources = (*defaults.settings.cpu_sources, *defaults.settings.cuda_sources)
    unreleased = bool(report.version) and order(report.version) > order(releases[-1].version)
    return [*names, "nightly"] if unreleased and any(source.nightly for source in sources) else names


def near_the_report(report: Report, releases: tuple[Release, ...]) -> list[Release]:
    """Return the reporter's release, or else those on both sides of their build and of the report's date.

    The first is the one that best stands for the reporter's build.
    """
    closest = nearest(report.version, releases) or releases[-1]
    if not is_version(report.version):
        return _around(report.date, releases) or [closest]
    build = order(report.version)
    if not build.is_prerelease:
        return [closest]
    sides = [closest, *[release for release in releases if order(release.version) < build][-1:]]
    covered = {_series(release) for release in sides}
    return [*sides, *(release for release in _around(report.date, releases) if _series(release) not in covered)]


def after_the_nightly(report: Report, releases: tuple[Release, ...]) -> str:
    """Return the release that a report's unnumbered nightly led up to, going by the report's date; else ""."""
    around = _around(report.date, releases) if report.version == "nightly" else []
    return next((one.version for one in around if one.date and str(one.date) > report.date), "")


def _around(day: str, releases: tuple[Release, ...]) -> list[Release]:
    """Return the newest release that was out on that day, and the first of the next series.

    A later patch release is passed over, because it does not have what was on the main branch that day.
    """
    out = [release for release in releases if day and release.date and release.date <= date.fromisoformat(day)]
    if not out:
        return []
    return [out[-1], *[release for release in releases if _series(release) > _series(out[-1])][:1]]


def _series(release: Release) -> tuple[int, ...]:
    return Version(release.version).release[:2]


def a_year_before(release: Release, releases: tuple[Release, ...]) -> list[Release]:
    last_patches = {_series(other): other for other in releases}
    older = [other for series, other in last_patches.items() if series < _series(release)]
    dated = {other: other.date for other in older if other.date}
    if release.date is None or not dated:
        return older[-MINORS_IN_A_YEAR:][:1]
    then = release.date - timedelta(days=365)
    return [min(dated, key=lambda other: abs(dated[other] - then))]
