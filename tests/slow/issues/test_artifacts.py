"""A runner job can write any of a run's artifacts, and the report job believes none of them blindly."""

import json
import os
from dataclasses import replace

import pytest

from reprobot.action.artifacts import read_results, read_work
from reprobot_core import formats
from reprobot_core.errors import Fault
from tests.support.workflow import NEW, OLD, configure, observe, report, shown


@pytest.fixture
def issue(github):
    configure(github, cuda="everyone")
    return github.add_issue(report(device="cuda"))


@pytest.fixture
def run(github, bot, issue):
    return bot.start(github.opened(issue))


def honest(run, **changes):
    return formats.dump(replace(observe(run.plan(), "cuda", (OLD, NEW)), **changes))


def link(run, path):
    (path.parents[3] / "elsewhere.json").write_bytes(honest(run))
    path.symlink_to(path.parents[3] / "elsewhere.json")


def oversized(run, path):
    path.write_bytes(honest(run) + b" " * formats.MOST_BYTES)


SPOILED = {
    "is not a plain file": link,
    "is larger than": oversized,
    "is not a valid results file": lambda run, path: path.write_bytes(honest(run)[:-9]),
    "does not know": lambda run, path: path.write_bytes(honest(run, format=2)),
    "for another plan": lambda run, path: path.write_bytes(honest(run, plan="0" * 64)),
}


@pytest.mark.parametrize("complaint", SPOILED)
def test_a_spoiled_file_counts_as_a_job_that_died(issue, run, complaint):
    SPOILED[complaint](run, run.results_file("cuda"))
    step = run.report("cuda")
    assert complaint in step.log
    assert (step.code, step.outputs["verdict"], issue.labels) == (0, "error", [])


def test_a_pipe_or_a_linked_folder_is_not_opened(run, tmp_path):
    ticket = read_work(run.planned.folder, run.ticket).item
    (tmp_path / "results/cpu").mkdir(parents=True)
    os.mkfifo(tmp_path / "results/cpu/results.json")
    (tmp_path / "results/cuda").symlink_to(run.run("cuda").results_file("cuda").parent)
    for device in ("cpu", "cuda"):
        with pytest.raises(Fault, match="not a plain file"):
            read_results(tmp_path, ticket, device)


@pytest.mark.parametrize("claimed", ["cpu", "cuda"])
def test_the_cpu_runner_cannot_speak_for_the_gpu(issue, run, claimed):
    run.results_file("cpu").write_bytes(honest(run, device=claimed))
    run.report("cpu")
    assert "still to run on CUDA" in shown(issue)


@pytest.mark.parametrize(("name", "key", "value"), [("ticket.json", "issue", 2), ("plan.json", "timeout", 5)])
def test_a_changed_ticket_or_plan_is_refused(github, run, name, key, value):
    path = run.planned.folder / "plans" / run.ticket / name
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    step = run.report("cpu")
    assert (step.code, "not those that the plan job wrote" in step.log, github.writes) == (1, True, [])


def test_nothing_that_a_stranger_writes_is_a_workflow_command(github, bot, issue):
    hostile = "\n::add-mask::x\n##[error]y%0A::stop-commands::z\x1b[31m"
    issue.title, issue.body = hostile, issue.body + hostile
    run = bot.start(github.opened(issue)).run("cpu", output=hostile)
    run.results_file("cuda").write_text(json.dumps({hostile: hostile}))
    github.fail("POST .*/comments", 422, hostile)
    steps = [run.planned, run.report("cpu"), bot.start(github.comment(issue, "/rerun ##[error]y")).planned]
    log = "".join(step.log for step in steps)
    assert "add-mask" in log
    assert "##[" not in log
    assert "\x1b" not in log
    assert "%0A" not in log
    assert all(" title=reprobot::" in line for line in log.splitlines() if line.lstrip().startswith("::"))
