"""The lines of progress that a pipe gets."""

from dataclasses import replace

from reprobot.cli.progress import Progress
from reprobot.reading import read
from reprobot.thread import Thread
from reprobot_core.observation import Raised, Run
from reprobot_core.plan import Cell, Plan
from reprobot_core.results import CellResult, Problem, Results

MESSAGE = "flip has lost count of its dimensions"
REPORT = read(
    Thread("A bug", f"```python\nimport torch\ntorch.ones(2).flip(0)\n```\n```\nRuntimeError: {MESSAGE}\n```")
)
CLEAN = Run(reached=(1, 2))
FAILING = Run(exit_code=1, reached=(1, 2), raised=(Raised(("RuntimeError", "Exception"), MESSAGE, (2,)),))
OLD, NEW, GPU = Cell(0, "2.6.0", "cpu"), Cell(0, "2.13.0", "cpu"), Cell(0, "2.13.0", "cuda")


def printed(capsys, *updates):
    with Progress(Plan(REPORT, cells=(OLD, NEW, GPU))) as progress:
        for cells in updates:
            progress.update(Results("plan", cells[0].cell.device, cells=tuple(cells)))
    return capsys.readouterr().err.splitlines()


def test_each_cell_gets_its_outcome_and_a_count_over_all_devices(capsys):
    cpu = [CellResult(OLD, (FAILING,)), CellResult(NEW, (CLEAN,)), CellResult(replace(OLD, torch="2.8.0"), (CLEAN,))]
    cuda = [CellResult(GPU, problem=Problem("error", "no driver"))]
    assert printed(capsys, cpu[:1], cpu[:2], cpu[:2], cpu, cuda) == [
        "[1 of 3] s0-2.6.0-cpu: reproduced",
        "[2 of 3] s0-2.13.0-cpu: clean",
        "[extra] s0-2.8.0-cpu: clean",
        "[3 of 3] s0-2.13.0-cuda: error (no driver)",
    ]


def test_an_outcome_that_later_runs_change_is_said_again(capsys):
    assert printed(capsys, [CellResult(OLD, (CLEAN,))], [CellResult(OLD, (CLEAN, replace(FAILING, seed=1)))]) == [
        "[1 of 3] s0-2.6.0-cpu: clean",
        "[revised] s0-2.6.0-cpu: reproduced",
    ]
