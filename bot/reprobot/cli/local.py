"""Parses the flags of the commands that run a report on this machine, and plans and runs it."""

import argparse
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import get_args

from reprobot import config as configuration
from reprobot.cli.progress import Progress
from reprobot.config import Config
from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.planning.planner import plan as make_plan
from reprobot.planning.releases import known_releases
from reprobot.reading import read
from reprobot.source import load
from reprobot.thread import Thread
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


def interpreter(text: str) -> str:
    if found := shutil.which(text):
        # Not resolved: a virtual environment's interpreter is a link out of it.
        return str(Path(found).absolute())
    raise argparse.ArgumentTypeError(f"{text!r} is not a program; give the path of a Python that has torch")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a file of issue text, `-`, or owner/repo#123")
    add("--json", action="store_true", help="print one JSON object; progress goes to stderr")
    add("--torch", type=_words, default=(), metavar="VERSIONS", help="exactly these, such as 2.8.0,2.13,latest")
    add("--python", type=interpreter, action="append", default=[], metavar="PATH", help="an existing interpreter")
    add("--device", type=_devices, metavar="DEVICES", help="cpu, cuda or both (default: what this machine has)")
    add("--sandbox", choices=get_args(SandboxName), help="default: the config's, else auto")
    add("--timeout", type=count(86_400), metavar="SECONDS", help="for each run")
    add(
        "--symptom",
        type=_symptom,
        help="what the bug is: 'error TEXT', 'output TEXT', or a letter from an earlier answer",
    )
    add("--config", type=Path, metavar="FILE", help="a reprobot.yml")


def prepare(arguments: argparse.Namespace, options: Options) -> tuple[Config, Plan]:
    config = configuration.load(arguments.config)
    defaults = config.defaults()
    settings = replace(defaults.settings, sandbox=arguments.sandbox or defaults.settings.sandbox)
    options = replace(
        options,
        torch=arguments.torch,
        pythons=tuple(arguments.python),
        timeout=arguments.timeout,
        symptom=arguments.symptom,
    )
    return config, plan_here(load(arguments.source), replace(defaults, settings=settings), options, arguments.device)


def plan_here(thread: Thread, defaults: Defaults, options: Options, devices: tuple[Device, ...] | None = None) -> Plan:
    """Read an issue and plan its run on `devices`, or else on all that this machine has."""
    report = read(thread)
    devices = devices or (("cpu", "cuda") if gpus() else ("cpu",))
    releases = known_releases(defaults.settings.cpu_sources) if report.status == "runnable" else ()
    return make_plan(report, replace(defaults, devices=devices), options, releases)


def execute(plan: Plan) -> list[Results]:
    with Progress(plan) as progress:
        return [run_job(plan, device, progress.update, progress.say) for device in plan.devices]
