"""Every key of the config. The docstrings become the JSON Schema's descriptions."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, WithJsonSchema, field_validator, model_validator

from reprobot.config.labels import Labels
from reprobot.config.section import Section, Several
from reprobot.judging.verdict import Verdict
from reprobot.planning.defaults import Defaults
from reprobot_core import settings
from reprobot_core.library import Library, usual_modules
from reprobot_core.plan import Target
from reprobot_core.vocabulary import Device, Investigation

VERSION = re.compile(r"[0-9]{1,3}\.[0-9]{1,3}(\.[0-9]{1,3}(\.dev20[0-9]{6})?)?|latest|nightly")

# A matrix holds 256 jobs, and each device has a matrix of its own.
MOST_ISSUES = 256

_DEFAULTS = Defaults()
_SETTINGS = _DEFAULTS.settings


def _version(text: str) -> str:
    if not VERSION.fullmatch(text):
        raise ValueError("should be a release such as 2.9 or 2.9.1, latest or nightly")
    return text


def _url(text: str) -> str:
    if not text.startswith(("https://", "http://", "file://")):
        raise ValueError("should be a URL that starts with https://")
    return text


def _requirement(text: str) -> str:
    settings.parse_requirement(text)
    return text


def distribution_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,80}[A-Za-z0-9])?", text):
        raise ValueError("should be the name that `pip install` takes, without a version, such as torchmetrics")
    if text.lower() in ("torch", "pytorch"):
        raise ValueError("should be a library built on torch: torch itself is always tested")
    return text


def _model_name(text: str) -> str:
    if not re.fullmatch(r"(?:[\w.*-]+/)?[\w.*-]+", text):
        raise ValueError("should be a model's name on the Hub, such as openai-community/gpt2")
    return text


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Requirement = Annotated[Text, AfterValidator(_requirement)]
Version = Annotated[str, AfterValidator(_version), WithJsonSchema({"type": ["string", "number"]})]
Policy = Literal["everyone", "contributors", "approved"]


class Runner(Section):
    runs_on: Several[Text] = Field(min_length=1)
    """The labels of the runners that take this device's jobs."""
    who: Policy = "approved"
    """Whose code runs without a maintainer's approval: `everyone`, known `contributors`, or nobody's (`approved`)."""


class Runners(Section):
    cpu: Runner = Runner.model_validate({"runs-on": ("self-hosted", "reprobot-cpu"), "who": "contributors"})
    cuda: Runner | None = None
    """Leave this out if there is no GPU runner."""

    def of(self, device: Device) -> Runner | None:
        return self.cpu if device == "cpu" else self.cuda

    @property
    def devices(self) -> tuple[Device, ...]:
        return ("cpu", "cuda") if self.cuda else ("cpu",)


class SourceSection(Section):
    """A place that torch builds come from."""

    kind: Literal["conda-forge", "pypi", "index"]
    url: Annotated[str, AfterValidator(_url)] = ""
    """The wheel index, for the kind `index`."""
    nightly: bool = False
    """This index serves `nightly`, and no releases."""

    @model_validator(mode="after")
    def _index_has_url(self) -> Self:
        if (self.kind == "index") != bool(self.url) or (self.nightly and not self.url):
            raise ValueError("should have a `url` if its kind is index, and otherwise neither `url` nor `nightly`")
        return self


class Sources(Section):
    cpu: Several[SourceSection] = tuple(SourceSection(kind=source.kind) for source in _SETTINGS.cpu_sources)
    """Tried in order."""
    cuda: Several[SourceSection] = tuple(SourceSection(kind=source.kind) for source in _SETTINGS.cuda_sources)
    """Tried in order."""


class Torch(Section):
    versions: Several[Version] = ()
    """Tested on every report, beside those that the report calls for."""
    interpreters: dict[Annotated[str, StringConstraints(pattern=r"^[\w.+-]{1,40}$")], Text] = Field(
        default_factory=dict
    )
    """Existing interpreters to test on every report: a name, and the path on the runner."""
    pick_versions: bool = _DEFAULTS.pick_versions
    """False tests `versions` and `interpreters` alone."""
    sources: Sources = Sources()
    cache_gb: int = Field(default=_SETTINGS.cache_gb, ge=1)
    """Past this size, a runner evicts its least used environments."""

    @model_validator(mode="after")
    def _has_something_to_test(self) -> Self:
        if not (self.pick_versions or self.versions or self.interpreters):
            raise ValueError("should have `versions` or `interpreters` when `pick-versions` is false")
        return self


class RunSection(Section):
    timeout: int = Field(default=_DEFAULTS.timeout, ge=1)
    """Seconds for one run of a script."""
    repeat: int = Field(default=_DEFAULTS.repeat, ge=1)
    """Runs of each cell."""
    max_cells: int = Field(default=_DEFAULTS.most_cells, ge=1)
    """The most cells in one matrix."""
    investigations: Several[Investigation] = _DEFAULTS.investigations
    """Those that may start by themselves."""
    investigation_seconds: int = Field(default=_DEFAULTS.budget, ge=0)
    """The budget for all investigations of one job."""
    job_minutes: int = Field(default=90, ge=1)
    """The time limit of one runner job."""
    fork: bool = _SETTINGS.fork
    """Fork each run from a process that has already imported torch."""
    parallel: int = Field(default=_SETTINGS.parallel, ge=0)
    """Runs side by side; 0 takes what the machine allows."""


class SandboxSection(Section):
    kind: settings.SandboxName = _SETTINGS.sandbox
    docker_image: str = _SETTINGS.docker_image
    """An image to use in place of the one built from reprobot's Dockerfile."""
    docker_runtime: str = _SETTINGS.docker_runtime
    """A stricter runtime, such as gVisor's `runsc`."""
    memory_mb: int = Field(default=_SETTINGS.limits.memory_mb, ge=256)
    processes: int = Field(default=_SETTINGS.limits.processes, ge=16)
    disk_mb: int = Field(default=_SETTINGS.limits.disk_mb, ge=16)
    output_kb: int = Field(default=_SETTINGS.limits.output_kb, ge=1)
    ranks: int = Field(default=_SETTINGS.limits.ranks, ge=1)
    """The most ranks of a distributed script. The other limits hold for all of them together."""


class TestTreeSection(Section):
    """Where test commands run."""

    git: str = ""
    """A git repository with a tag for each torch version."""
    tag: Text = settings.TestTree.tag
    """`{version}` stands for the torch version."""
    path: str = ""
    """A folder on the runner, in place of `git`. It may hold `{version}`."""
    packages: Several[Requirement] = settings.TestTree.packages
    """What the tests need installed."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.git) == bool(self.path):
            raise ValueError("should have either `git` or `path`")
        return self


class LibrarySection(Section):
    """The library under test, in a repository other than PyTorch's."""

    name: Annotated[Text, AfterValidator(distribution_name)]
    """Its name on PyPI."""
    imports: Several[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")]] = ()
    """The names that scripts import it by, if they differ from `name`."""
    git: str = ""
    """Its repository, as a URL or as a folder on the runner. In a workflow, the default is the issue's repository."""
    branch: Annotated[str, StringConstraints(pattern=r"^[\w./+-]*$")] = ""
    """The branch that `main` stands for, if that is not the default branch."""
    test_packages: Several[Requirement] = Library.test_packages
    """What its tests need installed, for reports that give a test command."""

    def library(self) -> Library:
        modules = self.imports or usual_modules(self.name)
        return Library(self.name, modules, self.git, self.branch, self.test_packages)


class Models(Section):
    """Models that the runner fetches from the Hugging Face Hub before a run."""

    allow: Several[Annotated[Text, AfterValidator(_model_name)]] = ()
    """Names such as `openai-community/gpt2`. A name may hold `*`."""
    max_mb: int = Field(default=_SETTINGS.models_mb, ge=1)
    """The most that one report's models may take together."""


class Commands(Section):
    reporter_runs_per_day: int = Field(default=5, ge=0)
    """Runs that a reporter may start on their issue in 24 hours, by commands, edits, replies and reopening."""
    max_repeat: int = Field(default=50, ge=1)
    """The highest `repeat=` in a `/rerun`."""
    max_timeout: int = Field(default=900, ge=1)
    """The highest `timeout=` in a `/rerun`."""
    max_versions: int = Field(default=8, ge=1)
    """The most versions in a `/rerun`'s `torch=`."""


class Sweep(Section):
    issues: int = Field(default=20, ge=0, le=MOST_ISSUES)
    """The most issues that one sweep runs."""
    nightly: bool = False
    """Also re-test on nightly."""
    main: bool = False
    """Also re-test on the library's default branch."""
    backlog: bool = False
    """Also triage open issues that the bot has never answered."""


class Config(Section):
    """The configuration of reprobot."""

    version: Literal[1] = 1
    """The version of this file's format."""
    bot_login: Text = "github-actions[bot]"
    """The account that the token acts as. With an App's token, `APP-SLUG[bot]`."""
    runners: Runners = Runners()
    torch: Torch = Torch()
    library: LibrarySection | None = None
    models: Models = Models()
    packages: dict[Text, Requirement | None] = Field(default_factory=dict)
    """Changes to the allowlist: an import name, and its distribution, or null to take it off the list."""
    run: RunSection = RunSection()
    sandbox: SandboxSection = SandboxSection()
    test_tree: TestTreeSection | None = None
    commands: Commands = Commands()
    labels: Labels = Labels()
    sweep: Sweep = Sweep()

    @field_validator("version", mode="before")
    @classmethod
    def _number(cls, value: Any) -> Any:
        return 1 if value == "1" else value

    @model_validator(mode="after")
    def _nightly_has_source(self) -> Self:
        sources = (*self.torch.sources.cpu, *self.torch.sources.cuda)
        if (self.sweep.nightly or "nightly" in self.torch.versions) and not any(source.nightly for source in sources):
            raise ValueError("asks for nightly, so `torch.sources` should have an index with `nightly: true`")
        return self

    def labels_for(self, verdict: Verdict) -> tuple[str, ...]:
        return self.labels.of_verdict(verdict)

    def defaults(self) -> Defaults:
        packages = {**dict(_DEFAULTS.packages), **self.packages}
        return Defaults(
            devices=self.runners.devices,
            targets=(
                *(Target(version) for version in self.torch.versions),
                *(Target(name, python) for name, python in self.torch.interpreters.items()),
            ),
            pick_versions=self.torch.pick_versions,
            packages=tuple((name, distribution) for name, distribution in packages.items() if distribution),
            timeout=self.run.timeout,
            repeat=self.run.repeat,
            investigations=self.run.investigations,
            budget=self.run.investigation_seconds,
            most_cells=self.run.max_cells,
            settings=self._runner_settings(),
            library=self.library.library() if self.library else None,
            models=self.models.allow,
        )

    def _runner_settings(self) -> settings.RunnerSettings:
        box, tree, sources = self.sandbox, self.test_tree, self.torch.sources
        return settings.RunnerSettings(
            sandbox=box.kind,
            docker_image=box.docker_image,
            docker_runtime=box.docker_runtime,
            cpu_sources=tuple(settings.Source(**source.model_dump()) for source in sources.cpu),
            cuda_sources=tuple(settings.Source(**source.model_dump()) for source in sources.cuda),
            limits=settings.Limits(box.memory_mb, box.processes, box.disk_mb, box.output_kb, box.ranks),
            cache_gb=self.torch.cache_gb,
            fork=self.run.fork,
            parallel=self.run.parallel,
            test_tree=settings.TestTree(**tree.model_dump()) if tree else None,
            models_mb=self.models.max_mb,
        )
