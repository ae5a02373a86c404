"""The pipeline on real torch in a real sandbox."""

import json
import subprocess
import sys
import textwrap
from contextlib import closing, contextmanager

from reprobot_core.plan import Cell, Plan, Target
from reprobot_core.report import Report, Script
from reprobot_core.results import Results
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.execution.machine import Machine
from reprobot_runner.execution.worker import JobContext
from tests.support.environments import CONDA_FORGE

OLD, MIDDLE, NEW = "2.4.1", "2.6.0", "2.13.0"


def script(source, **facts):
    return Script(textwrap.dedent(source).lstrip("\n"), **facts)


@contextmanager
def runner(scripts, targets, device="cpu", settings=CONDA_FORGE, **planned):
    targets = tuple(Target(target) if isinstance(target, str) else target for target in targets)
    cells = tuple(Cell(0, target.name, device) for target in targets)
    plan = Plan(Report("runnable", tuple(scripts)), targets, cells, settings=settings, **planned)
    machine = Machine(settings)
    context = JobContext(plan, device, machine.backend(device, print), machine, print)
    with closing(CellRunner(context, Results("", device), lambda results: None)) as opened:
        yield opened


def issue(prose, source, output="", after="", version=""):
    blocks = [f"```python\n{textwrap.dedent(source).strip()}\n```", f"```\n{output}\n```" if output else ""]
    return "\n\n".join(["# A bug", prose, *blocks, after, f"PyTorch version: {version}" if version else ""])


def command_line(*arguments, text=""):
    command = [sys.executable, "-m", "reprobot", *map(str, arguments)]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def reprobot(command, text, *flags):
    return json.loads(command_line(command, "-", "--json", *flags, text=text).stdout)


def triage(text, *versions, flags=()):
    return reprobot("triage", text, "--device", "cpu", *(("--torch", ",".join(versions)) if versions else ()), *flags)


def outcomes(answer, **wanted):
    wanted = {"script": 0, "ported": False, "tf32": "as-written", "compile": "as-written", **wanted}
    return {cell["torch"]: cell["outcome"] for cell in answer["cells"] if wanted.items() <= cell.items()}
