"""What is to be run. The bot writes a plan, and each runner job takes one device's cells from it."""

from dataclasses import dataclass
from typing import Literal

from reprobot_core.library import Library
from reprobot_core.patch import Patch
from reprobot_core.report import Report
from reprobot_core.settings import RunnerSettings
from reprobot_core.symptom import StatedSymptom
from reprobot_core.vocabulary import Compile, Device, Investigation, Tf32, Tweak


@dataclass(frozen=True)
class Target:
    """A torch to test."""

    # A release ("2.8.0"), "nightly", or a label for an existing interpreter. Cells refer to it.
    name: str
    # The path of an existing interpreter; then nothing is provisioned.
    python: str = ""
    # The Python minor version to provision it with, such as "3.12". If there is no such build, the usual one serves.
    python_version: str = ""


@dataclass(frozen=True)
class Cell:
    script: int
    torch: str
    device: Device
    ported: bool = False
    tf32: Tf32 = "as-written"
    compile: Compile = "as-written"
    tweak: Tweak = "none"
    # The version of the library under test: a release, "main" or the name of a checkout. Empty if there is none.
    library: str = ""
    # It varies torch for one version of the library, and so stands beside the versions that the verdict runs along.
    other_torch: bool = False
    # A commit that bisection builds in place of that version, which is the later end of its range.
    commit: str = ""

    @property
    def target(self) -> str:
        """The name of what it tests along the verdict's versions: the library's version, or else torch's."""
        return self.library or self.torch

    @property
    def environment(self) -> str:
        """The name of the environment that it runs in, such as `2.8.0`, or `2.8.0-library_1.3.2`."""
        return f"{self.torch}-library_{self.commit[:12] or self.library}" if self.library else self.torch

    @property
    def as_written(self) -> bool:
        is_aside = self.ported or self.other_torch or bool(self.commit)
        return not is_aside and (self.tf32, self.compile, self.tweak) == ("as-written", "as-written", "none")

    @property
    def id(self) -> str:
        """Return a name such as `s0-2.8.0-cuda-tf32_off`."""
        settings = (("tf32", self.tf32), ("compile", self.compile), ("tweak", self.tweak))
        changed = [f"{axis}_{value}" for axis, value in settings if value not in ("as-written", "none")]
        return "-".join([f"s{self.script}", self.environment, self.device, *["ported"] * self.ported, *changed])


@dataclass(frozen=True)
class Plan:
    report: Report
    targets: tuple[Target, ...] = ()
    cells: tuple[Cell, ...] = ()
    # Distributions to install for the scripts' imports. All are on the config's allowlist.
    packages: tuple[str, ...] = ()
    timeout: int = 120
    repeat: int = 1
    investigations: tuple[Investigation, ...] = ()
    # Investigations that a person asked for: they run even where they would not start by themselves.
    requested: tuple[Investigation, ...] = ()
    # Seconds for all investigations together.
    budget: int = 600
    # The releases that bisection may add, oldest first. Empty when the environments were named.
    releases: tuple[str, ...] = ()
    # The latest release, if the planner knew it.
    latest: str = ""
    # For a report on "nightly": the first release that is newer than that day's nightly, if there is one yet.
    after_the_nightly: str = ""
    settings: RunnerSettings = RunnerSettings()
    # Tells one request for a run from another with the same cells, so that their results never mix.
    request: str = ""
    # What a person says the symptom is. It replaces all that was read from the report.
    stated: StatedSymptom | None = None
    # Each of `releases` that is not to have its usual Python, with the minor version that it is to have.
    release_pythons: tuple[tuple[str, str], ...] = ()
    # With a library, `releases`, `latest` and the report's versions are the library's, and torch's are in here.
    library: Library | None = None
    # The dated nightlies that bisection may go on through, oldest first.
    nightlies: tuple[str, ...] = ()
    # A proposed fix to test.
    patch: Patch | None = None
    format: Literal[1] = 1

    def target(self, name: str) -> Target:
        """Return the planned target of this name, or the one for a release that bisection adds."""
        added = Target(name, python_version=dict(self.release_pythons).get(name, ""))
        return next((target for target in self.targets if target.name == name), added)

    @property
    def devices(self) -> tuple[Device, ...]:
        """Return the devices that have cells. Each gets one runner job."""
        return tuple(sorted({cell.device for cell in self.cells}))
