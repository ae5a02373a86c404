"""What every part of the plan stage works with: the job, the repository, its config, and how to read and plan."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from reprobot.action.job import ActionsJob
from reprobot.config import Config
from reprobot.github.records import Issue, Timeline
from reprobot.github.repository import Repository
from reprobot.github.roles import Roles
from reprobot.issues import bot_comment
from reprobot.issues.content import code_digest, meaning_digest, thread_of
from reprobot.issues.state import State
from reprobot.planning.defaults import Defaults
from reprobot.planning.library import library_for
from reprobot.planning.nightlies import nightlies_for
from reprobot.planning.options import Options
from reprobot.planning.planner import plan
from reprobot.planning.releases import Release, known_releases, library_releases
from reprobot.reading import read
from reprobot_core.formats import plan_hash
from reprobot_core.library import MAIN
from reprobot_core.plan import Plan, Target
from reprobot_core.report import Report
from reprobot_core.versions import is_dated_nightly, is_release, is_version


@dataclass
class PlanContext:
    job: ActionsJob
    repository: Repository
    roles: Roles
    config: Config
    dry_run: bool = False

    @cached_property
    def defaults(self) -> Defaults:
        """The config's defaults. The library's repository is this one, unless the config names another."""
        defaults = self.config.defaults()
        if defaults.library is None:
            return defaults
        home = f"{self.job.variable('GITHUB_SERVER_URL') or 'https://github.com'}/{self.repository.name}"
        git = defaults.library.git or home
        # A folder, an SSH address or a URL with a credential is taken for another way to this repository.
        url = git.removesuffix(".git") if re.fullmatch(r"https://[\w./-]+", git) else home
        return replace(defaults, library=replace(defaults.library, git=git, url=url))

    @cached_property
    def library_releases(self) -> tuple[Release, ...]:
        return library_releases(self.defaults.library) if self.defaults.library else ()

    @cached_property
    def releases(self) -> tuple[Release, ...]:
        settings = self.config.defaults().settings
        return known_releases((*settings.cpu_sources, *(settings.cuda_sources if self.config.runners.cuda else ())))

    def state(self, issue: Issue, timeline: Timeline) -> State:
        """Return the state in the bot's comment, or an empty one if there is no such comment."""
        posted = bot_comment.find(timeline.comments, self.config.bot_login, issue.number)
        return posted.content.state if posted else State(issue=issue.number)

    def has_answered(self, issue: Issue, timeline: Timeline) -> bool:
        return bot_comment.find(timeline.comments, self.config.bot_login, issue.number) is not None

    def read(self, issue: Issue, timeline: Timeline, at: datetime, accepted: Collection[int] = ()) -> Report:
        """Read the issue without the comments posted after `at`, which have events of their own."""
        earlier = (one for one in timeline.comments if one.created_at <= at)
        accepted = {*accepted, *self.state(issue, timeline).accepted}
        thread = thread_of(issue, earlier, self.roles.is_maintainer, accepted)
        return read(thread, self.config.library.name if self.config.library else "", self.config.models.allow)

    def plan(self, report: Report, defaults: Defaults, options: Options, controls: Collection[str] = ()) -> Plan:
        """Plan a run that includes the torch targets in `controls`, whichever ones the options name."""
        has_library = report.status == "runnable" and library_for(report, defaults) is not None
        if has_library:
            options = replace(
                options, library_controls=tuple(one for one in controls if is_version(one) or one == MAIN)
            )
            controls = ()
        provisioned = tuple(
            name for name in controls if is_release(name) or is_dated_nightly(name) or name == "nightly"
        )
        installed = (one for one in self.config.defaults().targets if one.python and one.name in controls)
        targets = tuple(dict.fromkeys((*defaults.targets, *installed, *map(Target, provisioned))))
        torch = tuple(dict.fromkeys((*options.torch, *provisioned))) if options.torch else ()
        names = (*torch, *(target.name for target in targets if not target.python))
        vague = any(name != "nightly" and name.count(".") < 2 for name in names)
        needs_releases = report.status == "runnable" and (defaults.pick_versions or vague or options.bisect_range)
        options = replace(options, torch=torch, request=f"{self.job.run_id}.{self.job.variable('GITHUB_RUN_ATTEMPT')}")
        releases = self.releases if needs_releases else (), self.library_releases if has_library else ()
        defaults = replace(defaults, targets=targets, nightlies=nightlies_for(report, defaults, options))
        return plan(report, defaults, options, *releases)

    def item_fields(self, issue: Issue, at: datetime) -> dict[str, Any]:
        """Return the fields that every kind of work item has."""
        of_issue = {"issue": issue.number, "reporter": issue.user.login, "order": (at, self.job.run_id)}
        of_config = {"bot_login": self.config.bot_login, "labels": self.config.labels}
        return {**of_issue, **of_config, "run_url": self.job.run_url, "dry_run": self.dry_run}


def plan_fields(planned: Plan, report: Report) -> dict[str, Any]:
    """Return a work item's digests. `report` is as it was read, before the planner added a command's variables."""
    return {"plan": plan_hash(planned), "code": code_digest(report), "meaning": meaning_digest(report)}
