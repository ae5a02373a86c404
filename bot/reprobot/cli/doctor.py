"""`reprobot doctor`: checks that this machine can be a runner, and gives the remedy for each fault."""

import argparse
import sys
from pathlib import Path

from reprobot import config
from reprobot.planning.releases import known_releases
from reprobot_core.text import printable
from reprobot_core.vocabulary import Device
from reprobot_runner.cancellation import unwinding_on_signals
from reprobot_runner.diagnostics.doctor import Finding, examine
from reprobot_runner.sandboxes.gpus import gpus


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="the repository's reprobot.yml")
    parser.add_argument(
        "--device", choices=("cpu", "cuda"), help="the jobs that it is to take (default: cuda if it has a GPU)"
    )


def run(arguments: argparse.Namespace) -> int:
    defaults = config.load(arguments.config).defaults()
    device: Device = arguments.device or ("cuda" if gpus() else "cpu")

    def releases() -> list[str]:
        return [release.version for release in known_releases(defaults.settings.cuda_sources)]

    faults = 0
    with unwinding_on_signals():
        for finding in examine(defaults.settings, device, defaults.targets, defaults.pick_versions, releases, _say):
            print(printable(_lines(finding)), flush=True)
            faults += finding.status == "fault"
    print(f"\nThis host {'cannot' if faults else 'can'} run {device} jobs.")
    return 1 if faults else 0


def _lines(finding: Finding) -> str:
    line = f"{finding.status:8} {finding.subject:9} {finding.detail}"
    return f"{line}\n{'':18} {finding.remedy}" if finding.remedy else line


def _say(news: str) -> None:
    print(printable(news), file=sys.stderr, flush=True)
