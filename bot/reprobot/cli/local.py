"""Parses the flags of the commands that run a report on this machine, and plans and runs it."""

import argparse
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import get_args

from packaging.utils import canonicalize_name

from reprobot import config as configuration
from reprobot.cli.progress import Progress
from reprobot.config import Config
from reprobot.config.model import distribution_name
from reprobot.planning.defaults import Defaults
from reprobot.planning.nightlies import nightlies_for
from reprobot.planning.options import Options
from reprobot.planning.planner import plan as make_plan
from reprobot.planning.releases import known_releases, library_releases
from reprobot.reading import read
from reprobot.source import load
from reprobot.thread import Thread
from reprobot_core.library import Library, usual_modules
from reprobot_core.matrix import LETTERS
from reprobot_core.plan import Plan
from reprobot_core.results import Results
from reprobot_core.settings import SandboxName
from reprobot_core.symptom import StatedSymptom
from reprobot_core.vocabulary import Device
from reprobot_runner.job import run_job
from reprobot_runner.sandboxes.gpus import gpus


def count(most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and len(text) < 10 and 1 <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"give a whole number from 1 to {most}, not {text!r}")
        return int(text)

    return parse


def _words(text: str) -> tuple[str, ...]:
    if words := tuple(dict.fromkeys(text.replace(",", " ").split())):
        return words
    raise argparse.ArgumentTypeError("give one or more, separated by commas")


def _devices(text: str) -> tuple[str, ...]:
    if not set(_words(text.lower())) <= set(get_args(Device)):
        raise argparse.ArgumentTypeError(f"give cpu, cuda or cpu,cuda, not {text!r}")
    return _words(text.lower())


def _symptom(text: str) -> StatedSymptom:
    kind, _, rest = " ".join(text.split(maxsplit=1)).partition(" ")
    if not rest and (kind.upper() in set(LETTERS) or re.fullmatch(r"[0-9a-f]{12}", kind)):
        return StatedSymptom("behaviour", kind.upper() if len(kind) == 1 else kind)
    if rest.strip() and kind.lower() in ("error", "output"):
        return StatedSymptom("error" if kind.lower() == "error" else "output", rest.strip())
    raise argparse.ArgumentTypeError(f"give 'error TEXT', 'output TEXT' or a behaviour's letter, not {text!r}")


def _library(text: str) -> tuple[str, tuple[str, ...]]:
    """Parse `NAME` or `NAME==V1,V2` into the name and the versions."""
    name, equals, listed = (part.strip() for part in text.partition("=="))
    versions = tuple(dict.fromkeys(filter(None, map(str.strip, listed.split(",")))))
    try:
        distribution_name(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"give NAME or NAME==V1,V2, where NAME {error}") from None
    if equals and not versions:
        raise argparse.ArgumentTypeError(f"give one or more versions after ==, as in {name}==1.3,main")
    for version in versions:
        if _is_checkout(version) and not (Path(version).expanduser() / ".git").exists():
            raise argparse.ArgumentTypeError(f"{version!r} is not the top folder of a git checkout")
    return name, versions


def _is_checkout(version: str) -> bool:
    is_a_name = re.fullmatch(r"main|master|latest|v?\d[\w.+!]*", version)
    return "/" in version or version in (".", "..") or (not is_a_name and Path(version).is_dir())


def _with_library(defaults: Defaults, name: str, versions: tuple[str, ...]) -> Defaults:
    """Return the defaults with this library under test. The config's details hold if it names the same one."""
    library = defaults.library
    if library is None or canonicalize_name(library.name) != canonicalize_name(name):
        listed = (
            module for module, package in defaults.packages if canonicalize_name(package) == canonicalize_name(name)
        )
        library = Library(name, tuple(listed) or usual_modules(name))
    checkouts = tuple((one, str(Path(one).expanduser().resolve())) for one in versions if _is_checkout(one))
    return replace(defaults, library=replace(library, checkouts=checkouts))


def interpreter(text: str) -> str:
    if found := shutil.which(text):
        # Not resolved: a virtual environment's interpreter is a link out of it.
        return str(Path(found).absolute())
    raise argparse.ArgumentTypeError(f"{text!r} is not a program; give the path of a Python that has torch")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a file of issue text, `-`, or owner/repo#123")
    add("--json", action="store_true", help="print one JSON object; progress goes to stderr")
    add(
        "--symptom",
        type=_symptom,
        help="what the bug is: 'error TEXT', 'output TEXT', or a letter from an earlier answer",
    )
    configure_runs(parser)


def configure_runs(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say where and how any report runs."""
    add = parser.add_argument
    add("--torch", type=_words, default=(), metavar="VERSIONS", help="exactly these, such as 2.8.0,2.13,latest")
    add("--python", type=interpreter, action="append", default=[], metavar="PATH", help="an existing interpreter")
    add(
        "--library",
        type=_library,
        metavar="NAME[==V1,V2]",
        help="test this library's versions: picked from the report, or exactly these releases, `main` or git checkouts",
    )
    add("--device", type=_devices, metavar="DEVICES", help="cpu, cuda or both (default: what this machine has)")
    add("--sandbox", choices=get_args(SandboxName), help="default: the config's, else auto")
    add("--timeout", type=count(86_400), metavar="SECONDS", help="for each run")
    add("--config", type=Path, metavar="FILE", help="a reprobot.yml")


def prepare(arguments: argparse.Namespace, options: Options) -> tuple[Config, Plan]:
    config, defaults, options = apply_flags(arguments, replace(options, symptom=arguments.symptom))
    return config, plan_here(load(arguments.source), defaults, options, arguments.device)


def apply_flags(arguments: argparse.Namespace, options: Options) -> tuple[Config, Defaults, Options]:
    """Return the config, and what the flags of `configure_runs` make of its defaults and of `options`."""
    config = configuration.load(arguments.config)
    defaults = config.defaults()
    if arguments.library:
        defaults = _with_library(defaults, *arguments.library)
    settings = replace(defaults.settings, sandbox=arguments.sandbox or defaults.settings.sandbox)
    options = replace(
        options,
        torch=arguments.torch,
        pythons=tuple(arguments.python),
        library=arguments.library[1] if arguments.library else (),
        timeout=arguments.timeout,
    )
    return config, replace(defaults, settings=settings), options


def plan_here(thread: Thread, defaults: Defaults, options: Options, devices: tuple[Device, ...] | None = None) -> Plan:
    """Read an issue and plan its run on `devices`, or else on all that this machine has."""
    library = defaults.library
    report = read(thread, library.name if library else "", defaults.models)
    devices = devices or (("cpu", "cuda") if gpus() else ("cpu",))
    releases = known_releases(defaults.settings.cpu_sources) if report.status == "runnable" else ()
    # Even for a report that cannot run, so that a mistyped name does not pass for the report's fault.
    of_library = library_releases(library) if library else ()
    nightlies = nightlies_for(report, defaults, options)
    return make_plan(report, replace(defaults, devices=devices, nightlies=nightlies), options, releases, of_library)


def execute(plan: Plan) -> list[Results]:
    with Progress(plan) as progress:
        return [run_job(plan, device, progress.update, progress.say) for device in plan.devices]
