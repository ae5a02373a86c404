"""Lists the dated nightly builds that the configured indexes still have."""

from packaging.version import Version

from reprobot.planning.defaults import Defaults
from reprobot.planning.library import library_for
from reprobot.planning.options import Options
from reprobot.planning.releases import wheels_of
from reprobot_core.report import Report
from reprobot_core.versions import is_dated_nightly


def nightlies_for(report: Report, defaults: Defaults, options: Options) -> tuple[str, ...]:
    """Return those that a run may pick from, oldest first. An index that cannot be reached has none."""
    if report.status != "runnable" or not defaults.pick_versions or options.torch or options.pythons:
        return ()
    if library_for(report, defaults):
        return ()
    settings = defaults.settings
    sources = settings.cuda_sources if report.scripts[0].device == "cuda" else settings.cpu_sources
    listed = {version.public for source in sources if source.nightly for version, _ in wheels_of(source.url, "torch")}
    return tuple(sorted(filter(is_dated_nightly, listed), key=Version))
