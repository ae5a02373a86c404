"""Chooses the versions of the library under test, and the torch on which they are compared."""

from dataclasses import replace

from packaging.version import InvalidVersion, Version

from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.planning.releases import Release
from reprobot.planning.targets import MOST_GOOD_VERSIONS, a_year_before, near_the_report, nearest
from reprobot_core.errors import Fault
from reprobot_core.library import MAIN, Library
from reprobot_core.plan import Target
from reprobot_core.report import Report
from reprobot_core.versions import is_version, order, public


def library_for(report: Report, defaults: Defaults) -> Library | None:
    """Return the configured library, unless the main script does without it, so that only torch can matter."""
    library = defaults.library
    if library is None or not report.scripts:
        return None
    main = report.scripts[0]
    return library if main.test_command or set(main.imports) & set(library.modules) else None


def along_the_library(report: Report) -> Report:
    """Return the report with the library's versions in place of torch's, since the verdict runs along those."""
    return replace(report, version=report.library_version, good_versions=report.good_library_versions)


def choose_versions(library: Library, report: Report, options: Options, releases: tuple[Release, ...]) -> list[str]:
    """Return the library's versions to test, oldest first: those asked for, or else those that the report calls for."""
    asked = [resolve_version(name, library, releases) for name in (*options.library, *options.library_controls)]
    if not options.library:
        ends = [resolve_version(name, library, releases) for name in options.bisect_range or ()]
        asked += [*_picked(report, releases), *ends, *[MAIN] * bool(library.git)]
    if not asked:
        raise Fault(
            f"No release of {library.name} could be found, and there is no repository to build it from",
            "Check the library's name and the network, or set `library.git` in the config.",
        )
    return sorted(dict.fromkeys(asked), key=order)


def resolve_version(name: str, library: Library, releases: tuple[Release, ...]) -> str:
    """Return the version that a person means: "1.3" is the last of 1.3.x. One that no index lists stays as it is."""
    if library.is_built(name):
        return name
    if name in ("master", library.branch):
        return MAIN
    if name == "latest" and releases:
        return releases[-1].version
    try:
        wanted = Version(name)
    except InvalidVersion:
        raise Fault(f"{name!r} is not a version of {library.name}", "Write it as 1.3, 1.3.2, latest or main.") from None
    listed = [release.version for release in releases]
    if len(wanted.release) < 3 and not wanted.is_prerelease:
        listed = [version for version in listed if order(version).release[: len(wanted.release)] == wanted.release]
        return listed[-1] if listed else wanted.public
    # A release may have been withdrawn for a post-release of itself.
    same = [version for version in listed if Version(version) == wanted] or [
        version for version in listed if order(version) == wanted
    ]
    return same[-1] if same else wanted.public


def _picked(report: Report, releases: tuple[Release, ...]) -> list[str]:
    """Return the releases that stand for the reporter's version, those that the report calls good, and the latest."""
    if not releases:
        return (
            [public(report.version)] if is_version(report.version) and not order(report.version).is_prerelease else []
        )
    good = [found for version in report.good_versions[:MOST_GOOD_VERSIONS] if (found := nearest(version, releases))]
    near = near_the_report(report, releases)
    # With neither a version nor a date, only an older release can show that the script ever failed.
    older = [] if report.version or good or near != [releases[-1]] else a_year_before(near[0], releases)
    return [release.version for release in (*near, *good, *older, releases[-1])]


def reporters_version(report: Report, versions: list[str], releases: tuple[Release, ...]) -> str:
    """Return the one of `versions` on which torch is varied: the nearest to the reporter's."""
    wanted = report.version or (near_the_report(report, releases)[0].version if releases else "")
    return _nearest_name(wanted, versions)


def reporters_torch(report: Report, targets: tuple[Target, ...], releases: tuple[Release, ...]) -> str:
    """Return the target on which the library's versions are compared: the nearest to the reporter's torch."""
    wanted = near_the_report(report, releases)[0].version if releases else report.version
    return _nearest_name(wanted, [target.name for target in targets])


def _nearest_name(wanted: str, names: list[str]) -> str:
    """Return the name that stands best for a version, among names that are oldest first."""
    numbered = tuple(Release(name, None) for name in names if is_version(name))
    found = nearest(wanted, numbered) or next(reversed(numbered), None)
    return found.version if found else names[-1]
