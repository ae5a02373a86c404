"""`python -m reprobot_runner PLAN --device cpu --out RESULTS`: what a self-hosted job runs."""

import argparse
import sys
from pathlib import Path
from typing import get_args

from reprobot_core import formats
from reprobot_core.errors import Fault
from reprobot_core.plan import Cell, Plan
from reprobot_core.results import Results
from reprobot_core.text import printable
from reprobot_core.vocabulary import Device
from reprobot_runner.job import run_job


def say(news: str) -> None:
    print(printable(news), file=sys.stderr, flush=True)


class Saver:
    """Replaces the file in one step, so that a job that is killed leaves a whole one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._told: set[Cell] = set()

    def __call__(self, results: Results) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_name(f".{self._path.name}.draft")
        draft.write_bytes(formats.dump(results))
        draft.replace(self._path)
        for result in results.cells:
            if result.cell not in self._told:
                self._told.add(result.cell)
                say(f"{result.cell.id}: {result.problem.reason if result.problem else 'ran'}")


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
        run_job(plan, arguments.device, Saver(arguments.out), say)
    except OSError as error:
        say(f"reprobot: {error}. Check the paths, and that the disk has room.")
        return 2
    except Fault as fault:
        say(f"reprobot: {fault}")
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
