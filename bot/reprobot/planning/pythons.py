"""Chooses the Python minor version for each torch."""

import re
from dataclasses import dataclass, replace

from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.parsing import parses
from reprobot_core.errors import Fault
from reprobot_core.plan import Target
from reprobot_core.pythons import minor_of, minors_for, nearest_python
from reprobot_core.report import Report, Script
from reprobot_core.versions import public

# Every torch from 1.11 on gets at least this Python by default.
_USUAL_MINOR = 10
_OLDEST_MINOR = 8


@dataclass(frozen=True)
class PythonChoice:
    """One Python for the whole matrix wherever torch has it, so that rows differ in torch alone."""

    # Empty leaves each torch its usual Python.
    wanted: str = ""
    # A person asked for it, so no nearer one is put in its place.
    exact: bool = False
    # The oldest Python that parses the main script.
    oldest: str = ""
    compiles: bool = False
    # The reporter's release gets the wanted Python even if its compiler lacks support, since that may be the report.
    reported: str = ""

    def for_torch(self, torch: str) -> str:
        if self.exact:
            return self.wanted
        return nearest_python(torch, self.wanted, self.compiles and torch != self.reported)

    def applied_to(self, target: Target) -> Target:
        """Return the target with its Python. An existing interpreter has its own."""
        return target if target.python else replace(target, python_version=self.for_torch(target.name))

    def can_parse_on(self, torch: str) -> bool:
        """Whether this torch runs on any Python that has the main script's syntax."""
        return not self.oldest or max(minors_for(torch, self.compiles), default=0) >= minor_of(self.oldest)


def with_oldest_python(script: Script) -> Script:
    """Return the script with the oldest Python that parses it and the modules beside it."""
    sources = [script.source, *(file.text for file in script.files if file.name.endswith(".py"))]
    pythons = (Code(source).oldest_python for source in sources if parses(source))
    return replace(script, oldest_python=max(pythons, key=minor_of, default=""))


def choose_python(report: Report, defaults: Defaults, options: Options) -> PythonChoice:
    """Choose the Python that a person asked for, else the reporter's if we pick the versions, else what parses."""
    main = report.scripts[0]
    compiles = main.compiles or any(setting != "off" for setting in options.compile)
    choice = PythonChoice(oldest=main.oldest_python, compiles=compiles)
    if options.python_version:
        _check(options.python_version, main)
        return replace(choice, wanted=options.python_version, exact=True)
    needed = max((script.oldest_python for script in report.scripts), key=minor_of)
    if report.python_version and defaults.pick_versions and not (options.torch or options.pythons):
        return replace(choice, wanted=max(report.python_version, needed, key=minor_of), reported=public(report.version))
    return replace(choice, wanted=needed) if minor_of(needed) > _USUAL_MINOR else choice


def _check(python: str, script: Script) -> None:
    if not re.fullmatch(r"3\.[1-9][0-9]?", python) or minor_of(python) < _OLDEST_MINOR:
        raise Fault(f"{python!r} is not a Python minor version from 3.{_OLDEST_MINOR} on", "Write it as 3.12.")
    if minor_of(python) < minor_of(script.oldest_python):
        raise Fault(f"Python {python} cannot parse this script", f"Ask for Python {script.oldest_python} or later.")
