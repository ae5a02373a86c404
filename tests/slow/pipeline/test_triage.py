"""From a report's text to the verdict, through the command line, on behaviour that really changed in torch."""

import signal
import subprocess
import sys
from pathlib import Path

from reprobot.judging.judge import judge
from reprobot_core import formats
from reprobot_core.plan import Cell, Plan, Target
from reprobot_core.report import Report
from reprobot_core.results import Results
from reprobot_core.symptom import Symptom
from tests.support.pipeline import MIDDLE, NEW, OLD, issue, outcomes, script, triage
from tests.support.sandboxes import eventually

EXAMPLE = (Path(__file__).parents[3] / "examples/issue.md").read_text()
# Only Inductor's code is wrong here, since the fault is planted in its table of decompositions.
MISCOMPILED = """
    import torch
    from torch._inductor.decomposition import decompositions
    decompositions[torch.ops.aten.cumsum.default] = lambda x, dim, dtype=None: x * 1
    def running_total(x):
        return x.cumsum(0)
    print(torch.compile(running_total)(torch.arange(4)))
"""


def test_the_readmes_example():
    answer = triage(EXAMPLE, OLD, NEW)
    assert (answer["verdict"], outcomes(answer)) == ("fixed", {OLD: "reproduced", NEW: "clean"})
    assert all(f"torch {version}, Python" in answer["comment"] for version in (OLD, NEW))
    assert answer["labels"]


def test_forking_changes_no_answer(tmp_path):
    (tmp_path / "config.yml").write_text("run:\n  fork: false\n")
    flags = ["--repeat", 2]
    forked, fresh = (
        triage(EXAMPLE, OLD, NEW, flags=[*flags, *more]) for more in ([], ["--config", tmp_path / "config.yml"])
    )
    assert forked == fresh
    assert [(cell["runs"], cell["hits"]) for cell in forked["cells"]] == [(2, 2), (2, 0)]


def test_a_script_that_only_prints_a_compiled_result_is_held_against_eager_and_the_layer_is_found():
    answer = triage(issue("With torch.compile the result is wrong: it differs from eager.", MISCOMPILED), NEW)
    assert (answer["verdict"], answer["causes"]) == ("reproduced", ["inductor"])
    assert outcomes(answer, compile="aot_eager") == outcomes(answer, compile="off") == {NEW: "clean"}


def test_a_symptom_that_depends_on_the_seed_is_flaky():
    source = "import torch\nkept = torch.ones(1)[torch.rand(1) < 0.5]\nprint(kept[0])"
    error = "IndexError: index 0 is out of bounds for dimension 0 with size 0"
    answer = triage(issue("This fails now and then.", source, error), NEW)
    (cell,) = answer["cells"]
    assert (answer["verdict"], answer["causes"]) == ("reproduced", ["flaky"])
    assert f"{cell['hits']} of 10" in answer["comment"]


def test_a_hang():
    source = "import torch\nx = torch.ones(1)\nwhile x.item() > 0:\n    x = x.relu()"
    assert triage(issue("It hangs for ever.", source), NEW, flags=["--timeout", 2])["verdict"] == "reproduced"


def test_a_file_that_turns_out_to_be_missing_is_asked_for():
    source = "import torch\nname = '-'.join(['run', '3'])\nstate = vars(torch)['load'](name)\nprint(state.view(3))"
    answer = triage(issue("It fails.", source, "RuntimeError: shape '[3]' is invalid for input of size 2"), NEW)
    assert (answer["verdict"], answer["missing"]) == ("needs-repro", ["run-3"])


def test_an_allowed_package_is_installed_to_match():
    source = "import torch, torchvision\ntorchvision.ops.nms(torch.ones(2, 3), torch.ones(2), 0.5)"
    error = "RuntimeError: boxes should have 4 elements in dimension 1, got 3"
    assert triage(issue("nms refuses my boxes.", source, error), MIDDLE)["verdict"] == "reproduced"


def test_a_runner_that_is_killed_keeps_the_cells_that_it_finished(tmp_path):
    slow = script(
        f"import time, torch\ntime.sleep(0 if torch.__version__ == '{OLD}' else 60)\n1 / 0",
        symptom=Symptom("exception"),
    )
    cells = (Cell(0, OLD, "cpu"), Cell(0, NEW, "cpu"))
    plan = Plan(Report("runnable", (slow,)), (Target(OLD), Target(NEW)), cells)
    (tmp_path / "plan.json").write_bytes(formats.dump(plan))
    out = tmp_path / "results.json"

    def saved():
        return formats.load(Results, out.read_bytes(), "results.json")

    command = [sys.executable, "-m", "reprobot_runner", tmp_path / "plan.json", "--device", "cpu", "--out", out]
    with subprocess.Popen(command) as runner:
        # The file is empty until the runner has written its first line.
        eventually(lambda: out.exists() and b"\n" in out.read_bytes() and saved().cells, seconds=120)
        runner.send_signal(signal.SIGKILL)
    assert not saved().complete
    assert [found.outcome for found in judge(plan, [saved()]).cells] == ["reproduced", "error"]
