"""A proved torch installation, before it is given the name of a target."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from reprobot_core.results import Build
from reprobot_runner.environments.environment import Environment
from reprobot_runner.environments.proof import Facts, Variables, conda_variables


@dataclass(frozen=True)
class Installation:
    facts: Facts
    key: str
    python: Path
    folders: tuple[Path, ...]
    variables: Variables
    # Its `site-packages` folders.
    sites: tuple[Path, ...]
    hidden: tuple[Path, ...] = ()
    # Whether the host's owner named it. Any other Python loads downloaded code as it starts, so only a sandbox runs it.
    is_existing: bool = False

    @staticmethod
    def of_prefix(prefix: Path) -> "Installation":
        facts = Facts.read(prefix)
        key = f"torch-{facts.torch}-{digest(prefix)}"
        sites = tuple(prefix.glob("lib/python3*/site-packages"))
        return Installation(facts, key, prefix / "bin/python", (prefix,), conda_variables(prefix), sites)

    def named(self, target: str) -> Environment:
        build = Build(target, self.facts.torch, self.facts.python, self.facts.source, self.facts.cuda)
        return Environment(build, self.key, self.python, self.folders, self.variables, self.hidden)


def digest(value: object) -> str:
    return hashlib.sha256(str(value).encode()).hexdigest()[:12]
