"""`reprobot sweep`: runs a folder of reports or a repository's open issues on this machine. It posts nothing."""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import TypeVar

from reprobot.cli import local
from reprobot.cli.sweep_progress import SweepProgress
from reprobot.cli.sweep_sources import Fetched, FolderSource, RepositorySource
from reprobot.config import Config
from reprobot.issues.content import digest
from reprobot.judging.fingerprints import fingerprint_of
from reprobot.judging.judge import judge
from reprobot.planning.options import Options
from reprobot.rendering.comment import render
from reprobot.rendering.markdown import sentence
from reprobot.thread import Thread
from reprobot.worklist.rows import Row
from reprobot.worklist.saved import SavedRows
from reprobot_core.errors import Fault
from reprobot_core.plan import Plan
from reprobot_core.results import Results
from reprobot_core.text import printable
from reprobot_runner import cancellation
from reprobot_runner.errors import without_secrets
from reprobot_runner.execution.machine import Machine
from reprobot_runner.job import run_job

Source = FolderSource | RepositorySource
Planner = Callable[[Thread], Plan]
_Result = TypeVar("_Result")

_REPOSITORY = re.compile(r"[\w-]+/[\w.-]+", re.ASCII)
_RUN_FLAGS = ("torch", "python", "library", "device", "sandbox", "timeout")
# A long sweep rewrites the page at most once in this many seconds, and spends at most this share of its time on it.
_PAGE_SECONDS = 60
_PAGE_SHARE = 0.02


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="FOLDER|OWNER/REPO", help="a folder with a .md, .txt or .py file for each report")
    add("--out", type=Path, default=Path("reprobot-sweep"), metavar="FOLDER", help="where the page goes")
    add(
        "--issues",
        type=local.count(100_000),
        metavar="N",
        help="how many to run (default: all of a folder; of a repository, the config's sweep.issues)",
    )
    local.configure_runs(parser)


def run(arguments: argparse.Namespace) -> int:
    config, defaults, options = local.apply_flags(arguments, Options())
    source = _source(arguments, config)
    planner = partial(local.plan_here, defaults=defaults, options=options, devices=arguments.device)
    # A mistake in the flags stops the sweep here, and does not become an error of every report.
    planner(Thread("", "```python\nimport torch\nprint(torch.ones(1))\n```", bare_script=True))
    if source.left_out:
        print(f"Left out as no .md, .txt or .py file: {source.left_out} of the folder's entries.", file=sys.stderr)
    try:
        with cancellation.unwinding_on_signals():
            failed = _sweep(source, arguments.issues, planner, config, Machine(defaults.settings, several_jobs=True))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Fault(f"Cannot write to {source.out}: {error.strerror}", "Name another folder with --out.") from None
    again = f" It tries again the {failed} that could not be run." if failed else ""
    page = source.out / "index.html"
    print(printable(f"Nothing was posted. The page is {page}; the same command carries on from here.{again}"))
    return 0


def _source(arguments: argparse.Namespace, config: Config) -> Source:
    settings = config.model_dump(mode="json", exclude_defaults=True, exclude={"sweep"})
    flags = digest([settings, {name: vars(arguments)[name] for name in _RUN_FLAGS if vars(arguments)[name]}])
    path = Path(arguments.source).expanduser()
    # A folder with a repository's name may be a clone of it, or the output of its last sweep.
    is_output = path.resolve() == (arguments.out / arguments.source).resolve() and SavedRows(path).numbers()
    if _REPOSITORY.fullmatch(arguments.source) and (not path.is_dir() or (path / ".git").exists() or is_output):
        return RepositorySource(arguments.source, arguments.out, flags, config)
    if not path.is_dir():
        raise Fault(f"{arguments.source} is no folder", "Give a folder of report files, or a repository as OWNER/REPO.")
    return FolderSource(path, arguments.out, flags)


def _sweep(source: Source, most: int | None, planner: Planner, config: Config, machine: Machine) -> int:
    """Run the reports that are due and write the page, even if interrupted. Return how many could not be run."""
    total, reports = source.due(most)
    source.out.mkdir(parents=True, exist_ok=True)
    failed, next_page = 0, monotonic() + _PAGE_SECONDS
    try:
        with SweepProgress(total) as progress, cancellation.pool(machine.jobs.capacity) as pool:

            def answer_and_save(fetched: Fetched) -> tuple[str, Row, str]:
                name, key = source.prefix + fetched.name, source.key(fetched.name)
                with source.saved.running(key):
                    row, comment = _answer(fetched, planner, config, partial(progress.say, name), machine)
                    source.saved.save(key, row, comment)
                return name, row, comment

            started_runs = (pool.submit(answer_and_save, fetched) for fetched in reports)
            for name, row, comment in _as_they_finish(started_runs, machine.jobs.capacity):
                failed += row.verdict == "error"
                cause = comment.partition("\n")[0].replace("**", "") if row.verdict == "error" else ""
                progress.finish(name, f"error. {cause}" if cause else str(row.verdict))
                if (started := monotonic()) > next_page:
                    source.write()
                    next_page = started + max(_PAGE_SECONDS, (monotonic() - started) / _PAGE_SHARE)
    finally:
        source.write()
    return failed


def _as_they_finish(starting: Iterator[Future[_Result]], most: int) -> Iterator[_Result]:
    """Yield the results, and start the next run only while fewer than `most` are under way."""
    running: set[Future[_Result]] = set()
    while running := running | set(islice(starting, most - len(running))):
        done, running = wait(running, return_when=FIRST_COMPLETED)
        yield from (future.result() for future in done)


def _answer(
    fetched: Fetched, planner: Planner, config: Config, say: Callable[[str], None], machine: Machine
) -> tuple[Row, str]:
    """Return a report's row and comment. Whatever goes wrong with it becomes an `error` row."""
    if isinstance(fetched.thread, Fault):
        return _failed(fetched, fetched.thread)
    try:
        plan = planner(fetched.thread)
        results = _run(plan, say, machine)
        verdict = judge(plan, results)
        row = fetched.row.answered(verdict, config.labels, fingerprint_of(plan, results, verdict))
        return row.decided(fetched.triage, config.labels), render(plan, results, verdict)
    except Fault as fault:
        return _failed(fetched, fault)
    except Exception as error:
        cause = without_secrets(f"It crashed reprobot with {type(error).__name__}: {error}")
        return _failed(fetched, Fault(cause, "Please report that."))


def _run(plan: Plan, say: Callable[[str], None], machine: Machine) -> list[Results]:
    return [run_job(plan, device, lambda results: None, say, machine) for device in plan.devices]


def _failed(fetched: Fetched, fault: Fault) -> tuple[Row, str]:
    return fetched.row.model_copy(
        update={"verdict": "error"}
    ), f"**reprobot could not run this.** {sentence(str(fault))}"
