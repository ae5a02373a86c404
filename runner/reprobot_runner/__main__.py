"""Runs one device's cells of a plan: `python -m reprobot_runner PLAN --device cpu --out RESULTS`."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path
from typing import get_args

from reprobot_core import formats
from reprobot_core.errors import Fault
from reprobot_core.plan import Plan
from reprobot_core.text import printable
from reprobot_core.vocabulary import Device
from reprobot_runner.execution.results_file import ResultsFile
from reprobot_runner.job import run_job


def say(message: str) -> None:
    # The log may lie on the disk that is full.
    with suppress(OSError):
        print(printable(message), file=sys.stderr, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m reprobot_runner", description="Run one device's cells of a plan.")
    parser.add_argument("plan", type=Path)
    parser.add_argument("--device", choices=get_args(Device), required=True)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    try:
        plan = formats.load(Plan, arguments.plan.read_bytes(), str(arguments.plan))
        if arguments.device not in plan.devices:
            raise Fault(f"The plan has no cells for {arguments.device}", "Start a job only for the plan's devices.")
        run_job(plan, arguments.device, ResultsFile(arguments.out, say).append, say)
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        say(f"reprobot: {error}. Check the paths, and that the disk has room.")
        return 2
    except Fault as fault:
        say(f"reprobot: {fault}")
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
